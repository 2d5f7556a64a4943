"""Access tokens that one replica fetches for all. Redis holds them sealed."""

import asyncio
import os
from base64 import urlsafe_b64encode
from collections.abc import Awaitable, Callable
from contextlib import suppress

import orjson
from cryptography.fernet import Fernet

from reach_cli.core.clock import Clock
from reach_cli.core.limits import Token
from reach_cli.resilience.shared.link import Away, Link
from reach_cli.resilience.tokens import LocalTokens, fresh_for

_FETCH_MS = 12_000
_POLL_SECONDS = 0.05
_DELETE_IF = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"

Fetch = Callable[[], Awaitable[Token]]


class SharedTokens(LocalTokens):
    def __init__(self, clock: Clock, link: Link, secret: bytes) -> None:
        super().__init__(clock)
        self._link = link
        self._seal = Fernet(urlsafe_b64encode(secret))

    async def get(self, key: str, fetch: Fetch) -> str:
        return await super().get(key, lambda: self._shared(key, fetch))

    async def invalidate(self, key: str, value: str) -> None:
        with suppress(Away):
            sealed = await self._link.ask("GET", self._link.key("token", key))
            if sealed and self._opened(sealed).value == value:
                self._link.tell("EVAL", _DELETE_IF, 1, self._link.key("token", key), sealed)
        await super().invalidate(key, value)

    async def _shared(self, key: str, fetch: Fetch) -> Token:
        link, ours = self._link, os.urandom(8).hex()
        place, lock = link.key("token", key), link.key("fetching", key)
        try:
            with suppress(Away):
                while True:
                    # In this order, so that a token stored just before the lock came free is seen.
                    locked = await link.ask("SET", lock, ours, "NX", "PX", _FETCH_MS)
                    if sealed := await link.ask("GET", place):
                        return self._opened(sealed)
                    if locked:
                        break
                    await asyncio.sleep(_POLL_SECONDS)
            asked, token = self._clock.now(), await fetch()
            sealed = self._seal.encrypt(orjson.dumps([token.value, asked + token.expires_in]))
            link.tell("SET", place, sealed, "PX", max(1, int(fresh_for(token) * 1000)))
            return token
        finally:
            link.tell("EVAL", _DELETE_IF, 1, lock, ours)

    def _opened(self, sealed: bytes) -> Token:
        value, expires_at = orjson.loads(self._seal.decrypt(sealed))
        return Token(value, expires_at - self._clock.now())
