"""A finished turn as OpenTelemetry spans, made from the events of its trace."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import orjson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans, Span, Status

from reach_cli.config.cluster import Otlp
from reach_cli.core.trace_context import TraceContext, agent_span_id, span_id
from reach_cli.core.turn import Turn

_Step = Mapping[str, Any]

# Only these fields of an event are exported: any other may hold a user's words.
_SAFE_FIELDS = ("agent", "to", "capability", "tool", "action_id", "status", "code", "channel")
_MARKED = (
    *("handoff", "action", "agent_skipped", "detached", "merged", "delivery", "error"),
    *("human", "review"),
)


def encoded_spans(turn: Turn, known: int, context: TraceContext, otlp: Otlp) -> bytes:
    """`known` of the turn's events have been exported with an earlier outcome."""
    of_turn, with_text = _TurnSpans(turn, context), otlp.include_text
    spans = [of_turn.settled(known, with_text)] if known else of_turn.all(with_text=with_text)
    return bytes(ScopeSpans(spans=spans).SerializeToString())


def export_request(turns: Sequence[bytes], otlp: Otlp, instance: str) -> bytes:
    """From the `encoded_spans` of several turns."""
    request = ExportTraceServiceRequest()
    resource = request.resource_spans.add()
    _describe(
        resource.resource, {"service.name": otlp.service_name, "service.instance.id": instance}
    )
    scope = resource.scope_spans.add()
    scope.scope.name = "reach"
    scope.MergeFromString(b"".join(turns))
    return bytes(request.SerializeToString())


