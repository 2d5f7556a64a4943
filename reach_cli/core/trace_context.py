"""W3C trace context: what a caller sent, and what an agent is sent in turn."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

_TRACEPARENT = re.compile(
    r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(?:$|-)"
)
_TRACE_ID = re.compile(r"(?!0{32})[0-9a-f]{32}")
_TRACESTATE = re.compile(r"[ -~]{1,512}")


@dataclass(frozen=True, slots=True)
class TraceContext:
    trace_id: str
    parent_id: str
    """The caller's span; empty when the caller named none."""
    sampled: bool
    state: str = ""

    @classmethod
    def received(cls, headers: Mapping[str, str]) -> "TraceContext | None":
        """From headers by lower-case name. One that is ill-formed counts as absent."""
        if "traceparent" not in headers or not (
            match := _TRACEPARENT.match(headers["traceparent"])
        ):
            return None
        state = _TRACESTATE.fullmatch(headers.get("tracestate", ""))
        return cls(match[1], match[2], bool(int(match[3], 16) & 1), state[0] if state else "")

    @classmethod
    def starting(cls, trace_id: str, sample: float) -> "TraceContext":
        """The id alone decides the sampling, so every replica and hop decides alike."""
        digest = _digest(trace_id, 16)
        sampled = int(digest[:8], 16) < sample * 2**32
        return cls(trace_id if _TRACE_ID.fullmatch(trace_id) else digest, "", sampled)


def context_for(headers: Mapping[str, str], outer: TraceContext | None) -> TraceContext | None:
    """For a new turn; `outer` is that of the turn which it is a hop of."""
    return TraceContext.received(headers) or (outer and replace(outer, parent_id=""))


def onward_headers(
    context: TraceContext | None, trace_id: str, turn_id: str, agent: str, sample: float | None
) -> dict[str, str]:
    """For a call to an agent. With no spans of its own (no `sample`), reach stays out of sight."""
    if sample is not None:
        context = context or TraceContext.starting(trace_id, sample)
        context = replace(context, parent_id=agent_span_id(turn_id, agent))
    if context is None or not context.parent_id:
        return {}
    headers = {"traceparent": f"00-{context.trace_id}-{context.parent_id}-{context.sampled:02x}"}
    return headers | {"tracestate": context.state} if context.state else headers


def span_id(turn_id: str, part: str = "") -> str:
    """Known before the span is, because spans are built only once their turn has ended."""
    return _digest(f"{turn_id} {part}", 8)


def agent_span_id(turn_id: str, agent: str) -> str:
    return span_id(turn_id, f"agent {agent}")


def _digest(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()
