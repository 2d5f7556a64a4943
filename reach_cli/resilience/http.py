"""Every HTTP call out of the server. Whatever goes wrong is a CallFailed that holds no URL."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any

import aiohttp
import orjson
from yarl import URL

from reach_cli.core.bounds import REPLY_BYTES
from reach_cli.core.errors import CallFailed, CallTimedOut
from reach_cli.core.sse import Event, EventParser
from reach_cli.resilience.response import BadStatus, Response

# A request that meets a server closing an idle connection fails in doubt and cannot be repeated.
# Closing first avoids that: gunicorn waits 2 s, uvicorn and Node 5 s.
IDLE_SECONDS = 1.5
LONGEST_CONNECT_SECONDS = 5

_FAULTS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


class Incoming:
    """An answer whose body is still on its way."""

    def __init__(self, body: "_Body", patience: asyncio.Timeout) -> None:
        self._body = body
        self._patience = patience

    @property
    def is_event_stream(self) -> bool:
        return self._body.raw.content_type == "text/event-stream"

    def allow(self, seconds: float) -> None:
        """Something of worth has come: wait this long for more."""
        if not self._patience.expired():
            self._patience.reschedule(asyncio.get_running_loop().time() + seconds)

    async def whole(self) -> Response:
        return await self._body.whole()

    async def events(self) -> AsyncIterator[Event]:
        parser = EventParser()
        while chunk := await self._body.chunk():
            for event in parser.feed(chunk):
                yield event


class _Body:
    def __init__(self, raw: aiohttp.ClientResponse, peer: str, limit: int) -> None:
        self.raw = raw
        self._peer = peer
        self._limit = limit
        self._size = 0

    async def whole(self) -> Response:
        raw, chunks = self.raw, [await self.chunk()]
        while not raw.content.at_eof():
            chunks.append(await self.chunk())
        return Response(self._peer, raw.status, raw.headers, b"".join(chunks))

    async def chunk(self) -> bytes:
        try:
            chunk = await self.raw.content.readany()
        except _FAULTS as fault:
            raise _failure(fault, self._peer) from None
        self._size += len(chunk)
        if self._size > self._limit:
            raise CallFailed(f"{self._peer} answered with more than {self._limit:,} bytes")
        return chunk


class Http:
    """One pool of connections; no cookies, redirects, proxies or retries of its own."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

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
        data: Any = None,
        limit: int = REPLY_BYTES,
        check: bool = True,
    ) -> Response:
        """`peer` names the other side in errors. With `check`, all but 2xx raises BadStatus."""
        raw = await self._send(method, url, peer, _timeouts(timeout), headers, params, json, data)
        try:
            response = await _Body(raw, peer, limit).whole()
        finally:
            raw.release()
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
        timeouts = _timeouts(timeout, patience)
        try:
            async with asyncio.timeout(patience) as waiting:
                raw = await self._send(method, url, peer, timeouts, headers, None, json, None)
                try:
                    body = _Body(raw, peer, limit)
                    if not 200 <= raw.status < 300:
                        raise BadStatus(await body.whole())
                    yield Incoming(body, waiting)
                finally:
                    raw.release()
        except TimeoutError as fault:
            raise _failure(fault, peer) from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    async def _send(
        self,
        method: str,
        url: str | URL,
        peer: str,
        timeouts: aiohttp.ClientTimeout,
        headers: Mapping[str, str] | None,
        params: Any,
        json: Any,
        data: Any,
    ) -> aiohttp.ClientResponse:
        session = self._session or self._open()
        if json is not None:
            data = aiohttp.BytesPayload(_encoded(json, peer), content_type="application/json")
        try:
            return await session.request(
                method,
                url,
                headers=headers,
                params=params,
                data=data,
                timeout=timeouts,
                allow_redirects=False,
            )
        except (*_FAULTS, ValueError) as fault:
            raise _failure(fault, peer) from None

    def _open(self) -> aiohttp.ClientSession:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "reach"},
        )
        # aiohttp would send a PUT or DELETE again after a lost connection, and has no option.
        self._session._retry_connection = False
        return self._session


@lru_cache(maxsize=256)
def _timeouts(seconds: float, patience: float | None = None) -> aiohttp.ClientTimeout:
    # Connecting gives up first, which tells "never arrived" from "no answer". Zero means no limit.
    seconds = max(seconds, 0.001)
    connect = min(seconds * 0.8, (patience or seconds) * 0.8, LONGEST_CONNECT_SECONDS)
    return aiohttp.ClientTimeout(total=seconds, connect=connect, ceil_threshold=seconds + 1)


def _encoded(value: Any, peer: str) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        message = f"the request to {peer} cannot be written as JSON: {error}"
        raise CallFailed(message, maybe_sent=False) from None


def unreachable(peer: str, why: str, cure: str | None = None) -> CallFailed:
    message = f"could not connect to {peer}: {why}"
    return CallFailed(message, maybe_sent=False, passing=True, help=cure)


def no_answer(peer: str) -> CallTimedOut:
    return CallTimedOut(f"{peer} did not answer in time", passing=True)


def connection_cut(peer: str) -> CallFailed:
    return CallFailed(f"the connection to {peer} was cut before the end", passing=True)


def _failure(fault: Exception, peer: str) -> CallFailed:
    match fault:
        case aiohttp.ConnectionTimeoutError():
            message = f"could not connect to {peer} in time"
            return CallTimedOut(message, maybe_sent=False, passing=True)
        case aiohttp.ClientConnectorCertificateError():
            cure = "for a private authority, name its certificate in SSL_CERT_FILE"
            return unreachable(peer, "its TLS certificate is not trusted", cure)
        case aiohttp.ClientConnectorError():
            return unreachable(peer, _reason(fault))
        case aiohttp.InvalidURL() | aiohttp.NonHttpUrlClientError():
            return CallFailed(f"the URL of {peer} is not a valid http(s) URL", maybe_sent=False)
        case TimeoutError():
            return no_answer(peer)
        case ValueError():
            return CallFailed(
                f"the request to {peer} has a URL or header that HTTP does not allow",
                maybe_sent=False,
                help="look for a line break in a key or header, or credentials given twice",
            )
        case aiohttp.ClientResponseError():
            return CallFailed(f"{peer} answered with something that is not HTTP", passing=True)
        case _:
            return connection_cut(peer)


def _reason(fault: aiohttp.ClientConnectorError) -> str:
    if isinstance(fault, aiohttp.ClientConnectorDNSError):
        return "its host name is not known"
    if isinstance(fault, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    return os.strerror(fault.errno).lower() if fault.errno else "no address accepted the connection"
