"""The one place that decides whether a failed call is made again, and when."""

import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from reach_cli.core.clock import Clock
from reach_cli.core.errors import CallFailed

T = TypeVar("T")


def may_repeat(error: CallFailed, *, idempotent: bool) -> bool:
    return error.passing and (idempotent or not error.maybe_sent)


def backoff(
    error: CallFailed, attempt: int, *, first_wait: float = 0.2, longest_wait: float = 10
) -> float:
    """Seconds to wait after attempt number `attempt`: doubling, and never under `Retry-After`."""
    wait = min(first_wait * 2.0 ** min(attempt - 1, 32), max(longest_wait, first_wait))
    return (error.retry_after or 0) + wait * random.uniform(0.5, 1)


async def retrying(
    call: Callable[[int], Awaitable[T]],
    *,
    clock: Clock,
    retries: int,
    idempotent: bool,
    first_wait: float = 0.2,
    longest_wait: float = 10,
) -> T:
    """Await `call(1)`, `call(2)` and so on, until one works or the next would be unsafe.

    A `Retry-After` above `longest_wait` ends the attempts. The error raised is the last one,
    with `maybe_sent` true if it was for any attempt.
    """
    attempt, maybe_sent = 1, False
    while True:
        try:
            return await call(attempt)
        except CallFailed as error:
            maybe_sent = error.maybe_sent = maybe_sent or error.maybe_sent
            too_long = (error.retry_after or 0) > max(longest_wait, first_wait)
            if attempt > retries or too_long or not may_repeat(error, idempotent=idempotent):
                raise
            wait = backoff(error, attempt, first_wait=first_wait, longest_wait=longest_wait)
        await clock.sleep(wait)
        attempt += 1
