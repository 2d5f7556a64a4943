"""Model calls wait here for their provider's quotas, the most urgent first."""

import asyncio
import heapq
from dataclasses import dataclass, field
from itertools import count

from reach_cli.config.transport import Transport
from reach_cli.core.limits import Busy
from reach_cli.core.message import scope_key
from reach_cli.core.rate import Rate
from reach_cli.core.turn import Turn
from reach_cli.resilience.outbound import Outbound
from reach_cli.transports.target import Target

# The limiter counts uses, so tokens are drawn from it in this many equal lots.
_LOTS = 200


@dataclass(slots=True)
class _Line:
    waiters: list[tuple[tuple[int, ...], int, "asyncio.Future[None]"]] = field(default_factory=list)
    """Each one's rank, its tokens, and what lets it go."""
    usher: "asyncio.Task[None] | None" = None
    tokens: float = 0
    """Drawn and not yet spent; below zero after calls that took more than was reckoned."""

    def has_waiters(self) -> bool:
        while self.waiters and self.waiters[0][2].done():
            heapq.heappop(self.waiters)
        return bool(self.waiters)


class ModelQueue:
    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound
        self._lines: dict[str, _Line] = {}
        self._arrivals = count()

    async def admit(
        self, target: Target, turn: Turn, tokens: int, *, under_way: bool, wait: float
    ) -> None:
        """Returns when one call of about this many tokens may go. Raises Busy after `wait` seconds.

        Higher `priority` goes first; then a user who is waiting before a background turn; then a
        turn that is `under_way`, whose earlier calls would otherwise have been for nothing.
        """
        way = target.transport
        if way.quota is None and way.token_quota is None:
            return
        key, granted = _quota_key(target), asyncio.get_running_loop().create_future()
        rank = (-way.priority, turn.background, not under_way, next(self._arrivals))
        line = self._lines.setdefault(key, _Line())
        heapq.heappush(line.waiters, (rank, tokens, granted))
        if line.usher is None or line.usher.done():
            line.usher = asyncio.create_task(self._usher(key, way, line))
        try:
            await asyncio.wait_for(granted, wait)
        except TimeoutError:
            raise _busy(target, line, tokens, wait) from None
        finally:
            if line.usher and not line.has_waiters():
                line.usher.cancel()
                # What was drawn for a call that gave up must not add to a later window.
                kept = way.token_quota.count / _LOTS if way.token_quota else 0
                line.usher, line.tokens = None, min(line.tokens, kept)

    def charge(self, target: Target, tokens: int) -> None:
        """For what a call took beyond the tokens that it was admitted with."""
        if tokens > 0 and target.transport.token_quota:
            self._lines.setdefault(_quota_key(target), _Line()).tokens -= tokens

    async def _usher(self, key: str, way: Transport, line: _Line) -> None:
        limiter, quota = self._outbound.limiter, way.token_quota
        while line.has_waiters():
            # An estimate above the whole quota is for the provider to judge.
            if quota and line.tokens < min(line.waiters[0][1], quota.count):
                wait = await limiter.hit(f"{key}:tokens", Rate(_LOTS, quota.seconds))
                line.tokens += 0 if wait else quota.count / _LOTS
            else:
                wait = await limiter.hit(key, way.quota) if way.quota else 0
                if not wait and line.has_waiters():
                    _, tokens, granted = heapq.heappop(line.waiters)
                    line.tokens -= min(tokens, quota.count) if quota else 0
                    granted.set_result(None)
            if wait:
                await self._outbound.clock.sleep(wait)


def _busy(target: Target, line: _Line, tokens: int, wait: float) -> Busy:
    way, calls = target.transport, len(line.waiters)
    waits = {
        name: rate.seconds * min(needed / rate.count, 1)
        for name, rate, needed in (
            ("quota", way.quota, calls),
            ("token_quota", way.token_quota, calls * tokens),
        )
        if rate
    }
    name = max(waits, key=waits.__getitem__)
    return Busy(
        f"{target.peer} waited {wait:.3g}s for its model's {name} of {getattr(way, name)}",
        help=f"raise `{name}` if the provider allows more",
        place=way.place(name),
        retry_after=waits[name],
    )


def _quota_key(target: Target) -> str:
    """Agents that use one model under one key share its quotas."""
    address = target.address
    return "quota:" + scope_key(address.url, target.model, address.headers.get("Authorization", ""))
