"""One use of a tool that changes something."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any


class ActionStatus(StrEnum):
    AWAITING_APPROVAL = "awaiting_approval"
    PENDING = "pending"
    SUCCESS = "success"
    FAILED = "failed"
    REJECTED = "rejected"
    EXPIRED = "expired"
    UNKNOWN = "unknown"

    @property
    def is_under_way(self) -> bool:
        return self in (ActionStatus.AWAITING_APPROVAL, ActionStatus.PENDING)

    @property
    def is_open(self) -> bool:
        """It may yet turn out to have happened, so nobody may start the same thing again."""
        return self.is_under_way or self is ActionStatus.UNKNOWN


@dataclass(slots=True)
class Progress:
    """How far the sending has come."""

    attempts: int = 0
    failures: int = 0
    """Of the step in hand: telling the approval system, or sending."""
    lookups: int = 0
    may_retry: bool = True
    lands_by: float = 0
    """When an attempt in doubt has either arrived or never will."""
    sender_may_wake: bool = False
    """An attempt was claimed by a process that fell silent but is not known to be dead."""


@dataclass(slots=True)
class Action:
    id: str
    """Also its idempotency key."""
    tool: str
    status: ActionStatus
    arguments: dict[str, Any]
    definition: str
    """The tool as it was declared when the action was asked for, as JSON."""
    fingerprint: str | None
    """The same for every request by one user for one thing."""
    source_ref: str
    trace_id: str
    agent: str | None
    tenant: str
    caller: str
    user_id: str
    session_id: str
    created_at: float
    expires_at: float
    due_at: float | None = None
    """When reach next has something to do about it."""
    finished_at: float | None = None
    repeat_of: str | None = None
    """An earlier action that this one seems to repeat."""
    decided_by: str | None = None
    note: str | None = None
    """What the person who decided or settled it wrote."""
    result: Any = None
    error: str | None = None
    owner: str | None = None
    """The process that has claimed an attempt and not yet stored its outcome."""
    is_question: bool = False
    """A workflow's approval step: a yes is all there is to it, and nothing is sent."""
    pretend: bool = False
    """Asked for in a demo or a simulation, so it never reaches a real tool."""
    in_doubt: bool = False
    forgotten: bool = False
    progress: Progress = field(default_factory=Progress)
    history: list[dict[str, Any]] = field(default_factory=list)
    """Steps and their times. It holds nothing about the user, so `forget` leaves it."""
    revision: int = 0

    @property
    def is_unsent(self) -> bool:
        """It is under way, and no attempt can have had an effect or is being made."""
        return self.status.is_under_way and self.owner is None and not self.in_doubt

    def has_been(self, step: str) -> bool:
        return any(entry["step"] == step for entry in self.history)

    def record(self, step: str, now: float, **fields: Any) -> None:
        self.history.append({"step": step, "at": iso_time(now), **fields})

    def end(self, status: ActionStatus, now: float, error: str | None = None, **by: str) -> None:
        self.status, self.finished_at, self.error = status, now, error
        self.owner = self.due_at = None
        self.in_doubt = status is ActionStatus.UNKNOWN
        self.record(status.value, now, **by)
        if self.forgotten and not status.is_open:
            self.arguments, self.user_id, self.session_id = {}, "", ""
            self.fingerprint = self.result = self.error = self.note = None

    def view(self) -> dict[str, Any]:
        """The action as the API and the CLI report it."""
        return {
            "id": self.id,
            "tool": self.tool,
            "arguments": self.arguments,
            "status": self.status,
            "is_question": self.is_question,
            "result": self.result,
            "error": self.error,
            "repeat_of": self.repeat_of,
            "decided_by": self.decided_by,
            "note": self.note,
            "attempts": self.progress.attempts,
            "agent": self.agent,
            "tenant": self.tenant or None,
            "caller": self.caller,
            "user_id": self.user_id or None,
            "session_id": self.session_id or None,
            "source_ref": self.source_ref,
            "trace_id": self.trace_id,
            "created_at": iso_time(self.created_at),
            "expires_at": iso_time(self.expires_at) if self.status.is_under_way else None,
            "finished_at": self.finished_at and iso_time(self.finished_at),
            "history": self.history,
        }


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
