"""One request from a platform: verified, stored, and answered within the platform's deadline."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from reach_cli.channels.channel import Answer, AnswersInline, Channel, Request
from reach_cli.core.errors import RateLimited, ReachError, Unavailable
from reach_cli.core.logs import warn
from reach_cli.core.tasks import logging_failure
from reach_cli.core.turn import Turn
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.messaging.inline import InlineReply
from reach_cli.gateway.messaging.intake import count_refusal, take_in


@dataclass(frozen=True, slots=True)
class Received:
    answer: Answer
    turn: Turn | None = None
    inline: InlineReply | None = None

    async def conclude(self) -> None:
        """To be called once the answer has been written."""
        if self.inline:
            await logging_failure("inline_reply", self.inline.conclude())


async def receive(
    gateway: Gateway,
    channel: Channel[Any],
    request: Request,
    hung_up: Callable[[], Awaitable[object]],
) -> Received:
    """`hung_up` returns when the platform no longer waits for the answer."""
    arrived = gateway.services.clock.now()
    event = channel.normalise(await _verified(gateway, channel, request))
    if isinstance(event, Answer):
        return Received(event)
    try:
        turn = await take_in(gateway, channel, event)
    except Unavailable as error:
        # Every platform redelivers after a 429. Chatwoot does not after a 503.
        raise RateLimited(error.message, help=error.help, retry_after=error.retry_after) from None
    is_inline = turn and "inline_until" in (turn.message.reply_to or ())
    if not (turn and is_inline and isinstance(channel, AnswersInline)):
        return Received(channel.acknowledgement, turn)
    reply, platform_left = InlineReply(gateway, channel, turn), asyncio.ensure_future(hung_up())
    try:
        answer = await reply.prepare(arrived, platform_left)
    finally:
        platform_left.cancel()
    return Received(answer or channel.acknowledgement, turn, reply)


async def _verified(gateway: Gateway, channel: Channel[Any], request: Request) -> Any:
    try:
        return channel.verify(request)
    except ReachError as error:
        await logging_failure("alert", count_refusal(gateway, channel, error))
        if error.status < 500:
            raise
        # Such as a secret that is not set, which is not for strangers to read.
        warn("channel_unusable", channel=channel.name, error=error.message, help=error.help)
        raise ReachError("the channel is not set up", help="see the server's log") from None
