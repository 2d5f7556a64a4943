"""Timeouts that nearly always are called off."""

import asyncio
import math
import time
from collections.abc import Callable

# An alarm may be late by 8 ms, or by 0.4% of its wait.
_SHORTEST_TICK, _MOST_TICKS = 2**-7, 512

Ring = Callable[[], object]


class Alarms:
    """Those due within one tick share a timer: the event loop's are dear to set and cancel."""

    def __init__(self) -> None:
        self._due: dict[float, set[Ring]] = {}

    def after(self, seconds: float, ring: Ring) -> Callable[[Ring], None]:
        """Gives the function that calls `ring` off."""
        # A power of two, so that waits of about one length share their ticks.
        tick = max(2.0 ** math.frexp(seconds)[1] / _MOST_TICKS, _SHORTEST_TICK)
        now = time.monotonic()
        due = math.ceil((now + seconds) / tick) * tick
        rings = self._due.get(due)
        if rings is None:
            rings = self._due[due] = set()
            asyncio.get_running_loop().call_later(due - now, self._ring, due)
        rings.add(ring)
        return rings.discard

    def _ring(self, due: float) -> None:
        for ring in tuple(self._due.pop(due)):
            ring()
