"""Waiting out a store that is away, for work that has been accepted and must not be dropped."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from reach_cli.core.errors import StoreUnavailable
from reach_cli.core.logs import warn

T = TypeVar("T")

_RETRY_SECONDS = 1


async def patiently(work: Callable[[], Awaitable[T]]) -> T:
    """`work` must be safe to repeat, also when a try that seemed to fail was committed."""
    while True:
        try:
            return await work()
        except StoreUnavailable as error:
            warn("waiting_for_store", error=error.message, help=error.help)
            await asyncio.sleep(_RETRY_SECONDS)
