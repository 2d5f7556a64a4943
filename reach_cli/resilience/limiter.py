"""Rate limits and concurrency slots within one process."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cachetools import LRUCache

from reach_cli.core.clock import Clock
from reach_cli.core.limits import Busy
from reach_cli.core.rate import Rate

MOST_KEYS = 50_000


class LocalLimiter:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._hits: LRUCache[str, deque[float]] = LRUCache(MOST_KEYS)
        self._paused_until: LRUCache[str, float] = LRUCache(MOST_KEYS)
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    async def hit(self, key: str, rate: Rate) -> float:
        # A moving window: a token bucket would let twice the count through after a pause.
        now = self._clock.now()
        if (paused := self._paused_until.get(key, now) - now) > 0:
            return paused
        hits = self._hits.get(key)
        if hits is None:
            hits = self._hits[key] = deque()
        while hits and hits[0] + rate.seconds <= now:
            hits.popleft()
        if len(hits) >= rate.count:
            return hits[-rate.count] + rate.seconds - now
        hits.append(now)
        return 0

    async def pause(self, key: str, seconds: float) -> None:
        until = self._clock.now() + seconds
        self._paused_until[key] = max(until, self._paused_until.get(key, until))

    def in_use(self, key: str) -> int:
        return self._held[key]

    @asynccontextmanager
    async def slot(self, key: str, limit: int, wait: float) -> AsyncIterator[None]:
        self._let_in(key, limit)  # A reload may have raised the limit.
        if self._held[key] < limit:
            self._held[key] += 1
        else:
            await self._queue(key, limit, wait)
        try:
            yield
        finally:
            self._release(key, limit)

    async def _queue(self, key: str, limit: int, wait: float) -> None:
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(key, deque()).append(granted)
        try:
            async with asyncio.timeout(wait):
                await granted
        except BaseException as stop:
            if granted.done() and not granted.cancelled():
                self._release(key, limit)
            elif granted in self._waiting.get(key, ()):
                self._waiting[key].remove(granted)
            if isinstance(stop, TimeoutError):
                raise Busy(
                    f"all {limit} slots of {key} stayed busy for {wait:g}s",
                    retry_after=max(wait, 1),
                ) from None
            raise

    def _release(self, key: str, limit: int) -> None:
        self._held[key] -= 1
        self._let_in(key, limit)
        if not self._held[key]:
            del self._held[key]
            self._waiting.pop(key, None)

    def _let_in(self, key: str, limit: int) -> None:
        waiting = self._waiting.get(key)
        while waiting and self._held[key] < limit:
            granted = waiting.popleft()
            if not granted.done():
                self._held[key] += 1
                granted.set_result(None)
