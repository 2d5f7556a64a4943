"""The connector that reaches real systems."""

import asyncio
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from reach_cli.config.tool import Tool
from reach_cli.core.errors import CallFailed
from reach_cli.resilience.outbound import Outbound
from reach_cli.tools.call import Call, Send
from reach_cli.tools.http import HttpTools
from reach_cli.tools.oauth import BearerTokens, RefreshTokens

if TYPE_CHECKING:
    from reach_cli.tools.mcp import McpTools


class LiveConnector:
    pretends = False

    def __init__(
        self, outbound: Outbound, root: Path, refresh_tokens: RefreshTokens | None = None
    ) -> None:
        self._root, self._clock = root, outbound.clock
        self._tokens = BearerTokens(outbound, refresh_tokens)
        self._http = HttpTools(outbound, self._tokens)
        self._mcp: McpTools | None = None

    async def prepare(self, call: Call) -> Send:
        if call.operation.http:
            return await self._http.prepare(call, call.operation.http)
        if call.operation.mcp:
            return await (await self._mcp_tools()).prepare(call, call.operation.mcp)
        raise CallFailed(
            f"{call.peer} says nowhere how it is called",
            maybe_sent=False,
            help="give it `http` or `mcp`",
            place=call.tool.place("name"),
        )

    def keep_only(self, tools: Iterable[Tool]) -> None:
        if self._mcp:
            self._mcp.keep_only(tools)

    async def close(self) -> None:
        if self._mcp:
            await self._mcp.close()

    async def _mcp_tools(self) -> "McpTools":
        if self._mcp is None:
            # The SDK takes about a second to import, and other turns must not wait for that.
            module = await asyncio.to_thread(import_module, "reach_cli.tools.mcp")
            self._mcp = self._mcp or module.McpTools(self._root, self._tokens, self._clock)
        return self._mcp
