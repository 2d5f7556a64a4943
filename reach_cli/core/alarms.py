"""Timeouts that nearly always are called off."""

import asyncio
import math
import time
from collections.abc import Callable

_TICK = 0.01

Ring = Callable[[], object]


class Alarms:
    """Those due within one tick share a timer: the event loop's own cost a twentieth of a turn."""

    def __init__(self) -> None:
        self._due: dict[int, set[Ring]] = {}

    def after(self, seconds: float, ring: Ring) -> Callable[[Ring], None]:
        """Gives the function that calls `ring` off."""
        tick = math.ceil((time.monotonic() + seconds) / _TICK)
        rings = self._due.get(tick)
        if rings is None:
            rings = self._due[tick] = set()
            wait = tick * _TICK - time.monotonic()
            asyncio.get_running_loop().call_later(wait, self._ring, tick)
        rings.add(ring)
        return rings.discard

    def _ring(self, tick: int) -> None:
        for ring in tuple(self._due.pop(tick)):
            ring()
