"""What the API answers, as the SDK gives it."""

from dataclasses import dataclass
from typing import Any

import orjson

from reach_cli.core.action import ActionStatus
from reach_cli.core.decision import Candidate, Via
from reach_cli.core.reply import Attachment
from reach_cli.core.turn import Failure, Status


class Result:
    def json(self) -> str:
        return orjson.dumps(self, option=orjson.OPT_INDENT_2).decode()


@dataclass(frozen=True)
class Routed(Result):
    matched_agent: str | None
    matched_capability: str | None
    confidence: float
    via: Via
    candidates: list[Candidate]
    also: list[Candidate]
    reason: str | None
    latency_ms: float
    trace_id: str


@dataclass(frozen=True)
class Answer(Result):
    status: Status
    answer: str
    session_id: str
    matched_agent: str | None
    matched_capability: str | None
    need_followup: bool
    action_ids: list[str]
    attachments: list[Attachment]
    suggestions: list[Candidate]
    also: list[Candidate]
    merged_into: str | None
    """The later turn of a burst that answers for this one too."""
    run_id: str | None
    """The workflow run that answers."""
    error: Failure | None
    turn_id: str
    trace_id: str


@dataclass(frozen=True)
class Delta(Result):
    """The next piece of a streamed answer."""

    text: str


@dataclass(frozen=True)
class Notice(Result):
    """An agent's waiting notice, which is no part of the answer."""

    text: str


@dataclass(frozen=True)
class TurnSummary(Result):
    turn_id: str
    trace_id: str
    at: float
    duration_ms: float | None
    session_id: str
    seq: int
    """Its place in the session, from 1; 0 for a hop, or a decision with no call."""
    user_id: str
    tenant: str
    caller: str
    channel: str
    query: str
    metadata: dict[str, Any]
    answer: str
    status: Status
    agent: str | None
    capability: str | None
    via: Via | None
    confidence: float | None
    path: list[str]
    registry_version: str
    parent_turn_id: str | None
    """Set on a hop: the turn whose agent called back."""
    error: Failure | None


@dataclass(frozen=True)
class Trace(Result):
    trace_id: str
    turns: list[TurnSummary]
    """Oldest first."""
    events: list[dict[str, Any]]
    """Each has `event`, `turn_id` and `at`, the time at which the step ended."""
    truncated: bool = False
    """The trace has earlier turns than these."""


@dataclass(frozen=True)
class TurnList(Result):
    turns: list[TurnSummary]
    """Newest first."""
    next: str | None
    """Pass it as `before` to go on."""


@dataclass(frozen=True)
class AgentStats(Result):
    agent: str
    version: str | None
    model: str | None
    calls: int
    """Attempts, so a retry counts again and a cached reply not at all."""
    succeeded: int
    timeouts: int
    success_rate: float | None
    cached: int
    p50_ms: float | None
    """Over the calls that succeeded."""
    p95_ms: float | None
    p99_ms: float | None
    input_tokens: int
    output_tokens: int


@dataclass(frozen=True)
class ToolStats(Result):
    tool: str
    calls: int
    succeeded: int
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None


@dataclass(frozen=True)
class Stats(Result):
    turns: int
    statuses: dict[str, int]
    agents: list[AgentStats]
    tools: list[ToolStats]


@dataclass(frozen=True)
class ActionState(Result):
    id: str
    tool: str
    arguments: dict[str, Any]
    status: ActionStatus
    is_question: bool
    result: Any
    error: str | None
    repeat_of: str | None
    """An earlier action that this one seems to repeat."""
    decided_by: str | None
    note: str | None
    attempts: int
    agent: str | None
    tenant: str | None
    caller: str
    user_id: str | None
    session_id: str | None
    source_ref: str
    trace_id: str
    created_at: str
    expires_at: str | None
    finished_at: str | None
    history: list[dict[str, str]]


@dataclass(frozen=True)
class ActionPage(Result):
    actions: list[ActionState]
    """Newest first."""
    next: str | None
    """Pass it as `before` to go on."""


@dataclass(frozen=True)
class Label(Result):
    """What feedback has made of a turn."""

    trace_id: str
    turn_id: str
    expected_agent: str | None
    expected_capability: str | None
    rejected_agent: str | None
