"""Chooses thresholds, and measures each choice on rows that it did not see."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from reach_cli.offline.replay.figures import Counts, Curves, interval
from reach_cli.offline.replay.tally import FEWEST_ROWS, FOLDS

_FEWEST_ROUTED = 10
# One-sided 95% for a sum of rows that each count about a half, for or against.
_CLEAR_GAIN = 0.82

Choice = Callable[[Sequence[Counts]], int]


@dataclass(frozen=True, slots=True)
class Recommendation:
    threshold: float
    precision: float
    recall: float
    f1: float
    coverage: float
    precision_interval: tuple[float, float]
    recall_interval: tuple[float, float]
    rows: int


@dataclass(frozen=True, slots=True)
class AgentThreshold:
    threshold: float
    rows: int
    precision: float
    right: int
    """Right rows gained, or lost, against the global threshold; `wrong` likewise."""
    wrong: int


def most_precise(sweep: Sequence[Counts]) -> int:
    """A precision over a handful of routed rows is luck, and does not count."""
    return max(
        range(len(sweep)),
        key=lambda at: (sweep[at].routed >= _FEWEST_ROUTED, sweep[at].precision),
    )


def _meets(counts: Counts, target: float) -> bool:
    return counts.routed >= _FEWEST_ROUTED and counts.precision >= target


def _lowest_meeting(target: float) -> Choice:
    def choose(sweep: Sequence[Counts]) -> int:
        meeting = (at for at, counts in enumerate(sweep) if _meets(counts, target))
        return next(meeting, most_precise(sweep))

    return choose


def _highest(worth: Callable[[Counts], float], current: int) -> Choice:
    """Among equals the current threshold stays; otherwise the middle one is safest."""

    def choose(sweep: Sequence[Counts]) -> int:
        worths = [worth(counts) for counts in sweep]
        most = max(worths)
        best = [at for at, value in enumerate(worths) if value == most]
        return current if current in best else best[len(best) // 2]

    return choose


def _unseen(curves: Curves, choose: Choice) -> list[tuple[list[Counts], int]]:
    """Each fold's sweep, with the threshold that the other folds choose."""
    return [
        (curves.over(fold), choose(curves.over(*(other for other in FOLDS if other != fold))))
        for fold in FOLDS
    ]


def can_be_split(curves: Curves) -> bool:
    """A few long conversations leave too few folds to check one another."""
    return bool((curves.rows[list(FOLDS)] > 0).sum() > 2)


def recommend(
    curves: Curves, thresholds: Sequence[float], current: int, target: float | None
) -> Recommendation | None:
    """None when no threshold meets the target precision."""
    choose = _highest(lambda c: c.f1, current) if target is None else _lowest_meeting(target)
    sweep = curves.over(*FOLDS)
    chosen = choose(sweep)
    if target is not None and not _meets(sweep[chosen], target):
        return None
    unseen = sum((fold[at] for fold, at in _unseen(curves, choose)), Counts())
    return Recommendation(
        thresholds[chosen],
        unseen.precision,
        unseen.recall,
        unseen.f1,
        unseen.coverage,
        interval(unseen.right, unseen.routed),
        interval(unseen.right, unseen.expecting),
        unseen.rows,
    )


def recommend_for_agent(
    curves: Curves, thresholds: Sequence[float], overall: Recommendation, target: float | None
) -> AgentThreshold | None:
    """None unless the agent's own threshold clearly beats the global one on unseen rows."""
    if curves.rows.sum() < FEWEST_ROWS or not can_be_split(curves):
        return None
    shared = thresholds.index(overall.threshold)

    def worth(counts: Counts) -> float:
        # Routing a row raises the overall F1 when its chance of being right is over half of F1.
        return counts.right - counts.routed * overall.f1 / 2

    choose = _highest(worth, shared) if target is None else _lowest_meeting(target)
    sweep = curves.over(*FOLDS)
    chosen, folds = choose(sweep), _unseen(curves, choose)
    own, base = sum((fold[at] for fold, at in folds), Counts()), sweep[shared]
    if target is None:
        changed = sum(abs(fold[at].routed - fold[shared].routed) for fold, at in folds)
        supported = worth(own) - worth(base) > _CLEAR_GAIN * math.sqrt(changed)
    else:
        # It must show that the global threshold misses the target, or has room to spare.
        low, high = interval(base.right, base.routed)
        supported = _meets(sweep[chosen], target) and not low <= target <= high
    if not supported or sweep[chosen] == base:
        return None
    right = own.right - base.right
    wrong = own.routed - base.routed - right
    return AgentThreshold(thresholds[chosen], own.rows, own.precision, right, wrong)
