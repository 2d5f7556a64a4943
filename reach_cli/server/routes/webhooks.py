"""Where the platforms deliver. Their own signatures stand in for an API key."""

from starlette.background import BackgroundTask
from starlette.responses import Response

from reach_cli.channels.channel import Request
from reach_cli.gateway.messaging import webhook
from reach_cli.gateway.messaging.outbox import channel_named
from reach_cli.server.endpoint import Call, endpoint


@endpoint("POST", "/webhook/{name}", role=None)
async def take_event(call: Call, name: str) -> Response:
    """A platform's event, in the platform's own format."""
    return await _respond(call, name)


@endpoint("GET", "/webhook/{name}", role=None)
async def check_url(call: Call, name: str) -> Response:
    """The check with which WeChat and WeCom accept the address."""
    return await _respond(call, name)


async def _respond(call: Call, name: str) -> Response:
    gateway = call.gateway
    channel = channel_named(gateway.registry, gateway.services, name)
    request = Request(call.scope["method"], call.query, call.headers, await call.raw_body())
    received = await webhook.receive(gateway, channel, request, call.receive)
    if received.turn:
        call.trace_id = received.turn.trace_id
    return Response(
        received.answer.body,
        headers={"x-content-type-options": "nosniff"},
        media_type=received.answer.media_type,
        background=BackgroundTask(received.conclude),
    )


ENDPOINTS = (take_event, check_url)
