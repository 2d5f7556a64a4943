"""Where the platforms deliver. Their own signatures stand in for an API key."""

import asyncio
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import Response

from reach_cli.channels.channel import Answer, AnswersInline, Channel, Request
from reach_cli.core.errors import RateLimited, ReachError, Unavailable
from reach_cli.core.logs import warn
from reach_cli.core.tasks import logging_failure
from reach_cli.gateway.messaging.inline import InlineReply
from reach_cli.gateway.messaging.intake import count_refusal, take_in
from reach_cli.gateway.messaging.outbox import channel_named
from reach_cli.server.endpoint import Call, endpoint


@endpoint("POST", "/webhook/{name}", role=None)
async def receive(call: Call, name: str) -> Response:
    """A platform's event, in the platform's own format."""
    gateway = call.gateway
    channel = channel_named(gateway.registry, gateway.services, name)
    event = channel.normalise(await _verified(call, channel))
    if isinstance(event, Answer):
        return _response(event)
    try:
        turn = await take_in(gateway, channel, event)
    except Unavailable as error:
        # Of all statuses, Chatwoot redelivers only after this one and 500.
        raise RateLimited(error.message, help=error.help, retry_after=error.retry_after) from None
    if turn is None:
        return _response(channel.acknowledgement)
    call.trace_id = turn.trace_id
    if not isinstance(channel, AnswersInline) or channel.settings.reply_via:
        return _response(channel.acknowledgement)
    reply, platform_left = (
        InlineReply(gateway, channel, turn),
        asyncio.ensure_future(call.receive()),
    )
    try:
        response = _response(await reply.prepare(platform_left) or channel.acknowledgement)
    finally:
        platform_left.cancel()
    response.background = BackgroundTask(_conclude, reply)
    return response


async def _conclude(reply: InlineReply) -> None:
    await logging_failure("inline_reply", reply.conclude())


@endpoint("GET", "/webhook/{name}", role=None)
async def check_url(call: Call, name: str) -> Response:
    """The check with which WeChat and WeCom accept the address."""
    channel = channel_named(call.gateway.registry, call.gateway.services, name)
    event = channel.normalise(await _verified(call, channel))
    return _response(event if isinstance(event, Answer) else channel.acknowledgement)


async def _verified(call: Call, channel: Channel[Any]) -> Any:
    request = Request(call.scope["method"], call.query, call.headers, await call.raw_body())
    try:
        return channel.verify(request)
    except ReachError as error:
        if error.status >= 500:
            # Such as a secret that is not set, which is not for strangers to read.
            warn("channel_unusable", channel=channel.name, error=error.message, help=error.help)
            raise ReachError("the channel is not set up", help="see the server's log") from None
        await logging_failure("alert", count_refusal(call.gateway, channel, error))
        raise


def _response(answer: Answer) -> Response:
    headers = {"x-content-type-options": "nosniff"}
    return Response(answer.body, headers=headers, media_type=answer.media_type)


ENDPOINTS = (receive, check_url)
