"""A trace as a tree, and turns as a table."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import orjson
from rich.text import Text
from rich.tree import Tree

from reach_cli.cli.output import console, note, one_line, show, show_table
from reach_cli.core.results import Trace, TurnList, TurnSummary

_COLOURS = {"completed": "green", "failed": "red", "partial": "red", "unknown": "red"}
_NOT_DETAILS = ("event", "at", "turn_id", "run_id", "duration_ms")
_LONGEST_TEXT = 400
# The turn's heading and the run's last step already say what these do.
_BOOKKEEPING = ("run_ended", "settled")

Event = Mapping[str, Any]


def duration(ms: float | None) -> str:
    if ms is None:
        return ""
    if ms < 1000:
        return f"{ms:.1f} ms" if ms < 10 else f"{ms:.0f} ms"
    return f"{ms / 1000:,.1f} s"


def short_id(trace_id: str) -> str:
    """Enough of an id that reach made; a caller's own is shown whole."""
    return trace_id[:12] if len(trace_id) == 32 and trace_id.isalnum() else trace_id


def _time(at: float, form: str) -> str:
    return datetime.fromtimestamp(at).astimezone().strftime(form)


def show_turns(found: TurnList) -> None:
    if not found.turns:
        show("No turns.")
        return
    show_table(
        ("trace", "time", "status", "agent", "conf.", "took", "message"),
        (
            (
                short_id(turn.trace_id),
                _time(turn.at, "%m-%d %H:%M:%S"),
                turn.status,
                turn.agent,
                None if turn.confidence is None else f"{turn.confidence:.2f}",
                duration(turn.duration_ms),
                one_line(f"(hop) {turn.query}" if turn.parent_turn_id else turn.query, 48),
            )
            for turn in found.turns
        ),
    )
    if found.next:
        note("There are earlier ones: raise --limit, or use --until.")


def show_trace(trace: Trace) -> None:
    root = Tree(Text(f"trace {one_line(trace.trace_id, 128)}", "bold"), guide_style="dim")
    if trace.truncated:
        root.add(Text(f"only its latest {len(trace.turns)} turns are shown", "yellow"))
    turns = {turn.turn_id: turn for turn in trace.turns}
    branches: dict[str, Tree] = {}
    began: dict[str, float] = {}
    for event in trace.events:
        turn = turns[event["turn_id"]]
        if turn.turn_id not in branches:
            parent = branches.get(turn.parent_turn_id or "", root)
            branches[turn.turn_id] = parent.add(_heading(turn))
            began[turn.turn_id] = began.get(turn.parent_turn_id or "", event["at"])
        if event["event"] not in _BOOKKEEPING:
            _add_step(branches[turn.turn_id], event, turn, began[turn.turn_id])
    for turn_id, branch in branches.items():
        _add_outcome(branch, turns[turn_id], trace)
    console().print(root)


def _heading(turn: TurnSummary) -> Text:
    return Text.assemble(
        (f"{'hop' if turn.parent_turn_id else 'turn'} {turn.turn_id}  ", "bold"),
        (turn.status, _COLOURS.get(turn.status, "yellow")),
        "" if turn.duration_ms is None else f" in {duration(turn.duration_ms)}",
        (_time(turn.at, "  %Y-%m-%d %H:%M:%S %Z"), "dim"),
    )


def _add_step(branch: Tree, event: Event, turn: TurnSummary, began: float) -> None:
    took = event.get("duration_ms")
    offset = max((event["at"] - began) * 1000 - (took or 0), 0)
    line, *details = _describe(event, turn)
    failed = event["event"] == "error" or event.get("outcome") in ("error", "timeout")
    step = branch.add(
        Text.assemble(
            (f"{'+' + duration(offset):>9} ", "dim"),
            (f"{event['event']:<12}", "red" if failed else "cyan"),
            f" {one_line(line, _LONGEST_TEXT)}",
            ("" if took is None else f"  {duration(took)}", "yellow"),
        )
    )
    for detail in filter(None, details):
        step.add(Text(one_line(detail, _LONGEST_TEXT)))


def _add_outcome(branch: Tree, turn: TurnSummary, trace: Trace) -> None:
    own = (event for event in trace.events if event["turn_id"] == turn.turn_id)
    said = [event["text"] for event in own if event["event"] == "agent_reply"]
    if turn.answer and turn.answer not in said[-1:]:
        answer = one_line(turn.answer, _LONGEST_TEXT)
        branch.add(Text.assemble(" " * 10, (f"{'answer':<12}", "cyan"), f' "{answer}"'))


def _describe(event: Event, turn: TurnSummary) -> list[str]:
    """A step's line, then the lines under it."""
    match event["event"]:
        case "ingress":
            who = {"caller": turn.caller, "channel": turn.channel, "user": turn.user_id}
            who |= {"tenant": turn.tenant, "session": turn.session_id}
            step = f"step {event['step']}: " if event.get("step") else ""
            if turn.parent_turn_id:
                return [f'{step}"{turn.query}", from {turn.caller}']
            return [f'"{turn.query}"' if turn.query else "no message", _pairs(who)]
        case "route":
            via, reason = event["via"], event["reason"] or ""
            how = reason if reason.startswith(f"{via} ") else ": ".join(filter(None, (via, reason)))
            return [
                f"{_target(event)}, {event['confidence']:.2f} via {how}",
                *(f"{each['confidence']:.2f} {_target(each)}" for each in event["candidates"]),
                f"registry {event['registry_version']}",
            ]
        case "memory":
            return [_pairs(event) or "nothing remembered"]
        case "agent_call":
            labels = " ".join(filter(None, (event["agent"], event["version"], event["model"])))
            where = f" at {event['endpoint']}" if event["endpoint"] else ""
            doubt = "; it may have arrived" if event.get("maybe_sent") else ""
            return [
                f"{labels}{where}, attempt {event['attempt']}: {event['outcome']}",
                event.get("error", "") + doubt,
            ]
        case "agent_reply":
            tokens = (event["input_tokens"], event["output_tokens"])
            cost = " ({:,} tokens in, {:,} out)".format(*tokens) if any(tokens) else ""
            return [
                f'{event["agent"]}{" (cached)" if event["cached"] else cost}: "{event["text"]}"'
            ]
        case "handoff":
            why = f": {event['reason']}" if event.get("reason") else ""
            target = _target({"agent": event["to"], "capability": event.get("capability")})
            return [f"{event['agent']} -> {target}{why}"]
        case "workflow":
            rest = {name: event.get(name) for name in ("by", "steps", "error")}
            return [f"{event['workflow']}: {event['status']}", _pairs(rest)]
        case "step":
            seen = [
                f"{verb} {' '.join(f'{key}@{version}' for key, version in event[verb].items())}"
                for verb in ("read", "wrote")
                if event.get(verb)
            ]
            rest = {name: event.get(name) for name in ("because", "by", "action_id", "error")}
            return [", ".join([f"{event['step']}: {event['status']}", *seen]), _pairs(rest)]
        case "error":
            cure = turn.error and turn.error.help
            place = event.get("place")
            return [
                event["detail"],
                f"at {place}" if place else "",
                f"help: {cure}" if cure else "",
            ]
        case _:
            return [_pairs(event)]


def _target(choice: Event) -> str:
    capability = f" ({choice['capability']})" if choice["capability"] else ""
    return f"{choice['agent'] or 'no agent'}{capability}"


def _pairs(fields: Event) -> str:
    return " ".join(
        f"{name}={value if isinstance(value, str) else orjson.dumps(value).decode()}"
        for name, value in fields.items()
        if value and name not in _NOT_DETAILS
    )
