"""The labelled rows most worth reading: the worst mistakes, then the nearest misses."""

from dataclasses import dataclass

from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT, Decision
from reach_cli.offline.replay.outcome import Mistake, Outcome, mistake, receiver
from reach_cli.offline.replay.shortlist import Shortlist


@dataclass(frozen=True, slots=True)
class Case:
    query: str
    row: str
    expected: str
    got: str
    mistake: Mistake | None
    confidence: float
    via: str
    best_candidate: str | None


def confidence_of(decision: Decision) -> float:
    """For a refusal, how near the best candidate came."""
    if decision.routed or not decision.candidates:
        return decision.confidence
    return decision.candidates[0].confidence


def case_of(outcome: Outcome, registry: Registry) -> Case:
    row, decision = outcome.row, outcome.current.decision
    got = receiver(decision, row.expected_agent, registry)
    return Case(
        row.query,
        row.place,
        row.expected_agent or "",
        got,
        mistake(row.expected_agent, got, outcome.current.conversation.agent),
        confidence_of(decision),
        decision.via,
        decision.candidates[0].agent if decision.candidates else None,
    )


class Cases:
    """Rows with the same text, label and receiver count as one."""

    def __init__(self, registry: Registry, most: int) -> None:
        self._registry = registry
        self.gravest = Shortlist(most)

    def add(self, outcome: Outcome) -> None:
        expected, decision = outcome.row.expected_agent, outcome.current.decision
        if expected is None:
            return
        got, sureness = receiver(decision, expected, self._registry), confidence_of(decision)
        if got == NO_AGENT:
            gravity = sureness if expected == got else 3 - sureness
        else:
            gravity = 1 - sureness if expected == got else 4 + sureness
        self.gravest.add((outcome.row.query, expected, got), gravity, outcome)
