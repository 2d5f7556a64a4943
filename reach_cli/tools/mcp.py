"""Tools on MCP servers, through the official SDK. Tools of one server share a connection."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, cast

from reach_cli.config.tool import ACTION_SOURCES, Mcp, Tool
from reach_cli.core.bounds import MIB, REPLY_BYTES
from reach_cli.core.clock import Clock
from reach_cli.core.errors import CallFailed, CallTimedOut, ReachError, missing_extra
from reach_cli.core.secrets import redact
from reach_cli.resilience.response import Response
from reach_cli.tools.call import Answer, Call, Send, json_or_text
from reach_cli.tools.oauth import BearerTokens

try:
    import httpx2
    from mcp import MCPError, types
    from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

    from reach_cli.tools.mcp_connection import Connection, Seen, watching
except ImportError:
    raise missing_extra("an MCP tool", "mcp") from None

_REFUSED = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND, types.HEADER_MISMATCH)
_MESSAGE_CHARACTERS = 500
# Longer than a write may take from being prepared to being sent.
_LINGER_SECONDS = 10


class McpTools:
    def __init__(self, root: Path, tokens: BearerTokens, clock: Clock) -> None:
        self._root, self._tokens, self._clock = root, tokens, clock
        self._connections: dict[str, Connection] = {}
        self._running: set[asyncio.Task[None]] = set()

    async def prepare(self, call: Call, server: Mcp) -> Send:
        token = await self._tokens.get(call.tool)
        connection = self._connection(call, server, token)
        client = await asyncio.shield(connection.ready)
        self._keep(connection, server)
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
            async with self._attempt(call, server, connection) as seen:
                result = await client.call_tool(name, dict(call.arguments), meta=cast(Any, meta))
            headers = seen.response.headers if seen.response else {}
            return Answer(_value(call, server, result), headers)

        return send

    def keep_only(self, tools: Iterable[Tool]) -> None:
        declared = {_key(tool, part.mcp) for tool in tools for part in tool.operations if part.mcp}
        for key in self._connections.keys() - declared:
            connection = self._connections[key]
            if connection.ready.done() and connection.needed_until < self._clock.now():
                self._connections.pop(key).retire()

    async def close(self) -> None:
        for connection in self._connections.values():
            connection.retire()
            if not connection.ready.done():
                connection.ready.cancel()
                connection.task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _connection(self, call: Call, server: Mcp, token: str | None) -> Connection:
        key = _key(call.tool, server)
        connection = self._connections.get(key)
        if connection is None or not connection.usable:
            connection = self._connections[key] = Connection(server, self._root)
            self._running.add(connection.task)
            connection.task.add_done_callback(self._running.discard)
        connection.token = token
        return connection

    def _keep(self, connection: Connection, server: Mcp) -> None:
        until = self._clock.now() + server.timeout_ms / 1000 + _LINGER_SECONDS
        connection.needed_until = max(connection.needed_until, until)

    @asynccontextmanager
    async def _attempt(
        self, call: Call, server: Mcp, connection: Connection
    ) -> AsyncIterator[Seen]:
        """Bounds one request, and turns the SDK's errors into CallFailed."""
        watched = watching.set(seen := Seen())
        self._keep(connection, server)
        try:
            async with asyncio.timeout(server.timeout_ms / 1000):
                yield seen
        except TimeoutError:
            raise CallTimedOut(f"{call.peer} did not answer in time", passing=True) from None
        except SessionNotFoundError:
            connection.retire()
            message = f"{call.peer} has ended its session"
            raise CallFailed(message, maybe_sent=False, passing=True) from None
        except MCPError as fault:
            raise await self._failure(call, server, connection, seen, fault) from None
        except (ValueError, RuntimeError):
            raise CallFailed(f"{call.peer} answered with something that is not MCP") from None
        finally:
            watching.reset(watched)

    async def _failure(
        self, call: Call, server: Mcp, connection: Connection, seen: Seen, fault: MCPError
    ) -> CallFailed:
        is_cut = isinstance(fault, ConnectionClosedError)
        if is_cut and server.command:
            connection.retire()
        if seen.too_large or (server.command and connection.seen.too_large):
            return CallFailed(f"{call.peer} answered with more than {REPLY_BYTES // MIB} MiB")
        if is_cut and isinstance(fault.__cause__, httpx2.ConnectError) and not seen.response:
            return CallFailed(f"could not connect to {call.peer}", maybe_sent=False, passing=True)
        if is_cut:
            return CallFailed(f"the connection to {call.peer} was cut", passing=True)
        refused = fault.code in _REFUSED
        if not refused and (error := await self._bad_status(call, connection, seen)):
            return error
        return CallFailed(f"{call.peer} answered: {_shown(fault.message)}", maybe_sent=not refused)

    async def _unreached(self, call: Call, connection: Connection, fault: Exception) -> Exception:
        while isinstance(fault, ExceptionGroup):
            fault = fault.exceptions[0]
        if isinstance(fault, ReachError):
            return fault
        place = call.operation.place("mcp")
        if isinstance(fault, FileNotFoundError | PermissionError):
            message = f"the MCP server of {call.peer} cannot be started: {fault.strerror}"
            return CallFailed(message, help="correct `command`", place=place)
        return await self._bad_status(call, connection, connection.seen) or CallFailed(
            f"could not connect to the MCP server of {call.peer}", passing=True, place=place
        )

    async def _bad_status(
        self, call: Call, connection: Connection, seen: Seen
    ) -> CallFailed | None:
        if seen.response is None or seen.response.is_success:
            return None
        response = Response(call.peer, seen.response.status_code, seen.response.headers, b"")
        return await self._tokens.refusal(call.tool, connection.token, response)


def _key(tool: Tool, server: Mcp) -> str:
    key = server.model_dump_json(exclude={"tool", "timeout_ms", "refusals"})
    return key + (tool.oauth.model_dump_json() if tool.oauth else "")


def _value(call: Call, server: Mcp, result: types.CallToolResult) -> Any:
    text = "\n".join(part.text for part in result.content if isinstance(part, types.TextContent))
    if result.is_error:
        # Servers report a refusal and a crash after the commit in the same way.
        refused = any(words.casefold() in text.casefold() for words in server.refusals if words)
        message = f"{call.peer} reported: {_shown(text) or 'an error'}"
        raise CallFailed(message, maybe_sent=not refused)
    structured = result.structured_content
    if isinstance(structured, dict) and structured.keys() == {"result"}:
        # How the SDK wraps whatever is not an object, JSON written as text included.
        structured = structured["result"]
        return json_or_text(structured) if isinstance(structured, str) else structured
    return json_or_text(text) if structured is None else structured


def _shown(text: str) -> str:
    return redact(text)[:_MESSAGE_CHARACTERS]
