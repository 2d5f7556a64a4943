"""The messages of a tool loop, kept within the agent's context budget as results come in."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from reach_cli.config.agent import Agent
from reach_cli.config.transport import Transport
from reach_cli.core.chat_model import Completion, ToolCall
from reach_cli.core.errors import TooLarge
from reach_cli.core.text import estimate_tokens
from reach_cli.gateway.budget import USABLE_SHARE

_CUT = " … [cut: the result is too long; ask for less]"
_SHORTEST_RESULT = 200


class Transcript:
    def __init__(
        self, agent: Agent, opening: list[dict[str, Any]], functions: Sequence[Mapping[str, Any]]
    ) -> None:
        self._agent = agent
        self._budget = int(agent.context_tokens * USABLE_SHARE) - _tokens(functions)
        self._system = [each for each in opening[:1] if each["role"] == "system"]
        self._history = opening[len(self._system) : -1]
        self._current = opening[-1:]

    def add(self, completion: Completion, results: Sequence[Any]) -> None:
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": _json(c)}}
            for c in completion.tool_calls
        ]
        said = {"role": "assistant", "content": completion.text or None, "tool_calls": calls}
        self._current.append(said)
        for call, result in zip(completion.tool_calls, results, strict=True):
            text = result if isinstance(result, str) else _dumps(result)
            self._current.append({"role": "tool", "tool_call_id": call.id, "content": text})

    def fitted(self) -> list[dict[str, Any]]:
        """A huge result is cut first, then old turns go, then the longest results are cut."""
        results = [each for each in self._current if each["role"] == "tool"]
        while (over := sum(map(_size, self._all())) - self._budget) > 0:
            longest = max(results, key=_size, default=None)
            size = _size(longest) if longest else 0
            if self._history and size <= self._budget // 2:
                del self._history[0]
            elif longest and len(text := longest["content"]) > _SHORTEST_RESULT:
                kept = max(1 - over / size, self._budget / size / 4 if size > self._budget else 0.5)
                longest["content"] = text[: int((len(text) - 2 * len(_CUT)) * kept)] + _CUT
            elif self._history:
                del self._history[0]
            else:
                raise TooLarge(
                    f'the message and the tools of agent "{self._agent.name}" outgrow its context',
                    help="raise the agent's `context_tokens`, or give it fewer tools",
                    place=self._agent.place("context_tokens"),
                )
        return self._all()

    def _all(self) -> list[dict[str, Any]]:
        return [*self._system, *self._history, *self._current]


def tokens_of_call(
    transport: Transport,
    messages: Sequence[Mapping[str, Any]],
    functions: Sequence[Mapping[str, Any]],
) -> int:
    """As providers reckon it for their quota: what is sent, and the most that may come back."""
    most = transport.parameters.get("max_completion_tokens", transport.parameters.get("max_tokens"))
    return sum(map(_size, messages)) + _tokens(functions) + (most if isinstance(most, int) else 0)


def _json(call: ToolCall) -> str:
    """Some providers refuse a conversation that repeats their own malformed arguments."""
    try:
        return call.arguments if isinstance(orjson.loads(call.arguments), dict) else "{}"
    except orjson.JSONDecodeError:
        return "{}"


def _dumps(value: Any) -> str:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    except orjson.JSONEncodeError:
        return '{"error":"the result is nested too deeply"}'


def _tokens(value: Any) -> int:
    return estimate_tokens(_dumps(value))


def _size(message: Mapping[str, Any]) -> int:
    """Images are left out: their bytes say nothing of what they cost."""
    content = message["content"]
    if isinstance(content, list):
        content = [part.get("text") for part in content]
    return _tokens({**message, "content": content})
