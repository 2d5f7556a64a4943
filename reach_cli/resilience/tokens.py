"""Access tokens within one process."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from cachetools import LRUCache

from reach_cli.core.clock import Clock
from reach_cli.core.errors import CallFailed
from reach_cli.core.limits import Token

MOST_KEYS = 10_000


def fresh_for(token: Token) -> float:
    """Seconds until a token is replaced: five minutes early, or a fifth of a short life."""
    return token.expires_in - min(300, token.expires_in / 5)


@dataclass(frozen=True, slots=True)
class _Held:
    value: str = field(repr=False)
    refresh_at: float
    expires_at: float


class LocalTokens:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._held: LRUCache[str, _Held] = LRUCache(MOST_KEYS)
        self._fetching: dict[str, asyncio.Task[str]] = {}

    async def get(self, key: str, fetch: Callable[[], Awaitable[Token]]) -> str:
        held = self._held.get(key)
        if held and self._clock.now() < held.refresh_at:
            return held.value
        if key not in self._fetching:
            task = self._fetching[key] = asyncio.create_task(self._refresh(key, fetch))
            task.add_done_callback(lambda done: self._finished(key, done))
        try:
            # Shielded, so that one waiter's timeout does not fail the rest.
            return await asyncio.shield(self._fetching[key])
        except CallFailed as error:
            held = self._held.get(key)
            if held and self._clock.now() < held.expires_at:
                return held.value
            # Whatever became of the fetch, the call that needed the token was not sent.
            raise CallFailed(
                error.message,
                maybe_sent=False,
                passing=error.passing,
                help=error.help,
                place=error.place,
                retry_after=error.retry_after,
            ) from error

    async def invalidate(self, key: str, value: str) -> None:
        held = self._held.get(key)
        if held and held.value == value:
            del self._held[key]

    async def _refresh(self, key: str, fetch: Callable[[], Awaitable[Token]]) -> str:
        asked = self._clock.now()
        token = await fetch()
        self._held[key] = _Held(token.value, asked + fresh_for(token), asked + token.expires_in)
        return token.value

    def _finished(self, key: str, task: asyncio.Task[str]) -> None:
        del self._fetching[key]
        if not task.cancelled():
            task.exception()  # Marks it as seen, in case every waiter has left.
