"""Holds a turn against what its scenario expects."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson

from reach_cli.config.scenario import Expectation, Step
from reach_cli.core.action import Action
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.reply import AgentRequest
from reach_cli.core.turn import Status, Turn
from reach_cli.offline.simulate.report import Mismatch

FAILURES = (Status.FAILED, Status.PARTIAL, Status.UNKNOWN, Status.EXPIRED)

Check = tuple[str, Any, Any, bool]
"""A field, what is expected of it, what it is, and whether that will do."""


def mismatches(
    step: Step, turn: Turn, request: AgentRequest | None, *, fault_scripted: bool
) -> list[Mismatch]:
    expect = step.expect
    found = _unmet(step, _checks(expect, turn, request))
    foreseen = fault_scripted or expect.status or expect.error
    return found if foreseen else found + unforeseen(turn, str(step.place()))


def tool_mismatches(step: Step, actions: Sequence[Action], calls: Counter[str]) -> list[Mismatch]:
    expect, statuses = step.expect, {action.tool: action.status for action in actions}
    pairs = [(f"actions.{tool}", s, statuses.get(tool)) for tool, s in expect.actions.items()]
    counts = [(f"tool_calls.{tool}", n, calls[tool]) for tool, n in expect.tool_calls.items()]
    return _unmet(step, ((name, want, got, want == got) for name, want, got in (*pairs, *counts)))


def _unmet(step: Step, checks: Iterable[Check]) -> list[Mismatch]:
    return [
        Mismatch(name, expected, actual, str(step.place("expect", name.partition(".")[0])))
        for name, expected, actual, met in checks
        if not met
    ]


def unforeseen(turn: Turn, place: str) -> list[Mismatch]:
    """A failure that nobody asked for is never a pass."""
    if turn.status not in FAILURES:
        return []
    why = f": {turn.failure.detail}" if turn.failure else ""
    return [Mismatch("status", "no failure", f"{turn.status}{why}", place)]


def _checks(expect: Expectation, turn: Turn, request: AgentRequest | None) -> Iterator[Check]:
    actual = {
        "agent": turn.agent or NO_AGENT,
        "capability": turn.capability,
        "via": turn.decision and turn.decision.via,
        "status": turn.status,
        "path": tuple(turn.path),
        "answer": turn.answer,
        "need_followup": turn.need_followup,
        "suggestions": tuple(each.agent for each in turn.result()["suggestions"]),
    }
    for name, value in actual.items():
        if (expected := getattr(expect, name)) is not None:
            yield name, expected, value, expected == value
    for text in expect.answer_contains:
        yield "answer_contains", text, turn.answer, text in turn.answer
    for text in expect.answer_lacks:
        yield "answer_lacks", text, turn.answer, text not in turn.answer
    if expect.error:
        error = f"{turn.failure.code}: {turn.failure.detail}" if turn.failure else None
        yield "error", expect.error, error, expect.error in (error or "")
    calls = Counter(event["agent"] for event in turn.events if event["event"] == "agent_call")
    for agent, count in expect.calls.items():
        yield f"calls.{agent}", count, calls[agent], count == calls[agent]
    if expect.received:
        yield from _within("received", expect.received, orjson.loads(orjson.dumps(request)))


def _within(name: str, expected: Any, actual: Any) -> Iterator[Check]:
    """A mapping need only name some of the keys; an empty one means that there are none."""
    if expected and isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            yield from _within(f"{name}.{key}", value, actual.get(key))
    else:
        yield name, expected, actual, expected == actual
