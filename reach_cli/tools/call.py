"""One request to an outside system, and what makes it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import orjson

from reach_cli.config.tool import Operation, Question, Tool
from reach_cli.core.action import Action
from reach_cli.core.errors import CallFailed


@dataclass(frozen=True, slots=True)
class Call:
    tool: Tool
    operation: Operation
    """The tool itself, its precheck or its status lookup."""
    arguments: Mapping[str, Any]
    action: Mapping[str, Any] = field(default_factory=dict)
    """For an action: all of its arguments, its `idempotency_key` and its `source_ref`."""

    @classmethod
    def about(cls, action: Action, tool: Tool, question: Question | None = None) -> "Call":
        """The action's write, or a question about it."""
        own = {"idempotency_key": action.id, "source_ref": action.source_ref}
        arguments = action.arguments | {
            name: own[source] for name, source in tool.bind.items() if source in own
        }
        if question and question.arguments is not None:
            known = own | arguments
            arguments = {name: known[name] for name in question.arguments if name in known}
        return cls(tool, question or tool, arguments, action.arguments | arguments | own)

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
    made_up: bool = False
    """By a stand-in with no script. It counts as a success whatever the conditions say."""
    status: int = 200


class NotDoneYet(CallFailed):
    """HTTP 202: the other side has taken the request, and may yet fail at it."""

    def __init__(self, call: Call, answer: Answer) -> None:
        super().__init__(
            f"{call.peer} answered 202: accepted, but not done yet;"
            " if that is all it has to do, set `http.accepted_is_done`",
            passing=True,
        )
        self.answer = answer


Send = Callable[[], Awaitable[Answer]]


class Connector(Protocol):
    """HTTP, MCP, or a stand-in. Both steps raise CallFailed."""

    pretends: bool
    """Its writes go nowhere."""

    async def prepare(self, call: Call) -> Send:
        """Do all that has no effect, such as getting a token, and give the step that has."""

    def keep_only(self, tools: Iterable[Tool]) -> None:
        """Let go of idle connections and programs that none of these needs."""

    async def close(self) -> None: ...


def json_or_text(text: str) -> Any:
    try:
        return orjson.loads(text) if text else None
    except orjson.JSONDecodeError:
        return text
