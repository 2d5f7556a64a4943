"""The labelled rows most worth reading: the worst mistakes, then the nearest misses."""

from dataclasses import dataclass

from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT, Decision
from reach_cli.offline.replay.outcome import Mistake, Outcome, mistake, receiver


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


@dataclass(slots=True)
class Kept:
    gravity: float
    outcome: Outcome
    rows: int = 1


class Cases:
    """Keeps the `most` gravest; rows with the same text, label and receiver count as one."""

    def __init__(self, registry: Registry, most: int) -> None:
        self._registry = registry
        self._most = most
        self._kept: dict[tuple[str, str, str], Kept] = {}
        self._least_gravity = -1.0

    def add(self, outcome: Outcome) -> None:
        expected, decision = outcome.row.expected_agent, outcome.current.decision
        if expected is None:
            return
        got = receiver(decision, expected, self._registry)
        sureness = confidence_of(decision)
        if got == NO_AGENT:
            gravity = sureness if expected == got else 2 - sureness
        else:
            gravity = 1 - sureness if expected == got else 2 + sureness
        key = (outcome.row.query, expected, got)
        if kept := self._kept.get(key):
            kept.rows += 1
        elif gravity > self._least_gravity:
            self._kept[key] = Kept(gravity, outcome)
            if len(self._kept) > 2 * self._most:
                ranked = sorted(self._kept.items(), key=lambda item: -item[1].gravity)
                self._kept = dict(ranked[: self._most])
                self._least_gravity = ranked[self._most - 1][1].gravity

    def gravest(self) -> list[Kept]:
        return sorted(self._kept.values(), key=lambda kept: -kept.gravity)[: self._most]
