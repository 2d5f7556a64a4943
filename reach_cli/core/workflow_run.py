"""One run of a workflow, and how each of its steps stands."""

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from reach_cli.core.action import iso_time
from reach_cli.core.message import Message
from reach_cli.core.secrets import redact

BLACKBOARD_LIFETIME = 1.5
"""In timeouts of its workflow."""


class RunStatus(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    REJECTED = "rejected"
    FAILED = "failed"
    UNKNOWN = "unknown"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


class StepStatus(StrEnum):
    NOT_STARTED = "not_started"
    RUNNING = "running"
    AWAITING_APPROVAL = "awaiting_approval"
    AWAITING_EVENT = "awaiting_event"
    AWAITING_SETTLEMENT = "awaiting_settlement"
    """Its action is `unknown`. The run goes on once a person has settled that."""
    AWAITING_OTHERS = "awaiting_others"
    """Its agent's action, or its planned run, waits for a person or an event."""
    COMPLETED = "completed"
    SKIPPED = "skipped"
    REJECTED = "rejected"
    FAILED = "failed"
    UNKNOWN = "unknown"
    EXPIRED = "expired"

    @property
    def is_under_way(self) -> bool:
        return self is StepStatus.RUNNING or self.startswith("awaiting")


@dataclass(slots=True)
class StepState:
    status: StepStatus = StepStatus.NOT_STARTED
    attempt: int = 0
    waits_for: str | None = None
    """The id of its turn, action or planned run, or the topic of its event."""
    seen: str | None = None
    """The status that the turn, action or run last had."""
    read: dict[str, int] = field(default_factory=dict)
    """The version of each blackboard key that it read."""
    started_at: float | None = None
    finished_at: float | None = None
    expires_at: float | None = None
    error: str | None = None
    action_ids: list[str] = field(default_factory=list)
    decided_by: str | None = None
    plans: int = 0
    earlier_actions: list[str] = field(default_factory=list)
    """Those from before a retry. To use a tool again that has succeeded there needs approval."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One version of one key on a run's blackboard."""

    key: str
    version: int
    step: str
    attempt: int
    value: Any
    written_at: float


@dataclass(slots=True)
class WorkflowRun:
    run_id: str
    workflow: str
    definition: str
    """The workflow as it was declared when the run began, as JSON."""
    message: Message
    """Whom the run is for. Its steps speak as this caller and user."""
    turn_id: str
    """The turn that gets the run's answer."""
    trace_id: str
    path: list[str]
    """The agents and workflows that the request has been through, this one last."""
    created_at: float
    deadline: float
    keep_until: float
    """When the blackboard goes, and with it the chance of a retry."""
    steps: dict[str, StepState]
    tools: dict[str, str] = field(default_factory=dict)
    """Its steps' tools as they were declared then, as JSON. A retry takes them as they stand."""
    needs_review: bool = False
    """One of its agents asked that a person read the reply first."""
    parent_id: str | None = None
    planner: str | None = None
    """For a planned run: the agent that wrote it, whose permissions it has."""
    status: RunStatus = RunStatus.RUNNING
    due_at: float | None = None
    """When reach next has something to do, unless what a step waits for comes first."""
    needs_a_pass: bool = True
    finished_at: float | None = None
    cancelled_by: str | None = None
    retries: int = 0
    answer: str = ""
    error: str | None = None
    events: list[dict[str, Any]] = field(default_factory=list)
    """Its part of the trace."""
    revision: int = 0

    @property
    def action_ids(self) -> list[str]:
        return list(dict.fromkeys(each for step in self.steps.values() for each in step.action_ids))

    @property
    def is_at_rest(self) -> bool:
        """It has ended, or only waits for people and events."""
        moving = any(step.status is StepStatus.RUNNING for step in self.steps.values())
        return self.status is not RunStatus.RUNNING or not (moving or self.needs_a_pass)

    def ask_for_a_pass(self, now: float) -> None:
        self.needs_a_pass, self.due_at = True, now

    def record(self, event: str, **fields: Any) -> None:
        self.events.append({"event": event, "at": time.time(), "workflow": self.workflow, **fields})

    def end_step(
        self, step: str, status: StepStatus, now: float, error: str | None = None, **fields: Any
    ) -> None:
        state = self.steps[step]
        state.status, state.finished_at, state.expires_at = status, now, None
        state.error = error and redact(error)
        took = round((now - (state.started_at or now)) * 1000, 3)
        fields = {"read": state.read, "by": state.decided_by, "error": state.error, **fields}
        self.record("step", step=step, status=status, duration_ms=took, **fields)

    def view(self) -> dict[str, Any]:
        """The run as the API and the CLI report it."""
        message = self.message
        return {
            "id": self.run_id,
            "workflow": self.workflow,
            "status": self.status,
            "answer": self.answer,
            "error": self.error,
            "steps": [_step_view(*step) for step in self.steps.items()],
            "action_ids": self.action_ids,
            "parent_id": self.parent_id,
            "retries": self.retries,
            "tenant": message.tenant or None,
            "caller": message.caller,
            "user_id": message.user_id or None,
            "session_id": message.session_id,
            "turn_id": self.turn_id,
            "trace_id": self.trace_id,
            "created_at": _time(self.created_at),
            "expires_at": _time(self.deadline),
            "finished_at": _time(self.finished_at),
        }


def _step_view(step: str, state: StepState) -> dict[str, Any]:
    return {
        "id": step,
        "status": state.status,
        "attempt": state.attempt,
        "ref": state.waits_for if state.seen else None,
        "read": state.read,
        "error": state.error,
        "decided_by": state.decided_by,
        "started_at": _time(state.started_at),
        "finished_at": _time(state.finished_at),
    }


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else iso_time(seconds)
