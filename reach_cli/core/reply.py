"""What an agent is sent and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from reach_cli.core.message import File
from reach_cli.core.trace_context import TraceContext

TextSink = Callable[[str], None]
"""Takes each piece of a streamed answer as it comes."""


@dataclass
class AgentRequest:
    message: str
    session_id: str
    user_id: str | None
    caller: str
    capability: str | None
    trace_id: str
    turn_id: str
    hop_count: int = 0
    tenant: str | None = None
    history: list[dict[str, str]] = field(default_factory=list)
    summary: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    unfilled_slots: list[str] = field(default_factory=list)
    profile: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    files: tuple[File, ...] = ()
    handoff_reason: str | None = None
    state: dict[str, Any] = field(default_factory=dict)
    """The `state` of this agent's last reply in the session."""
    token: str = ""
    """Lets the agent call reach back, during this turn only."""
    _trace_context: TraceContext | None = None
    """Sent as headers; the underscore keeps it out of the JSON body."""


@dataclass(frozen=True, slots=True)
class Attachment:
    type: Literal["text_card", "link_card", "image"]
    title: str = ""
    text: str = ""
    url: str = ""
    image_url: str = ""


@dataclass(frozen=True, slots=True)
class Handoff:
    capability: str
    reason: str = ""


@dataclass(frozen=True, slots=True)
class ActionRequest:
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(slots=True)
class Reply:
    reply_text: str = ""
    attachments: tuple[Attachment, ...] = ()
    need_followup: bool = False
    facts: dict[str, Any] = field(default_factory=dict)
    """Merged into the session's facts; null removes one."""
    unfilled_slots: tuple[str, ...] = ()
    profile: dict[str, Any] = field(default_factory=dict)
    handoff: Handoff | None = None
    actions: tuple[ActionRequest, ...] = ()
    needs_review: bool = False
    plan: dict[str, Any] | None = None
    """A planner's workflow."""
    state: dict[str, Any] = field(default_factory=dict)
    """Kept for this agent's next turn in the session, such as an A2A task's id."""
    usage: Usage | None = None
