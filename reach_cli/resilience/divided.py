"""Limits for processes that cannot ask each other: each keeps to its share."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from reach_cli.core.clock import Clock
from reach_cli.core.rate import Rate
from reach_cli.resilience.limiter import LocalLimiter


class DividedLimiter(LocalLimiter):
    def __init__(self, clock: Clock, processes: Callable[[], int]) -> None:
        super().__init__(clock)
        self._processes = processes

    async def hit(self, key: str, rate: Rate) -> float:
        if (processes := self._processes()) > 1:
            # A count too small to divide is spread over time: 1/min among three is 1 in 3 minutes.
            count = max(1, rate.count // processes)
            rate = Rate(count, rate.seconds * max(1, processes / rate.count))
        return await super().hit(key, rate)

    @asynccontextmanager
    async def slot(self, key: str, limit: int, wait: float) -> AsyncIterator[None]:
        async with super().slot(key, max(1, limit // self._processes()), wait):
            yield
