"""Prometheus metrics."""

import asyncio

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.responses import Response

from reach_cli.core.errors import Forbidden
from reach_cli.server.endpoint import Call, endpoint
from reach_cli.server.observing.vitals import Vitals


@endpoint("GET", "/metrics", role="reader")
async def metrics(call: Call) -> Response:
    """This replica's metrics, in Prometheus's text format."""
    if call.principal.tenant is not None:
        raise Forbidden("the metrics cover every tenant", help="use a key without `tenant`")
    counted = await asyncio.to_thread(generate_latest, call.site.metrics.collectors)
    text = counted + generate_latest(await Vitals.of(call.gateway))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


ENDPOINTS = (metrics,)
