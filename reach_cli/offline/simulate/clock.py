"""Time that a conversation can skip."""

import asyncio
import time
from contextvars import ContextVar

_own_lead: ContextVar[float] = ContextVar("own_lead", default=0.0)


class SimulatedClock:
    """Real agents get real pauses between attempts, so only without `live` is a sleep skipped."""

    def __init__(self, *, live: bool = False) -> None:
        self._live = live
        self._lead = 0.0

    def now(self) -> float:
        return time.time() + self._lead + _own_lead.get()

    def advance(self, seconds: float) -> None:
        self._lead += seconds

    def advance_here(self, seconds: float) -> None:
        """For this task alone, while other conversations run beside it."""
        _own_lead.set(_own_lead.get() + seconds)

    async def sleep(self, seconds: float) -> None:
        if not self._live:
            self.advance(seconds)
        await asyncio.sleep(seconds if self._live else 0)
