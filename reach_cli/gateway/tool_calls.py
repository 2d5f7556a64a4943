"""The tool calls that one model makes in one turn."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import orjson

from reach_cli.config.agent import Agent
from reach_cli.config.registry import Registry
from reach_cli.config.tool import Tool
from reach_cli.config.tool_schema import offered_schema
from reach_cli.core import bounds
from reach_cli.core.action import ActionStatus
from reach_cli.core.chat_model import ToolCall
from reach_cli.core.errors import CallFailed, Invalid, ReachError
from reach_cli.core.secrets import redact
from reach_cli.core.turn import Turn
from reach_cli.store.patience import patiently
from reach_cli.tools.access import offered
from reach_cli.tools.arguments import BadArguments
from reach_cli.tools.toolbox import Toolbox
from reach_cli.workflows.actions.actions import Actions
from reach_cli.workflows.actions.proposals import Proposal

_NOT_YET = (
    "Recorded, but not done yet. Do not call it again. Your reply is shown only after it has"
    " succeeded, so word it for that moment, and invent no details."
)


class _UnknownTool(Invalid):
    pass


class ToolCalls:
    def __init__(
        self, toolbox: Toolbox, actions: Actions, registry: Registry, turn: Turn, agent: Agent
    ) -> None:
        self._toolbox, self._actions = toolbox, actions
        self._registry, self._turn, self._agent = registry, turn, agent
        tools = offered(registry, agent.name, turn.message)
        self._tools = {tool.function_name: tool for tool in tools}
        self.functions = [_function(tool) for tool in tools]
        self._one_write = asyncio.Lock()
        self._corrected = False

    async def run(self, calls: Sequence[ToolCall]) -> list[Any]:
        """A result for each. Reads run at once, and writes in the order given."""
        if len(calls) > bounds.CALLS_AT_ONCE:
            message = f"called more than {bounds.CALLS_AT_ONCE} tools in one step"
            raise CallFailed(f'agent "{self._agent.name}" {message}')
        outcomes = await asyncio.gather(*map(self._traced, calls))
        malformed = [each for each in outcomes if isinstance(each, BadArguments | _UnknownTool)]
        if malformed and self._corrected:
            raise CallFailed(
                f'agent "{self._agent.name}" called a tool wrongly again after being corrected: '
                f"{malformed[0].message}",
                help="make the tool's description and parameters clearer",
            )
        self._corrected = bool(malformed)
        return [
            {"error": redact(each.message)} if isinstance(each, ReachError) else each
            for each in outcomes
        ]

    async def _traced(self, call: ToolCall) -> Any:
        """The result, or the error, which the model gets to read."""
        tool = self._tools.get(call.name)
        name = tool.name if tool else call.name
        try:
            with traced_call(self._turn, self._agent.name, name, call.arguments):
                return await self._one(tool, call)
        except ReachError as error:
            return error

    async def _one(self, tool: Tool | None, call: ToolCall) -> Any:
        if tool is None:
            known = ", ".join(self._tools)
            raise _UnknownTool(f'there is no tool "{call.name[:100]}" here; there is: {known}')
        try:
            given = orjson.loads(call.arguments.strip() or "{}")
        except orjson.JSONDecodeError as error:
            raise BadArguments(tool, f"they are not JSON: {error}") from None
        request = (self._registry, tool.name, given, self._turn.message, self._agent.name)
        if not tool.writes:
            return await self._toolbox.read(*request)
        proposal = Proposal.checked(*request)
        async with self._one_write:
            action = await patiently(partial(self._actions.propose_in, self._turn, proposal))
            patience = self._registry.settings.actions.reply_wait
            [action] = await patiently(partial(self._actions.wait, [action.id], patience))
        if action.status is ActionStatus.SUCCESS:
            return {"status": action.status, "result": action.result}
        if action.status.is_open:
            return {"status": action.status, "note": _NOT_YET}
        return {"status": action.status, "error": action.error}


@contextmanager
def traced_call(turn: Turn, agent: str, tool: str, arguments: str) -> Iterator[None]:
    started, result = time.perf_counter(), {"outcome": "cancelled"}
    try:
        yield
        result = {"outcome": "ok"}
    except ReachError as error:
        result = {"outcome": "error", "error": redact(error.message)}
        raise
    finally:
        elapsed = round((time.perf_counter() - started) * 1000, 2)
        asked = {"agent": agent, "tool": tool[:100], "arguments": arguments[:2000]}
        turn.record("tool_call", **asked, **result, duration_ms=elapsed)


def _function(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.function_name, "description": tool.description}
    return {"type": "function", "function": {**function, "parameters": offered_schema(tool)}}
