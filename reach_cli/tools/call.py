"""One request to an outside system, and what makes it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import orjson

from reach_cli.config.tool import Operation, Tool


@dataclass(frozen=True, slots=True)
class Call:
    tool: Tool
    operation: Operation
    """The tool itself, its precheck or its status lookup."""
    arguments: Mapping[str, Any]
    action: Mapping[str, str] = field(default_factory=dict)
    """`idempotency_key` and `source_ref`, when the call is for an action."""

    @property
    def is_write(self) -> bool:
        return self.operation is self.tool and self.tool.writes

    @property
    def peer(self) -> str:
        tool = f'tool "{self.tool.name}"'
        if self.operation is self.tool:
            return tool
        part = "precheck" if self.operation is self.tool.precheck else "status lookup"
        return f"the {part} of {tool}"


@dataclass(frozen=True, slots=True)
class Answer:
    value: Any
    headers: Mapping[str, str] = field(default_factory=dict)


Send = Callable[[], Awaitable[Answer]]


class Connector(Protocol):
    """HTTP, MCP, or a stand-in. Both steps raise CallFailed."""

    async def prepare(self, call: Call) -> Send:
        """Do all that has no effect, such as getting a token, and give the step that has."""

    async def close(self) -> None: ...


def json_or_text(text: str) -> Any:
    try:
        return orjson.loads(text) if text else None
    except orjson.JSONDecodeError:
        return text
