"""What a replay found. `--format json` prints it as it stands here."""

from collections import Counter
from dataclasses import dataclass

from reach_cli.core.decision import NO_AGENT
from reach_cli.offline.replay.cases import Case
from reach_cli.offline.replay.figures import Counts, share
from reach_cli.offline.replay.outcome import Mistake
from reach_cli.offline.replay.recommend import AgentThreshold, Recommendation
from reach_cli.offline.replay.tally import Tally

_CALIBRATION_BINS = 10


@dataclass(frozen=True, slots=True)
class Point:
    """Over the labelled rows. A log with none has only a coverage, over all of its rows."""

    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None
    coverage: float
    routed: int
    right: int

    @classmethod
    def of(cls, threshold: float, counts: Counts, *, labelled: bool = True) -> "Point":
        always = (counts.coverage, counts.routed, counts.right)
        if not labelled:
            return cls(threshold, None, None, None, *always)
        return cls(threshold, counts.precision, counts.recall, counts.f1, *always)


@dataclass(frozen=True, slots=True)
class AgentFigures:
    precision: float | None
    recall: float | None
    support: int
    """Rows that expect it."""
    traffic: int
    """Rows that it got, labelled or not."""


@dataclass(frozen=True, slots=True)
class Confusion:
    expected: str
    got: str
    rows: int


@dataclass(frozen=True, slots=True)
class OutOfScope:
    rows: int
    refused: int


@dataclass(frozen=True, slots=True)
class Conversations:
    follow_ups: int
    """Labelled rows whose session already had an agent."""
    wrongly_stayed: int
    wrongly_moved: int


@dataclass(frozen=True, slots=True)
class Copies:
    rows: int
    without: Point | None
    first: list[dict[str, str]]


@dataclass(frozen=True, slots=True)
class CalibrationBin:
    confidence: float
    right: float
    rows: int


@dataclass(frozen=True, slots=True)
class LlmUse:
    rows: int
    share: float
    asked: bool
    calls: int
    failed: int


@dataclass(frozen=True, slots=True)
class Report:
    rows: int
    labelled: int
    skipped: int
    model: str
    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None
    coverage: float
    capability_recall: float | None
    routed: int
    """Over all rows, labelled or not."""
    recommended: Recommendation | None
    recommended_per_agent: dict[str, AgentThreshold] | None
    notes: list[str]
    agents: dict[str, AgentFigures]
    stages: dict[str, int]
    mistakes: dict[Mistake, int]
    confusions: list[Confusion]
    worst: list[Case]
    out_of_scope: OutOfScope
    conversations: Conversations
    copies: Copies
    llm: LlmUse | None
    calibration: list[CalibrationBin]
    sweep: list[Point]


def agent_figures(
    pairs: Counter[tuple[str | None, str]], agents: list[str]
) -> dict[str, AgentFigures]:
    support, judged, traffic = Counter[str | None](), Counter[str](), Counter[str]()
    for (expected, got), rows in pairs.items():
        support[expected] += rows
        traffic[got] += rows
        judged[got] += rows if expected else 0
    return {
        name: AgentFigures(
            share(pairs[name, name], judged[name]) if judged[name] or support[name] else None,
            share(pairs[name, name], support[name]) if support[name] else None,
            support[name],
            traffic[name],
        )
        for name in agents
    }


def confusions(pairs: Counter[tuple[str | None, str]]) -> list[Confusion]:
    return [
        Confusion(expected, got, rows)
        for (expected, got), rows in pairs.most_common()
        if expected and expected != got
    ]


def out_of_scope(pairs: Counter[tuple[str | None, str]]) -> OutOfScope:
    rows = sum(count for (expected, _), count in pairs.items() if expected == NO_AGENT)
    return OutOfScope(rows, pairs[NO_AGENT, NO_AGENT])


def calibration(tally: Tally) -> list[CalibrationBin]:
    """How often the model's best candidate was right, by its confidence."""
    rows, right, confidence = ([0.0] * _CALIBRATION_BINS for _ in range(3))
    edges = [*tally.thresholds, 1.0]
    for (_, _, reached, was_right), count in tally.guesses.items():
        middle = (edges[reached] + edges[reached + 1]) / 2
        at = min(int(middle * _CALIBRATION_BINS), _CALIBRATION_BINS - 1)
        rows[at] += count
        right[at] += count * was_right
        confidence[at] += count * middle
    return [
        CalibrationBin(sure / count, good / count, int(count))
        for count, good, sure in zip(rows, right, confidence, strict=True)
        if count
    ]
