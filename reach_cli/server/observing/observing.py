"""Attaches metrics, spans and alerts to a running gateway."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from reach_cli.core.logs import logger
from reach_cli.core.tasks import logging_failure
from reach_cli.gateway.gateway import Gateway
from reach_cli.server.observing.alerts import WATCH_SECONDS, Alerts
from reach_cli.server.observing.export import EXPORT_SECONDS, SpanExport
from reach_cli.server.observing.metrics import Metrics


@asynccontextmanager
async def observing(gateway: Gateway, metrics: Metrics) -> AsyncIterator[None]:
    services, spans, alerts = gateway.services, SpanExport(gateway), Alerts(gateway)
    services.observers += [metrics.count_turn, spans.add, alerts.count_turn]
    services.actions.observers += [metrics.count_action, alerts.check_action]
    services.tasks.every(EXPORT_SECONDS, "export_spans", spans.flush)
    services.tasks.every(WATCH_SECONDS, "watch_for_trouble", alerts.watch)
    logger.addHandler(metrics)
    try:
        yield
    finally:
        logger.removeHandler(metrics)
        await logging_failure("export_spans", spans.finish())
