"""Tools on MCP servers, through the official SDK. Tools of one server share a connection."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, cast

from reach_cli.config.tool import ACTION_SOURCES, Mcp
from reach_cli.core.errors import CallFailed, CallTimedOut, ReachError, missing_extra
from reach_cli.core.secrets import redact
from reach_cli.resilience.http import IDLE_SECONDS
from reach_cli.resilience.response import Response
from reach_cli.tools.call import Answer, Call, Send, json_or_text
from reach_cli.tools.oauth import BearerTokens

try:
    import httpx2
    from mcp import Client, MCPError, StdioServerParameters, types
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client
    from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
except ImportError:
    raise missing_extra("an MCP tool", "mcp") from None

# A server started through npx or uvx may first have to install itself.
START_SECONDS = 30
_REFUSED = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND, types.HEADER_MISMATCH)
_MESSAGE_CHARACTERS = 500

_log = logging.getLogger(__name__)
# The SDK turns every HTTP status into one error, so each call watches its own responses.
_responses: ContextVar[list[httpx2.Response] | None] = ContextVar("responses", default=None)


class _Connection:
    """Owned by a task of its own, since the SDK must be left by the task that entered it."""

    def __init__(self, server: Mcp, root: Path, token: str | None) -> None:
        self.token = token
        self.responses: list[httpx2.Response] = []
        self.ready: asyncio.Future[Client | Exception] = asyncio.get_running_loop().create_future()
        self._stop = asyncio.Event()
        self.task = asyncio.create_task(self._hold(server, root))

    @property
    def usable(self) -> bool:
        return not (self._stop.is_set() or self.task.done())

    def retire(self) -> None:
        self._stop.set()

    async def _hold(self, server: Mcp, root: Path) -> None:
        _responses.set(self.responses)
        try:
            async with asyncio.timeout(START_SECONDS) as start, self._open(server, root) as client:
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
                command=program, args=arguments, env=environment, cwd=root
            )
            streams = stdio_client(start, errlog=cast(Any, None))
            async with Client(streams, validate_tool_results=False, cache=None) as client:
                yield client
            return
        async with httpx2.AsyncClient(
            headers={name: value.get() for name, value in server.headers.items()},
            event_hooks={"request": [self._authorize], "response": [_watch]},
            timeout=None,
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=IDLE_SECONDS),
            trust_env=False,
        ) as http:
            streams = streamable_http_client(
                server.url.get(), http_client=http, keep_open_on_network_error=True
            )
            async with Client(streams, validate_tool_results=False, cache=None) as client:
                yield client

    async def _authorize(self, request: httpx2.Request) -> None:
        if self.token:
            request.headers["Authorization"] = f"Bearer {self.token}"


async def _watch(response: httpx2.Response) -> None:
    if (seen := _responses.get()) is not None:
        seen[:] = [response]


class McpTools:
    def __init__(self, root: Path, tokens: BearerTokens) -> None:
        self._root = root
        self._tokens = tokens
        self._connections: dict[str, _Connection] = {}
        self._running: set[asyncio.Task[None]] = set()

    async def prepare(self, call: Call, server: Mcp) -> Send:
        token = await self._tokens.get(call.tool)
        connection = self._connection(call, server, token)
        client = await asyncio.shield(connection.ready)
        try:
            if isinstance(client, Exception):
                raise await self._unreached(call, connection, client)
            if call.is_write and server.command:
                # Finding out now that the program has died leaves no write in doubt.
                async with self._attempt(call, server, connection):
                    await client.list_tools()
        except CallFailed as error:
            error.maybe_sent = False
            raise

        async def send() -> Answer:
            name = server.tool or call.tool.name
            meta = {f"reach/{key}": call.action[key] for key in ACTION_SOURCES if call.is_write}
            async with self._attempt(call, server, connection) as responses:
                result = await client.call_tool(name, dict(call.arguments), meta=cast(Any, meta))
            return Answer(_value(call, name, result), responses[0].headers if responses else {})

        return send

    async def close(self) -> None:
        for connection in self._connections.values():
            connection.retire()
            if not connection.ready.done():
                connection.ready.cancel()
                connection.task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _connection(self, call: Call, server: Mcp, token: str | None) -> _Connection:
        key = server.model_dump_json(exclude={"tool", "timeout_ms"})
        key += call.tool.oauth.model_dump_json() if call.tool.oauth else ""
        connection = self._connections.get(key)
        if connection is None or not connection.usable:
            connection = self._connections[key] = _Connection(server, self._root, token)
            self._running.add(connection.task)
            connection.task.add_done_callback(self._running.discard)
        connection.token = token
        return connection

    @asynccontextmanager
    async def _attempt(
        self, call: Call, server: Mcp, connection: _Connection
    ) -> AsyncIterator[list[httpx2.Response]]:
        """Bounds one request, and turns the SDK's errors into CallFailed."""
        responses: list[httpx2.Response] = []
        watching = _responses.set(responses)
        try:
            async with asyncio.timeout(server.timeout_ms / 1000):
                yield responses
        except TimeoutError:
            raise CallTimedOut(f"{call.peer} did not answer in time", passing=True) from None
        except SessionNotFoundError:
            connection.retire()
            message = f"{call.peer} has ended its session"
            raise CallFailed(message, maybe_sent=False, passing=True) from None
        except ConnectionClosedError as fault:
            if server.command:
                connection.retire()
            if isinstance(fault.__cause__, httpx2.ConnectError) and not responses:
                message = f"could not connect to {call.peer}"
                raise CallFailed(message, maybe_sent=False, passing=True) from None
            raise CallFailed(f"the connection to {call.peer} was cut", passing=True) from None
        except MCPError as fault:
            refused = fault.code in _REFUSED
            if not refused and (error := await self._bad_status(call, connection, responses)):
                raise error from None
            message = f"{call.peer} answered: {_shown(fault.message)}"
            raise CallFailed(message, maybe_sent=not refused) from None
        except (ValueError, RuntimeError):
            raise CallFailed(f"{call.peer} answered with something that is not MCP") from None
        finally:
            _responses.reset(watching)

    async def _unreached(self, call: Call, connection: _Connection, fault: Exception) -> Exception:
        while isinstance(fault, ExceptionGroup):
            fault = fault.exceptions[0]
        if isinstance(fault, ReachError):
            return fault
        place = call.operation.place("mcp")
        if isinstance(fault, FileNotFoundError | PermissionError):
            message = f"the MCP server of {call.peer} cannot be started: {fault.strerror}"
            return CallFailed(message, help="correct `command`", place=place)
        return await self._bad_status(call, connection, connection.responses) or CallFailed(
            f"could not connect to the MCP server of {call.peer}", passing=True, place=place
        )

    async def _bad_status(
        self, call: Call, connection: _Connection, responses: list[httpx2.Response]
    ) -> CallFailed | None:
        if not responses or responses[0].is_success:
            return None
        response = Response(call.peer, responses[0].status_code, responses[0].headers, b"")
        return await self._tokens.refusal(call.tool, connection.token, response)


def _value(call: Call, name: str, result: types.CallToolResult) -> Any:
    text = "\n".join(part.text for part in result.content if isinstance(part, types.TextContent))
    if result.is_error:
        # A refusal gives its reason. The SDK's bare words stand for a crash, perhaps half-way.
        crashed = text in ("", f"Error executing tool {name}")
        raise CallFailed(f"{call.peer} reported: {_shown(text) or 'an error'}", maybe_sent=crashed)
    structured = result.structured_content
    if isinstance(structured, dict) and structured.keys() == {"result"}:
        # How the SDK wraps whatever is not an object, JSON written as text included.
        structured = structured["result"]
        return json_or_text(structured) if isinstance(structured, str) else structured
    return json_or_text(text) if structured is None else structured


def _shown(text: str) -> str:
    return redact(text)[:_MESSAGE_CHARACTERS]
