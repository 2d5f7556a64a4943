"""One HTTP request and its answer, on aiohttp's pool, writer and parser.

aiohttp's session is left out. It adds redirects, cookies, proxies and a second try after a lost
connection, none of which reach may use, and it more than doubles what a call costs.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp
from aiohttp.http import StreamWriter
from multidict import CIMultiDict
from yarl import URL

from reach_cli.core.alarms import Alarms
from reach_cli.core.errors import CallFailed
from reach_cli.resilience.faults import (
    FAULTS,
    bad_header,
    failure_in_call,
    failure_to_connect,
    no_answer,
)
from reach_cli.resilience.response import Response

_WITH_BODY = ("POST", "PUT", "PATCH")


@dataclass(frozen=True, slots=True)
class Destination:
    """What every request to one URL has in common."""

    request: aiohttp.ClientRequest
    """Names the connection, and holds the headers that the URL implies."""
    path: str

    @classmethod
    def of(cls, url: str | URL) -> "Destination":
        url = URL(url)
        if url.scheme not in ("http", "https"):
            raise aiohttp.InvalidURL(url)
        headers, loop = {"User-Agent": "reach"}, asyncio.get_running_loop()
        request = aiohttp.ClientRequest("GET", url, headers=headers, loop=loop)
        return cls(request, request.url.raw_path_qs)

    def headers_with(self, own: Mapping[str, str]) -> CIMultiDict[str]:
        headers = self.request.headers.copy()
        headers.update(own)
        return headers


class Exchange:
    """`close` it, whatever came of it."""

    status: int
    headers: Mapping[str, str]
    _body: aiohttp.StreamReader | None = None
    _connection: aiohttp.connector.Connection | None = None
    _expired = False

    def __init__(self, peer: str, limit: int, alarms: Alarms, timeout: float) -> None:
        self.peer = peer
        self._limit = limit
        self._size = 0
        self._call_off = alarms.after(timeout, self._expire)

    async def start(
        self,
        pool: aiohttp.BaseConnector,
        timeouts: aiohttp.ClientTimeout,
        method: str,
        destination: Destination,
        headers: CIMultiDict[str],
        body: bytes,
    ) -> None:
        """Send the request, and wait for the head of its answer."""
        try:
            self._connection = connection = await pool.connect(destination.request, [], timeouts)
        except (*FAULTS, ValueError) as fault:
            raise failure_to_connect(fault, self.peer) from None
        if self._expired:
            raise failure_to_connect(TimeoutError(), self.peer)
        protocol = connection.protocol
        assert protocol is not None
        if body or method in _WITH_BODY:
            headers["Content-Length"] = str(len(body))
        protocol.set_response_params(skip_payload=method == "HEAD", read_until_eof=True)
        writer = StreamWriter(protocol, destination.request.loop)
        try:
            await writer.write_headers(f"{method} {destination.path} HTTP/1.1", headers)
        except ValueError:
            raise bad_header(self.peer) from None
        try:
            # Not drained: a server may answer, with 413 for one, before it has read it all.
            await writer.write(body, drain=False)
            head, content = await protocol.read()
            while 100 <= head.code < 200 and not head.upgrade:
                head, content = await protocol.read()
        except FAULTS as fault:
            raise self._failure(fault) from None
        self.status, self.headers, self._body = head.code, head.headers, content

    async def whole(self) -> Response:
        assert self._body is not None
        chunks = [await self.chunk()]
        while not self._body.at_eof():
            chunks.append(await self.chunk())
        return Response(self.peer, self.status, self.headers, b"".join(chunks))

    async def chunk(self) -> bytes:
        assert self._body is not None
        try:
            chunk = await self._body.readany()
        except FAULTS as fault:
            raise self._failure(fault) from None
        if self._expired:
            raise no_answer(self.peer)
        self._size += len(chunk)
        if self._size > self._limit:
            raise CallFailed(f"{self.peer} answered with more than {self._limit:,} bytes")
        return chunk

    def _expire(self) -> None:
        self._expired = True
        if self._connection and (transport := self._connection.transport):
            transport.abort()

    def _failure(self, fault: Exception) -> CallFailed:
        return no_answer(self.peer) if self._expired else failure_in_call(fault, self.peer)

    def close(self) -> None:
        """The connection is used again only if nothing of this exchange is left on it."""
        self._call_off(self._expire)
        if (connection := self._connection) is None:
            return
        transport = connection.transport
        if transport and transport.get_write_buffer_size():
            transport.abort()
            connection.close()
        elif self._body is not None and self._body.at_eof() and not self._expired:
            connection.release()
        else:
            connection.close()
