"""The few figures of a trace that statistics need, stored beside it so that it is not parsed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

AGENT_CALL, AGENT_REPLY, TOOL_CALL = range(3)

Figures = Sequence[Any]
"""The kind, the agent or tool, its version and its model. Then a call has its outcome and
milliseconds, and a reply whether it was cached and its input and output tokens."""


def figures_of(events: Iterable[Mapping[str, Any]]) -> list[Figures]:
    figures: list[Figures] = []
    for event in events:
        match event["event"]:
            case "agent_call":
                figures.append((AGENT_CALL, *_who(event), event["outcome"], event["duration_ms"]))
            case "agent_reply":
                tokens = event["input_tokens"], event["output_tokens"]
                figures.append((AGENT_REPLY, *_who(event), event["cached"], *tokens))
            case "tool_call":
                tool = event["tool"], None, None
                figures.append((TOOL_CALL, *tool, event["outcome"], event["duration_ms"]))
    return figures


def _who(event: Mapping[str, Any]) -> tuple[str, str | None, str | None]:
    return event["agent"], event.get("version"), event.get("model")
