"""Attaches metrics, spans and alerts to a running gateway."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from reach_cli.core.logs import logger
from reach_cli.core.tasks import logging_failure
from reach_cli.core.turn import Turn
from reach_cli.gateway.gateway import Gateway
from reach_cli.server.observing.alerts import WATCH_SECONDS, Alerts
from reach_cli.server.observing.export import EXPORT_SECONDS, SpanExport
from reach_cli.server.observing.metrics import Metrics


@asynccontextmanager
async def observing(gateway: Gateway, metrics: Metrics) -> AsyncIterator[None]:
    services, spans, alerts = gateway.services, SpanExport(gateway), Alerts(gateway)

    def observe(turn: Turn, known: int = 0) -> None:
        try:
            if not known:
                metrics.count_turn(turn)
                alerts.count_turn(turn)
            spans.add(turn, known)
        except Exception:  # The turn is stored, and its user must still get the answer.
            logger.exception("observing_failed trace_id=%s", turn.trace_id)

    services.observers.append(observe)
    services.settle_observers.append(observe)
    services.actions.observers += [metrics.count_action, alerts.check_action]
    services.tasks.every(EXPORT_SECONDS, "export_spans", spans.flush)
    services.tasks.every(WATCH_SECONDS, "watch_for_trouble", alerts.watch)
    logger.addHandler(metrics)
    try:
        yield
    finally:
        logger.removeHandler(metrics)
        await logging_failure("export_spans", spans.finish())
