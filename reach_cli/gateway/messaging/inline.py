"""Answering in the webhook's own response, for a platform that rations every other message."""

import asyncio
from typing import Any, cast

from reach_cli.channels.channel import Answer, AnswersInline, Channel, Part
from reach_cli.core.errors import ReachError
from reach_cli.core.logs import log
from reach_cli.core.text import is_chinese
from reach_cli.core.turn import Turn
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.messaging.courier import CLAIM_SECONDS, more_to_come, progress, rendered
from reach_cli.gateway.messaging.outbox import JOB
from reach_cli.store.patience import patiently
from reach_cli.store.records import channel_state, deliveries
from reach_cli.store.records.deliveries import Deliveries, Pending

_MOST_MERGED = 10
_SPARE_SECONDS = 0.4
_NOT_YET = (
    "Working on it. Send ? in a moment for the answer.",
    "正在处理，请稍后回复 ? 查看结果。",
)


class InlineReply:
    """Call `prepare`, write the response, and then call `conclude`."""

    def __init__(self, gateway: Gateway, channel: AnswersInline, turn: Turn) -> None:
        self._gateway, self._channel, self._turn = gateway, channel, turn
        self._store, self._now = gateway.services.store, gateway.services.clock.now
        self._reply_to = turn.message.reply_to or {}
        self._lane = deliveries.lane_of(turn.message.channel, self._reply_to["address"]["to"])
        self._claimed: list[tuple[Pending, int]] = []
        """Each delivery in the response, with the number of its parts there."""

    async def prepare(self, arrived: float, platform_left: "asyncio.Future[Any]") -> Answer | None:
        """Waits for the turn as long as the platform does, then claims whatever is ready."""
        channel, turn, until = self._channel, self._turn, self._reply_to["inline_until"]
        await self._store.transact(
            channel_state.renew_allowance(self._lane, turn.created_at, channel.allowance),
            deliveries.release_lane(self._lane, until, self._now()),
        )
        has_ended = await self._wait(until - self._now(), platform_left)
        if platform_left.done():
            return None
        in_time = self._now() < arrived + channel.inline_seconds + _SPARE_SECONDS
        part = await self._claim(is_first=turn.created_at >= arrived) if in_time else None
        if part is None and not (has_ended and in_time) and not channel.allowance:
            part = channel.with_note(None, _NOT_YET[is_chinese(turn.message.text)])
        return channel.answer(self._reply_to["address"], part) if part else None

    async def _wait(self, seconds: float, platform_left: "asyncio.Future[Any]") -> bool:
        waiting = asyncio.ensure_future(
            self._gateway.wait(self._turn.turn_id, seconds, lambda t: t.finished_at is not None)
        )
        await asyncio.wait((waiting, platform_left), return_when=asyncio.FIRST_COMPLETED)
        if waiting.cancel():
            return False
        turn = waiting.result()
        return turn is None or turn.finished_at is not None

    async def _claim(self, *, is_first: bool) -> Part | None:
        """A redelivery may start an answer, but carries none further."""
        records = Deliveries(self._store)
        ready: list[tuple[Pending, list[Part]]] = []
        for pending in await records.in_lane(self._lane, _MOST_MERGED):
            try:
                parts = await rendered(cast(Channel[Any], self._channel), pending)
            except ReachError:
                break  # The courier lists it, with the reason.
            if pending.status == "sending" or (pending.sent and not is_first):
                break
            ready.append((pending, parts[pending.sent :]))
        unsent = [part for _, parts in ready for part in parts]
        if not unsent:
            return None
        part, count = self._channel.inline(unsent)
        if count < len(unsent) and not self._channel.allowance:
            part = more_to_come(self._channel, part, ready[0][0])
        taken = []
        for pending, parts in ready:
            if count > 0:
                taken.append((pending, min(count, len(parts))))
            count -= len(parts)
        now, owner = self._now(), self._gateway.services.lease.owner
        if not await records.claim([each for each, _ in taken], owner, now, now + CLAIM_SECONDS):
            return await self._claim(is_first=is_first)
        self._claimed = taken
        return part

    async def conclude(self) -> None:
        """Note what went out, and leave the rest to the courier."""
        now = self._now()
        steps = [progress(pending, count, now) for pending, count in self._claimed]
        steps.append(deliveries.hurry_lane(self._lane, now))
        *_, left = await patiently(lambda: self._store.transact(*steps))
        if self._claimed:
            log("delivered", channel=self._turn.message.channel, trace_id=self._turn.trace_id)
        if left:
            self._gateway.services.jobs.submit(JOB, self._lane)
