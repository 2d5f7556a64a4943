"""A language model, as the router, the summariser and the tool loop use one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from reach_cli.core.reply import Usage


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be malformed."""


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage | None = None


class ChatModel(Protocol):
    async def complete(self, messages: Sequence[Mapping[str, Any]]) -> Completion:
        """The messages are in OpenAI's form. Raises CallFailed."""
