"""Every HTTP call out of the server. Whatever goes wrong is a CallFailed that holds no URL."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any

import aiohttp
import orjson
from yarl import URL

from reach_cli.core.alarms import Alarms
from reach_cli.core.bounds import REPLY_BYTES
from reach_cli.core.errors import CallFailed
from reach_cli.core.sse import Event, EventParser
from reach_cli.core.tasks import in_step
from reach_cli.resilience.exchange import Destination, Exchange
from reach_cli.resilience.faults import bad_url, no_answer
from reach_cli.resilience.response import BadStatus, Response

# A request that meets a server closing an idle connection fails in doubt and cannot be repeated.
# Closing first avoids that: gunicorn waits 2 s, uvicorn and Node 5 s.
IDLE_SECONDS = 1.5
LONGEST_CONNECT_SECONDS = 5


class Incoming:
    """An answer whose body is still on its way."""

    def __init__(self, exchange: Exchange, patience: asyncio.Timeout) -> None:
        self._exchange = exchange
        self._patience = patience

    @property
    def is_event_stream(self) -> bool:
        media_type = self._exchange.headers.get("Content-Type", "")
        return media_type.lower().startswith("text/event-stream")

    def allow(self, seconds: float) -> None:
        """Something of worth has come: wait this long for more."""
        if not self._patience.expired():
            self._patience.reschedule(asyncio.get_running_loop().time() + seconds)

    async def whole(self) -> Response:
        return await self._exchange.whole()

    async def events(self) -> AsyncIterator[Event]:
        parser = EventParser()
        while chunk := await self._exchange.chunk():
            for event in parser.feed(chunk):
                yield event


class Http:
    """One pool of connections; no cookies, redirects, proxies or retries of its own."""

    def __init__(self) -> None:
        self._pool: aiohttp.TCPConnector | None = None
        self._destination = lru_cache(1024)(Destination.of)
        self._alarms = Alarms()

    async def request(
        self,
        method: str,
        url: str | URL,
        *,
        peer: str,
        timeout: float,
        headers: Mapping[str, str] | None = None,
        params: Any = None,
        json: Any = None,
        data: bytes = b"",
        limit: int = REPLY_BYTES,
        check: bool = True,
    ) -> Response:
        """`peer` names the other side in errors. With `check`, all but 2xx raises BadStatus."""
        await in_step()
        exchange = Exchange(peer, limit, self._alarms, timeout)
        try:
            await self._start(exchange, method, url, timeout, headers, params, json, data)
            response = await exchange.whole()
        finally:
            exchange.close()
        await in_step()
        if check and not response.ok:
            raise BadStatus(response)
        return response

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        url: str | URL,
        *,
        peer: str,
        timeout: float,
        patience: float | None = None,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        limit: int = REPLY_BYTES,
    ) -> AsyncIterator[Incoming]:
        """Like `request`, for an answer that is read as it comes.

        `timeout` covers all of it, and `patience` the time until the first `Incoming.allow`.
        """
        exchange = Exchange(peer, limit, self._alarms, timeout)
        soonest = min(timeout, patience or timeout)
        try:
            async with asyncio.timeout(patience) as waiting:
                await self._start(exchange, method, url, soonest, headers, None, json, b"")
                if not 200 <= exchange.status < 300:
                    raise BadStatus(await exchange.whole())
                yield Incoming(exchange, waiting)
        except TimeoutError:
            raise no_answer(peer) from None
        finally:
            exchange.close()

    async def close(self) -> None:
        if self._pool is not None:
            await self._pool.close()
            self._pool = None
            self._destination.cache_clear()

    def _start(
        self,
        exchange: Exchange,
        method: str,
        url: str | URL,
        timeout: float,
        headers: Mapping[str, str] | None,
        params: Any,
        json: Any,
        data: bytes,
    ) -> Awaitable[None]:
        if self._pool is None:
            self._pool = aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS)
        try:
            destination = self._destination(URL(url).extend_query(params) if params else url)
        except ValueError:
            raise bad_url(exchange.peer) from None
        fields = destination.headers_with(headers or {})
        if json is not None:
            data = _encoded(json, exchange.peer)
            fields.setdefault("Content-Type", "application/json")
        return exchange.start(self._pool, _connecting(timeout), method, destination, fields, data)


@lru_cache(maxsize=256)
def _connecting(timeout: float) -> aiohttp.ClientTimeout:
    # Connecting gives up first, which tells "never arrived" from "no answer". Zero means no limit.
    seconds = min(max(timeout, 0.001) * 0.8, LONGEST_CONNECT_SECONDS)
    return aiohttp.ClientTimeout(connect=seconds, ceil_threshold=seconds + 1)


def _encoded(value: Any, peer: str) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        message = f"the request to {peer} cannot be written as JSON: {error}"
        raise CallFailed(message, maybe_sent=False) from None
