"""Rate limits and concurrency slots for a whole cluster, timed by Redis's clock alone."""

import asyncio
import itertools
import math
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from reach_cli.core.clock import Clock
from reach_cli.core.limits import Busy, Limiter
from reach_cli.core.rate import Rate
from reach_cli.core.watching import watch
from reach_cli.resilience.limiter import LocalLimiter
from reach_cli.resilience.shared.bus import SharedBus
from reach_cli.resilience.shared.link import Away, Link

RENEW_SECONDS = 0.5
_TICKET_MS = 10_000

_NOW = "local time = redis.call('TIME'); local now = time[1] * 1000 + time[2] / 1000\n"

# The same moving window as the local one: the times of the last `count` hits, newest first.
_HIT = f"""{_NOW}
local hits, pause, count, window = KEYS[1], KEYS[2], tonumber(ARGV[1]), tonumber(ARGV[2])
local paused = redis.call('PTTL', pause)
if paused > 0 then return paused end
local oldest = redis.call('LINDEX', hits, count - 1)
if oldest and oldest + window > now then return math.ceil(oldest + window - now) end
redis.call('LPUSH', hits, now)
redis.call('LTRIM', hits, 0, count - 1)
redis.call('PEXPIRE', hits, window)
return 0
"""
_PAUSE = """
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then
  redis.call('SET', KEYS[1], 1, 'PX', ARGV[1])
end
"""
# The first `limit` tickets in line hold the slots. One that is not renewed drops out, and one
# that already held a slot goes back to the front of a line that Redis has lost.
_STAND = f"""{_NOW}
local line, alive, ticket, holds = KEYS[1], KEYS[2], ARGV[1], ARGV[2] == '1'
for _, dead in ipairs(redis.call('ZRANGEBYSCORE', alive, 0, now)) do
  redis.call('ZREM', line, dead)
  redis.call('ZREM', alive, dead)
end
local last = redis.call('ZRANGE', line, -1, -1, 'WITHSCORES')[2] or 0
redis.call('ZADD', line, 'NX', holds and 0 or last + 1, ticket)
redis.call('ZADD', alive, now + {_TICKET_MS}, ticket)
redis.call('PEXPIRE', line, {_TICKET_MS})
redis.call('PEXPIRE', alive, {_TICKET_MS})
return redis.call('ZRANK', line, ticket)
"""
_LEAVE = """
local line, alive, ticket, limit, hints = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]
redis.call('ZREM', line, ticket)
redis.call('ZREM', alive, ticket)
local woken = redis.call('ZRANGE', line, limit - 1, limit - 1)[1]
if woken then redis.call('PUBLISH', hints, cjson.encode({'', 'slot:' .. woken, ''})) end
"""


class SharedLimiter:
    def __init__(self, link: Link, bus: SharedBus, clock: Clock, fallback: Limiter) -> None:
        self._link, self._bus, self._fallback = link, bus, fallback
        self._here = LocalLimiter(clock)
        name = os.urandom(6).hex()
        self._tickets = (f"{name}.{number}" for number in itertools.count())
        self._held: dict[str, str] = {}
        """Each ticket's key."""

    async def hit(self, key: str, rate: Rate) -> float:
        keys = self._link.key("hits", key), self._link.key("pause", key)
        try:
            wait = await self._link.ask("EVAL", _HIT, 2, *keys, rate.count, _ms(rate.seconds))
        except Away:
            return await self._fallback.hit(key, rate)
        if not wait:
            await self._fallback.hit(key, rate)  # so that an outage opens no fresh window
        return float(wait / 1000)

    async def pause(self, key: str, seconds: float) -> None:
        await self._fallback.pause(key, seconds)
        self._link.tell("EVAL", _PAUSE, 1, self._link.key("pause", key), _ms(seconds))

    def in_use(self, key: str) -> int:
        return self._here.in_use(key)

    @asynccontextmanager
    async def slot(self, key: str, limit: int, wait: float) -> AsyncIterator[None]:
        now, ticket = asyncio.get_running_loop().time, next(self._tickets)
        deadline = now() + wait
        async with AsyncExitStack() as held:
            # Waiting in this process first keeps the shared line short.
            await held.enter_async_context(self._here.slot(key, limit, wait))
            held.callback(self._leave, key, ticket, limit)
            place = await self._place(key, ticket, limit, deadline - now())
            if place is None:
                left = max(0, deadline - now())
                await held.enter_async_context(self._fallback.slot(key, limit, left))
            elif place >= limit:
                why = f"the cluster's {limit} slots of {key} stayed busy for {wait:g}s"
                raise Busy(why, retry_after=max(wait, 1))
            self._held[ticket] = key
            yield

    def _leave(self, key: str, ticket: str, limit: int) -> None:
        self._held.pop(ticket, None)
        self._link.tell("EVAL", _LEAVE, 2, *self._line(key), ticket, limit, self._bus.channel)

    async def _place(self, key: str, ticket: str, limit: int, wait: float) -> int | None:
        """The ticket's place once it holds a slot or the time is up; None if Redis is away."""
        stand = partial(self._link.ask, "EVAL", _STAND, 2, *self._line(key), ticket, 0)
        with suppress(Away):
            return int(await watch(self._bus, [f"slot:{ticket}"], stand, lambda n: n < limit, wait))
        return None

    async def renew_tickets(self) -> None:
        for ticket, key in self._held.items():
            self._link.tell("EVAL", _STAND, 2, *self._line(key), ticket, 1)

    def _line(self, key: str) -> tuple[str, str]:
        return self._link.key("line", key), self._link.key("alive", key)


def _ms(seconds: float) -> int:
    return max(1, math.ceil(seconds * 1000))
