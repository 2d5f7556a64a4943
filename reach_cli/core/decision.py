"""What the router is told and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

DEFAULT_CALLER = "user_proxy"
NO_AGENT = "none"


class Via(StrEnum):
    CAPABILITY = "capability"
    AGENT = "agent"
    RULE = "rule"
    ALIAS = "alias"
    SEMANTIC = "semantic"
    SESSION = "session"
    LLM = "llm"
    FALLBACK = "fallback"


# No slots: every turn stores these, and orjson writes a plain dataclass three times as fast.
@dataclass(frozen=True)
class Candidate:
    agent: str
    capability: str | None
    confidence: float


@dataclass(frozen=True)
class Decision:
    matched_agent: str | None
    matched_capability: str | None
    confidence: float
    via: Via
    candidates: tuple[Candidate, ...] = ()
    also: tuple[Candidate, ...] = ()
    """Agents for the further requests in a message that holds several."""
    reason: str | None = None
    """The rule that hit, or why nothing did."""

    @property
    def routed(self) -> bool:
        """A fallback never counts as routed, even when it names a default agent."""
        return self.matched_agent is not None and self.via is not Via.FALLBACK


@dataclass(frozen=True)
class Conversation:
    """What the earlier turns of a session tell the router."""

    agent: str | None = None
    capability: str | None = None
    asked_question: bool = False
    suggestions: tuple[Candidate, ...] = ()

    def after(self, decision: Decision, *, asked_question: bool = False) -> "Conversation":
        """The state that the next turn sees. Replay and the gateway both step through this."""
        if decision.routed:
            # The user may take up a further request by its number, unless an answer is awaited.
            further = () if asked_question else decision.also
            agent, capability = decision.matched_agent, decision.matched_capability
            return Conversation(agent, capability, asked_question, further)
        suggestions = () if decision.matched_agent else decision.candidates
        return Conversation(self.agent, self.capability, suggestions=suggestions)


@dataclass(slots=True)
class RoutingContext:
    caller: str = DEFAULT_CALLER
    channel: str | None = None
    tenant: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    capability: str | None = None
    """Asked for by name, as is `agent`."""
    agent: str | None = None
    conversation: Conversation = Conversation()
