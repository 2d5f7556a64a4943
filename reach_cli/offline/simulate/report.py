"""What came of a simulation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import orjson

from reach_cli.core.decision import Via
from reach_cli.core.turn import Status, Turn

if TYPE_CHECKING:
    from reach_cli.offline.platforms.rehearsal import Seen


@dataclass(frozen=True, slots=True)
class Mismatch:
    field: str
    expected: Any
    actual: Any
    place: str

    def __str__(self) -> str:
        expected, actual = (orjson.dumps(each).decode() for each in (self.expected, self.actual))
        return f"{self.field}: expected {expected}, got {actual}"


@dataclass(frozen=True, slots=True)
class Played:
    scenario: str
    session_id: str
    query: str
    agent: str | None
    """Who answered. `matched_agent` is whom the router chose, as `replay` reports it."""
    capability: str | None
    path: Sequence[str]
    matched_agent: str | None
    confidence: float | None
    via: Via | None
    status: Status
    answer: str
    error: str | None
    turn_id: str
    trace_id: str
    mismatches: Sequence[Mismatch]
    seen: "Seen | None"

    @classmethod
    def of(
        cls,
        scenario: str,
        turn: Turn,
        mismatches: Sequence[Mismatch] = (),
        seen: "Seen | None" = None,
    ) -> "Played":
        decision = turn.decision
        return cls(
            scenario,
            turn.message.session_id,
            turn.message.text,
            turn.agent,
            turn.capability,
            turn.path,
            decision.matched_agent if decision else None,
            decision.confidence if decision else None,
            decision.via if decision else None,
            turn.status,
            turn.answer,
            turn.failure.detail if turn.failure else None,
            turn.turn_id,
            turn.trace_id,
            mismatches,
            seen,
        )


@dataclass(frozen=True, slots=True)
class Case:
    """A scenario, or one conversation of a log."""

    name: str
    path: str
    turns: Sequence[Played]
    seconds: float
    judged: bool = True
    """False for a conversation with no label, which neither passes nor fails."""

    @property
    def failed(self) -> bool:
        return any(turn.mismatches for turn in self.turns)


@dataclass(frozen=True, slots=True)
class RankCost:
    cost_rank: int | None
    calls: int
    share: float
    input_tokens: int
    output_tokens: int


@dataclass(frozen=True, slots=True)
class Load:
    users: int
    turns: int
    seconds: float
    statuses: dict[str, int]
    errors: dict[str, int]
    lost: int
    """Turns that were accepted and have no outcome in the store."""
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None
    cost_by_rank: list[RankCost]


@dataclass(frozen=True, slots=True)
class Report:
    cases: Sequence[Case]
    turns: Sequence[Played]
    """In the order of the input."""
    load: Load | None = None

    @property
    def failed(self) -> int:
        return sum(case.failed for case in self.cases)

    @property
    def passed(self) -> int:
        return sum(case.judged and not case.failed for case in self.cases)

    def as_json(self) -> dict[str, Any]:
        counts = {"passed": self.passed, "failed": self.failed, "turns": self.turns}
        return counts | ({"load": self.load} if self.load else {})
