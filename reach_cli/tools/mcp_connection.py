"""One connection to an MCP server, with a bound on what the SDK reads from it."""

import asyncio
import codecs
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from encodings import utf_8
from pathlib import Path
from typing import Any, cast

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from reach_cli.config.tool import Mcp
from reach_cli.core.bounds import REPLY_BYTES
from reach_cli.resilience.http import IDLE_SECONDS

# A server started through npx or uvx may first have to install itself.
_START_SECONDS = 30
_BOUNDED_UTF8 = "reach_bounded_utf8"

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class Seen:
    """What the SDK's errors do not tell: it turns every status and every cut into the same few."""

    response: httpx2.Response | None = None
    too_large: bool = False


watching: ContextVar[Seen] = ContextVar("watching")
"""Set by each call for its own requests, and by the connection for all else."""


class Connection:
    """Owned by a task of its own, since the SDK must be left by the task that entered it."""

    def __init__(self, server: Mcp, root: Path) -> None:
        self.token: str | None = None
        self.needed_until = 0.0
        self.seen = Seen()
        self.ready: asyncio.Future[Client | Exception] = asyncio.get_running_loop().create_future()
        self._stop = asyncio.Event()
        self.task = asyncio.create_task(self._hold(server, root))

    @property
    def usable(self) -> bool:
        return not (self._stop.is_set() or self.task.done())

    def retire(self) -> None:
        self._stop.set()

    async def _hold(self, server: Mcp, root: Path) -> None:
        watching.set(self.seen)
        try:
            async with asyncio.timeout(_START_SECONDS) as start, self._open(server, root) as client:
                start.reschedule(None)
                self.ready.set_result(client)
                await self._stop.wait()
        except Exception as fault:
            _log.debug("an MCP connection ended: %s", type(fault).__name__)
            if not self.ready.done():
                self.ready.set_result(fault)

    @asynccontextmanager
    async def _open(self, server: Mcp, root: Path) -> AsyncIterator[Client]:
        if server.url is None:
            program, *arguments = (part.get() for part in server.command)
            environment = {name: value.get() for name, value in server.env.items()}
            start = StdioServerParameters(
                command=program, args=arguments, env=environment, cwd=root, encoding=_BOUNDED_UTF8
            )
            streams = stdio_client(start, errlog=cast(Any, None))
            async with Client(streams, validate_tool_results=False, cache=None) as client:
                yield client
            return
        headers = {name: value.get() for name, value in server.headers.items()}
        async with httpx2.AsyncClient(
            headers=headers | {"Accept-Encoding": "identity"},
            event_hooks={"request": [self._authorize], "response": [_watch]},
            timeout=None,
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=IDLE_SECONDS),
            trust_env=False,
        ) as http:
            streams = streamable_http_client(
                server.url.get(),
                http_client=http,
                keep_open_on_network_error=True,
                max_sse_event_size=2 * REPLY_BYTES,  # Ours is met first, and says what happened.
            )
            async with Client(streams, validate_tool_results=False, cache=None) as client:
                yield client

    async def _authorize(self, request: httpx2.Request) -> None:
        if self.token:
            request.headers["Authorization"] = f"Bearer {self.token}"


async def _watch(response: httpx2.Response) -> None:
    # Unasked for, and what it unpacks to would escape the count.
    response.headers.pop("Content-Encoding", None)
    if response.request.method == "POST":
        seen = watching.get()
        seen.response = response
        response.stream = _BoundedBody(cast(httpx2.AsyncByteStream, response.stream), seen)


class _BoundedBody(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream, seen: Seen) -> None:
        self._body, self._seen = body, seen

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            if (size := size + len(chunk)) > REPLY_BYTES:
                self._seen.too_large = True
                raise httpx2.StreamError("the answer is too large")
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


class _BoundedLines(utf_8.IncrementalDecoder):
    """The SDK gathers a program's line without limit, and the codec is its only hook."""

    _line_bytes = 0

    def decode(self, input: Any, final: bool = False) -> str:
        first, *further = input.split(b"\n")
        self._line_bytes += len(first)
        if self._line_bytes > REPLY_BYTES:
            watching.get().too_large = True
            raise ConnectionAbortedError("the answer is too large")
        if further:
            self._line_bytes = len(further[-1])
        return super().decode(input, final)


_UTF8 = codecs.lookup("utf-8")
_CODEC = codecs.CodecInfo(_UTF8.encode, _UTF8.decode, incrementaldecoder=_BoundedLines)
codecs.register({_BOUNDED_UTF8: _CODEC}.get)
