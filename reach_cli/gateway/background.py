"""Turns that are answered after their request has ended."""

import random
from contextlib import suppress
from dataclasses import replace

from reach_cli.core import bounds
from reach_cli.core.errors import Conflict, RateLimited, ReachError, Unavailable
from reach_cli.core.jobs import HOP_JOB, TURN_JOB, JobKind
from reach_cli.core.limits import Busy
from reach_cli.core.message import Message
from reach_cli.core.text import is_chinese
from reach_cli.core.turn import Status, Turn
from reach_cli.gateway.gateway import Duplicate, Gateway, interrupted
from reach_cli.gateway.run import Run
from reach_cli.store.backlog import Backlog, rewrite_untouched
from reach_cli.store.records.turns import Claim

_FULL_RETRY_SECONDS = 5
_BURST_CHARACTERS = 4000
_BURST_FILES = 32
_TOO_LATE = (
    "Sorry, your message waited too long and was not handled. Please send it again.",
    "抱歉，您的消息等待太久，未能处理。请重新发送。",
)


class QueueFull(Unavailable):
    code = "queue_full"


class Expired(ReachError):
    status, code = 504, "expired"


async def submit(gateway: Gateway, run: Run, dedupe_key: str | None = None) -> Turn:
    """Store a new turn, to be run in its session's order. Raises Duplicate or QueueFull."""
    turn = run.turn
    turn.background = True
    in_all, in_session = await Backlog(gateway.services.store).sizes(turn.session_key)
    if (
        in_all >= run.registry.settings.background.queue_limit
        or in_session >= bounds.SESSION_BACKLOG
    ):
        if first := dedupe_key and await gateway.turns.by_dedupe_key(dedupe_key):
            raise Duplicate(first, turn.message)
        raise QueueFull(
            f"{in_all:,} turns are waiting, {in_session:,} of them in this session",
            help="send it again later; `background.queue_limit` sets how many may wait",
            retry_after=_FULL_RETRY_SECONDS,
        )
    standing = await gateway.admit(run, owned=False, dedupe_key=dedupe_key)
    # A later turn is submitted by the one before it, so no job ever waits for another.
    if not turn.seq or standing.first_in_line == turn.turn_id:
        gateway.services.jobs.submit(TURN_JOB if turn.seq else HOP_JOB, turn.turn_id)
    return turn


class BackgroundTurns:
    def __init__(self, gateway: Gateway, *, hops: bool = False) -> None:
        self._gateway, self._hops = gateway, hops
        self._backlog = Backlog(gateway.services.store)
        self._resting_until: dict[str, float] = {}

    @property
    def job(self) -> JobKind:
        at_once = self._gateway.registry.settings.background.concurrency
        return JobKind(HOP_JOB if self._hops else TURN_JOB, self._run, self._due, at_once)

    async def _due(self) -> list[str]:
        gateway, now = self._gateway, self._gateway.services.clock.now()
        ready = await self._backlog.ready(gateway.services.lease.owner, hops=self._hops)
        resting = self._resting_until = {t: at for t, at in self._resting_until.items() if at > now}
        return [each for each in ready if each not in gateway.running and each not in resting]

    async def _run(self, turn_id: str) -> float | None:
        gateway = self._gateway
        if turn_id in gateway.running:
            return None
        taken = await gateway.turns.take(turn_id, gateway.services.lease.owner)
        if taken is None:
            return None
        run = gateway.running[turn_id] = gateway.run_of(taken[0])
        run.claim = taken[1]
        try:
            with suppress(Conflict):  # Forgotten or taken over meanwhile.
                if wait := await self._carry(run):
                    self._resting_until[turn_id] = gateway.services.clock.now() + wait
                    return wait
            return None
        finally:
            del gateway.running[turn_id]

    async def _carry(self, run: Run) -> float | None:
        """Gives the seconds to wait if the turn cannot be answered yet."""
        gateway, turn, settings = self._gateway, run.turn, run.registry.settings.background
        owner, now = gateway.services.lease.owner, gateway.services.clock.now()
        standing = await gateway.turns.standing(turn, owner, now)
        if turn.seq and standing.first_in_line != turn.turn_id:
            return None
        waited = now - turn.created_at
        freshness = settings.freshness_by_channel.get(turn.message.channel, settings.freshness)
        may_merge = bool(settings.merge_window and turn.seq and run.claim is None)
        turn.record("queued", duration_ms=round(waited * 1000, 3))
        if run.claim is Claim.ONCE:
            run.fail(interrupted(), Status.UNKNOWN)
        elif waited > freshness + settings.merge_window and not turn.step:
            _expire(run, waited)
        elif may_merge and waited < settings.merge_window:
            return settings.merge_window - waited
        elif not (may_merge and await self._merge_into_next(run)):
            claimed_before = run.claim
            await gateway.attempt(run, standing)
            if wait := _turned_away_for(turn):
                await gateway.turns.mark(turn, owner, claimed_before)
                return wait
        await gateway.finish(run)
        return None

    async def _merge_into_next(self, run: Run) -> bool:
        """The last message of a burst carries the text of them all, and gets the one answer."""
        turn, following = run.turn, await self._backlog.untouched_after(run.turn)
        if following is None or not (merged := _merged(turn.message, following.message)):
            return False
        following.as_sent, following.message = following.message, merged
        following.record("merged", earlier_turn_id=turn.turn_id)
        turn.merged_into = following.turn_id
        turn.record("merged", into=following.turn_id)
        run.also_write += rewrite_untouched(following)
        run.end(Status.COMPLETED)
        return True


def _expire(run: Run, waited: float) -> None:
    error = Expired(
        f"the message waited {waited:,.0f} s, too long to be answered",
        help="send it again; `background.freshness` sets how long one may wait",
    )
    run.fail(error, Status.EXPIRED)
    run.turn.answer = _TOO_LATE[is_chinese(run.text)]


def _turned_away_for(turn: Turn) -> float | None:
    """With nobody waiting on the line, an agent that is full is waited for."""
    failure = turn.failure
    if failure is None or failure.code not in (Busy.code, RateLimited.code):
        return None
    if any(event["event"] in ("agent_call", "agent_reply") for event in turn.events):
        return None
    return (failure.retry_after or 0) + random.uniform(0.1, 1)


def _merged(first: Message, then: Message) -> Message | None:
    """None unless both ask the same of reach, and are short enough together."""
    text, files = f"{first.text}\n{then.text}".strip(), (*first.files, *then.files)
    alike = all(
        getattr(first, name) == getattr(then, name)
        for name in ("agent", "capability", "read_only", "callback_url")
    )
    if not alike or len(text) > _BURST_CHARACTERS or len(files) > _BURST_FILES:
        return None
    return replace(then, text=text, files=files, metadata=first.metadata | then.metadata)
