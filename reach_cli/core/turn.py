"""One message and everything that came of it."""

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from reach_cli.core.decision import Decision
from reach_cli.core.errors import ReachError
from reach_cli.core.message import Message
from reach_cli.core.randomness import random_hex
from reach_cli.core.reply import Attachment
from reach_cli.core.secrets import redact
from reach_cli.core.trace_context import TraceContext


def new_id(prefix: str) -> str:
    """Sorted by time, which keeps the store's indexes compact, and not guessable."""
    return f"{prefix}_{time.time_ns() // 1_000_000:011x}{random_hex(9)}"


def new_trace_id() -> str:
    return random_hex(16)


class Status(StrEnum):
    PENDING = "pending"
    COMPLETED = "completed"
    REFUSED = "refused"
    HUMAN = "human"
    FAILED = "failed"
    PARTIAL = "partial"
    EXPIRED = "expired"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Failure:
    """A ReachError as it is stored and sent."""

    status: int
    code: str
    detail: str
    help: str | None = None
    retry_after: float | None = None

    @classmethod
    def of(cls, error: ReachError) -> "Failure":
        cure = error.help and redact(error.help)
        return cls(error.status, error.code, redact(error.message), cure, error.retry_after)


@dataclass
class Turn:
    turn_id: str
    trace_id: str
    message: Message
    created_at: float
    session_key: str
    """The message's own, or for a hop that of the turn which it is part of."""
    seq: int = 0
    """Its place in the session, from 1; 0 for a turn that takes none, such as a hop."""
    background: bool = False
    path: list[str] = field(default_factory=list)
    """The agents that have held the message, in order."""
    status: Status = Status.PENDING
    registry_version: str = ""
    decision: Decision | None = None
    agent: str | None = None
    """Who answered; after a handoff or a backup this is not the decision's agent."""
    capability: str | None = None
    answer: str = ""
    attachments: tuple[Attachment, ...] = ()
    need_followup: bool = False
    action_ids: list[str] = field(default_factory=list)
    merged_into: str | None = None
    """The turn that answered this message together with others of a burst."""
    as_sent: Message | None = None
    """The message before a burst was merged into it."""
    run_id: str | None = None
    """The workflow run that it started, or of which it is the `step`."""
    step: str | None = None
    trace_context: TraceContext | None = None
    failure: Failure | None = None
    finished_at: float | None = None
    events: list[dict[str, Any]] = field(default_factory=list)

    @property
    def has_failed(self) -> bool:
        """It ended without an answer."""
        return self.status in (Status.FAILED, Status.PARTIAL, Status.UNKNOWN, Status.EXPIRED)

    @property
    def may_have_had_effects(self) -> bool:
        """Sending its message again could make something happen twice."""
        calls = (event for event in self.events if event["event"] == "agent_call")
        return bool(self.action_ids or self.run_id) or any(c.get("maybe_sent", True) for c in calls)

    def record(self, event: str, **fields: Any) -> None:
        """Add a step to the trace. A step that took time gives its `duration_ms`."""
        self.events.append({"event": event, "at": time.time(), **fields})

    def result(self) -> dict[str, Any]:
        """The turn as the API reports it."""
        decision = self.decision
        refused = decision is not None and self.status is Status.REFUSED
        return {
            "status": self.status,
            "answer": self.answer,
            "session_id": self.message.session_id,
            "matched_agent": self.agent,
            "matched_capability": self.capability,
            "need_followup": self.need_followup,
            "action_ids": self.action_ids,
            "attachments": self.attachments,
            "suggestions": decision.candidates if decision and refused else (),
            "also": decision.also if decision else (),
            "merged_into": self.merged_into,
            "run_id": self.run_id,
            "error": self.failure,
            "turn_id": self.turn_id,
            "trace_id": self.trace_id,
        }
