"""Model calls wait here for their provider's quota, the most urgent first."""

import asyncio
import heapq
from itertools import count

from reach_cli.core.limits import Busy
from reach_cli.core.message import scope_key
from reach_cli.core.rate import Rate
from reach_cli.core.turn import Turn
from reach_cli.resilience.outbound import Outbound
from reach_cli.transports.target import Target

_Waiter = tuple[tuple[int, ...], "asyncio.Future[None]"]


class ModelQueue:
    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound
        self._lines: dict[str, list[_Waiter]] = {}
        self._ushers: dict[str, asyncio.Task[None]] = {}
        self._arrivals = count()

    async def admit(self, target: Target, turn: Turn, *, under_way: bool, wait: float) -> None:
        """Returns when one call may go. Raises Busy after `wait` seconds.

        Higher `priority` goes first; then a user who is waiting before a background turn; then a
        turn that is `under_way`, whose earlier calls would otherwise have been for nothing.
        """
        quota = target.transport.quota
        if quota is None:
            return
        key, granted = _quota_key(target), asyncio.get_running_loop().create_future()
        rank = (-target.transport.priority, turn.background, not under_way, next(self._arrivals))
        line = self._lines.setdefault(key, [])
        heapq.heappush(line, (rank, granted))
        if key not in self._ushers or self._ushers[key].done():
            self._ushers[key] = asyncio.create_task(self._usher(key, quota, line))
        try:
            await asyncio.wait_for(granted, wait)
        except TimeoutError:
            raise Busy(
                f"{target.peer} waited {wait:.3g}s for its model's quota of {quota}",
                help="raise `quota` if the provider allows more",
                place=target.transport.place("quota"),
                retry_after=quota.seconds * min(len(line) / quota.count, 1),
            ) from None
        finally:
            if not _has_waiters(line) and (usher := self._ushers.pop(key, None)):
                usher.cancel()

    async def _usher(self, key: str, quota: Rate, line: list[_Waiter]) -> None:
        while _has_waiters(line):
            if wait := await self._outbound.limiter.hit(key, quota):
                await self._outbound.clock.sleep(wait)
            elif _has_waiters(line):
                heapq.heappop(line)[1].set_result(None)


def _has_waiters(line: list[_Waiter]) -> bool:
    while line and line[0][1].done():
        heapq.heappop(line)
    return bool(line)


def _quota_key(target: Target) -> str:
    """Agents that use one model under one key share its quota."""
    address = target.address
    return "quota:" + scope_key(address.url, target.model, address.headers.get("Authorization", ""))
