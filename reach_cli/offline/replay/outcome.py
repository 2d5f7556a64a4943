"""What became of one row, and whether that was right."""

from dataclasses import dataclass
from enum import StrEnum

from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT, Conversation, Decision
from reach_cli.offline.logs import LogRow


@dataclass(slots=True)
class Span:
    """A row's decision at the thresholds numbered from `start` up to `stop`."""

    start: int
    stop: int
    decision: Decision
    conversation: Conversation
    """As it stood before the row."""


@dataclass(slots=True)
class Outcome:
    row: LogRow
    spans: tuple[Span, ...]
    """Past the last one the row is refused."""
    current: Span
    """The one for the threshold in force."""


class Mistake(StrEnum):
    WRONG_AGENT = "wrong agent"
    STAYED = "wrongly stayed"
    MOVED = "wrongly moved"
    LET_IN = "should be refused"
    REFUSED = "wrongly refused"


def receiver(decision: Decision, expected: str | None, registry: Registry) -> str:
    """Who got the row, or NO_AGENT. Any member of the chosen pool counts as having got it."""
    if not decision.routed or decision.matched_agent is None:
        return NO_AGENT
    pool = registry.owners.get(decision.matched_capability or "", ())
    if expected and len(pool) > 1 and any(agent.name == expected for agent in pool):
        return expected
    return decision.matched_agent


def mistake(expected: str | None, got: str, session_agent: str | None) -> Mistake | None:
    if expected is None or expected == got:
        return None
    if got == NO_AGENT:
        return Mistake.REFUSED
    if got == session_agent:
        return Mistake.STAYED
    if expected == session_agent:
        return Mistake.MOVED
    return Mistake.LET_IN if expected == NO_AGENT else Mistake.WRONG_AGENT