class _TurnSpans:
    def __init__(self, turn: Turn, context: TraceContext) -> None:
        self._turn, self._context = turn, context
        self._id = span_id(turn.turn_id)

    def all(self, *, with_text: bool) -> Iterator[Span]:
        events = self._turn.events
        yield self._root(with_text)
        by_agent: dict[str, list[_Step]] = {}
        for position, step in enumerate(events):
            if step["event"] in ("agent_call", "agent_reply"):
                by_agent.setdefault(step["agent"], []).append(step)
            elif step["event"] == "route":
                yield self._route(step, position)
            elif step["event"] == "tool_call":
                yield self._tool(step, position)
            elif step["event"] == "queued":
                yield self._child("queued", step, position)
        for agent, steps in by_agent.items():
            yield self._agent(agent, steps)

    def settled(self, known: int, with_text: bool) -> Span:
        """The wait for an action, a workflow or a review, and what came of it."""
        turn, (last, *since) = self._turn, self._turn.events[known - 1 :]
        own_id = span_id(turn.turn_id, f"settled {known}")
        span = self._span("settled", own_id, self._id, last["at"], since[-1]["at"])
        self._add_outcome(span, since, with_text)
        return span

    def _add_outcome(self, span: Span, steps: Sequence[_Step], with_text: bool) -> None:
        turn = self._turn
        attributes = {
            "reach.status": turn.status.value,
            "gen_ai.output.messages": _messages("assistant", turn.answer) if with_text else None,
        }
        _describe(span, attributes, error=turn.failure.code if turn.failure else None)
        for step in steps:
            if step["event"] in _MARKED:
                _mark(span, step["event"], step, _SAFE_FIELDS)

    def _span(self, name: str, own_id: str, parent_id: str, start: float, end: float) -> Span:
        return Span(
            name=name,
            trace_id=bytes.fromhex(self._context.trace_id),
            trace_state=self._context.state,
            span_id=bytes.fromhex(own_id),
            parent_span_id=bytes.fromhex(parent_id),
            kind=Span.SPAN_KIND_INTERNAL,
            start_time_unix_nano=_nanoseconds(start),
            end_time_unix_nano=_nanoseconds(max(start, end)),
        )

    def _child(self, name: str, step: _Step, position: int, parent_id: str = "") -> Span:
        own_id = span_id(self._turn.turn_id, str(position))
        return self._span(name, own_id, parent_id or self._id, _start(step), step["at"])

    def _root(self, with_text: bool) -> Span:
        turn, message, ingress = self._turn, self._turn.message, self._turn.events[0]
        parent_id = self._context.parent_id
        if not parent_id and "parent_turn_id" in ingress:
            parent_id = agent_span_id(ingress["parent_turn_id"], message.caller)
        end = max(turn.finished_at or 0, turn.events[-1]["at"])
        span = self._span("turn", self._id, parent_id, turn.created_at, end)
        span.kind = Span.SPAN_KIND_CONSUMER if turn.background else Span.SPAN_KIND_SERVER
        attributes = {
            # The session id itself is often a phone number or an address.
            "gen_ai.conversation.id": turn.session_key,
            "reach.turn_id": turn.turn_id,
            "reach.trace_id": turn.trace_id,
            "reach.channel": message.channel,
            "reach.tenant": message.tenant,
            "reach.agent": turn.agent,
            "reach.registry_version": turn.registry_version,
            "gen_ai.input.messages": _messages("user", message.text) if with_text else None,
        }
        _describe(span, attributes)
        self._add_outcome(span, turn.events, with_text)
        return span

    def _route(self, step: _Step, position: int) -> Span:
        span = self._child("route", step, position)
        fields = ("agent", "capability", "via", "confidence")
        _describe(span, {f"reach.{name}": step[name] for name in fields})
        return span

    def _tool(self, step: _Step, position: int) -> Span:
        parent_id = agent_span_id(self._turn.turn_id, step["agent"])
        span = self._child(f"execute_tool {step['tool']}", step, position, parent_id)
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": step["tool"]}
        _describe(span, attributes, error=step["outcome"] if step.get("error") else None)
        return span

    def _agent(self, agent: str, steps: Sequence[_Step]) -> Span:
        """One span for all of its attempts, because each of them named it as the parent."""
        own_id, last = agent_span_id(self._turn.turn_id, agent), steps[-1]
        span = self._span(f"invoke_agent {agent}", own_id, self._id, _start(steps[0]), last["at"])
        span.kind = Span.SPAN_KIND_CLIENT
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": agent,
            "gen_ai.agent.version": last.get("version"),
            "gen_ai.request.model": last.get("model"),
            "gen_ai.usage.input_tokens": sum(s.get("input_tokens", 0) for s in steps) or None,
            "gen_ai.usage.output_tokens": sum(s.get("output_tokens", 0) for s in steps) or None,
            "reach.cached": last.get("cached") or None,
        }
        _describe(span, attributes, error=last["outcome"] if last.get("error") else None)
        if len(attempts := [step for step in steps if step["event"] == "agent_call"]) > 1:
            for step in attempts:
                _mark(span, "attempt", step, ("attempt", "outcome", "endpoint", "duration_ms"))
        return span


def _start(step: _Step) -> float:
    return float(step["at"] - step.get("duration_ms", 0) / 1000)


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)


def _messages(role: str, text: str) -> str:
    return orjson.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}]).decode()


def _mark(span: Span, name: str, step: _Step, fields: Sequence[str]) -> None:
    event = span.events.add(name=name, time_unix_nano=_nanoseconds(step["at"]))
    _describe(event, {f"reach.{field}": step.get(field) for field in fields})


def _describe(thing: Any, attributes: Mapping[str, Any], error: str | None = None) -> None:
    if error:
        thing.status.code = Status.STATUS_CODE_ERROR
        attributes = {**attributes, "error.type": error}
    for key, value in attributes.items():
        if value is None or value == "":
            continue
        cell = thing.attributes.add(key=key).value
        if isinstance(value, str):
            cell.string_value = value
        elif isinstance(value, bool):
            cell.bool_value = value
        elif isinstance(value, int):
            cell.int_value = value
        else:
            cell.double_value = value
