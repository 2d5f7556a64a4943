"""Waiting for a stored thing to change."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack, suppress
from typing import TypeVar

from reach_cli.core.bus import Bus

T = TypeVar("T")


async def watch(
    bus: Bus,
    topics: Iterable[str],
    read: Callable[[], Awaitable[T]],
    until: Callable[[T], object],
    timeout: float | None = None,
    *,
    poll: float = 0.25,
) -> T:
    """What `read` gives once `until` holds for it, or when the time is up.

    It reads at each hint, and every `poll` seconds because hints may be lost.
    """
    woken, deadline = asyncio.Event(), time.monotonic() + (math.inf if timeout is None else timeout)
    with ExitStack() as stack:
        for topic in topics:
            stack.enter_context(bus.listen(topic, lambda _: woken.set()))
        while not until(found := await read()) and (left := deadline - time.monotonic()) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, poll)):
                    await woken.wait()
            woken.clear()
    return found
