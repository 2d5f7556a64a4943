"""Tries lessons on rows that they do not come from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from cachetools import LRUCache

from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.errors import ReachError
from reach_cli.core.text import bare
from reach_cli.lint.load import load_files
from reach_cli.offline.learn.lessons import (
    Lesson,
    as_example,
    edits_for,
    fold_for,
    lessons_from,
)
from reach_cli.offline.logs import LogRow
from reach_cli.offline.replay.figures import Counts
from reach_cli.offline.replay.outcome import Outcome, receiver
from reach_cli.offline.replay.replayer import Replayer
from reach_cli.offline.replay.tally import FOLDS
from reach_cli.routing.build import build_router, open_encoder
from reach_cli.routing.encoders.memo import MemoEncoder
from reach_cli.routing.progress import Progress, silent

_MOST_ROWS = 100_000
_ENOUGH_HELD_OUT = 2000
_SESSIONS_KEPT, _TURNS_KEPT = 20_000, 10


@dataclass(frozen=True, slots=True)
class Standing:
    errors: int
    """Rows that got the wrong agent or capability, or were wrongly refused or let in."""
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, slots=True)
class Added:
    examples: int
    exclusions: int


@dataclass(frozen=True, slots=True)
class Trial:
    held_out: int
    before: Standing
    after: Standing
    worse: bool
    added: dict[str, Added]
    """By agent; under NO_AGENT are the texts for `out_of_scope`."""
    left_out: dict[str, int]


class _Score:
    def __init__(self) -> None:
        self.counts, self._errors = Counts(), 0

    def add(self, outcome: Outcome, registry: Registry) -> None:
        row, decision = outcome.row, outcome.current.decision
        got = receiver(decision, row.expected_agent, registry)
        if row.expected_agent is None:
            self._errors += got == row.rejected_agent
            return
        routed, right = got != NO_AGENT, got == row.expected_agent
        self.counts += Counts(1, row.expected_agent != NO_AGENT, routed, routed and right)
        capability = row.expected_capability or decision.matched_capability
        self._errors += not right or capability != decision.matched_capability

    def standing(self) -> Standing:
        return Standing(self._errors, self.counts.precision, self.counts.recall, self.counts.f1)


def try_learning(
    registry: Registry,
    rows: Iterable[LogRow],
    *,
    limit: int,
    holdout: Iterable[LogRow] | None = None,
    model: str | None = None,
    progress: Progress = silent,
) -> tuple[Trial, dict[str, str]]:
    """The trial, and the edited files. Without `holdout` each fifth of the rows takes its turn."""
    if registry.settings.routing.strategy == "rules_only":
        raise ReachError("`strategy: rules_only` reads no examples", help="use rule_first")
    opened = open_encoder(registry, model, progress)
    encoder = MemoEncoder(opened) if opened else None
    router = build_router(registry, model=model, encoder=encoder, progress=progress)
    judged = iter(_judged(rows))
    outcomes = list(Replayer(router).run(islice(judged, _MOST_ROWS)))
    if not outcomes:
        raise ReachError("no row has a label", help="add an expected_agent, or use: reach review")
    lessons, left_out = lessons_from(outcomes, registry)
    left_out[f"come after the first {_MOST_ROWS:,}"] = sum(map(_is_judged, judged))

    rounds: list[tuple[list[Outcome], list[Lesson]]] = []
    if holdout is None:
        for fold in FOLDS:
            if sum(len(tests) for tests, _ in rounds) < _ENOUGH_HELD_OUT:
                tests = [outcome for outcome in outcomes if fold_for(outcome.row) == fold]
                others = [lesson for lesson in lessons if lesson.fold != fold]
                rounds.append((tests, _unlike(others, tests)))
    else:
        tests = list(Replayer(router).run(_judged(holdout)))
        if not tests:
            raise ReachError("no row of --holdout has a label", help="add an expected_agent column")
        unseen = _unlike(lessons, tests)
        left_out["are in the held-out log"] = len(lessons) - len(unseen)
        rounds, lessons = [(tests, unseen)], unseen

    before, after, held_out = _Score(), _Score(), 0
    for number, (tests, taught) in enumerate(rounds):
        progress("Trying the examples", number, len(rounds))
        results = tests
        if tests and taught:
            edited = _edited(registry, edits_for(registry, taught[:limit]))
            tried = build_router(edited, model=model, encoder=encoder, cache=False)
            results = list(Replayer(tried).run(outcome.row for outcome in tests))
        for was, now in zip(tests, results, strict=True):
            before.add(was, registry)
            after.add(now, registry)
            held_out += _is_judged(was.row)

    left_out["are past --limit, and teach the least"] = max(len(lessons) - limit, 0)
    edits = edits_for(registry, lessons[:limit])
    _edited(registry, edits)
    old, new = before.standing(), after.standing()
    worse = new.errors > old.errors or new.f1 < old.f1
    return Trial(held_out, old, new, worse, _added(lessons[:limit]), dict(+left_out)), edits


def _is_judged(row: LogRow) -> bool:
    return bool(row.expected_agent or row.rejected_agent)


def _judged(rows: Iterable[LogRow]) -> Iterable[LogRow]:
    """The rows with a verdict, each after the last few turns of its conversation."""
    earlier: LRUCache[int, list[LogRow]] = LRUCache(_SESSIONS_KEPT)
    for row in rows:
        waiting = earlier.pop(hash(row.session), [])
        if _is_judged(row):
            yield from (*waiting, row)
        elif row.session_id:
            earlier[hash(row.session)] = [*waiting[-_TURNS_KEPT:], row]


def _unlike(lessons: Sequence[Lesson], tests: Sequence[Outcome]) -> list[Lesson]:
    held = {bare(as_example(outcome.row.query)) for outcome in tests}
    return [lesson for lesson in lessons if bare(lesson.text) not in held]


def _edited(registry: Registry, edits: dict[str, str]) -> Registry:
    """Raises if the edited files would not load."""
    return load_files(registry.root, {**registry.files, **edits})


def _added(lessons: Sequence[Lesson]) -> dict[str, Added]:
    counts = Counter((lesson.agent, lesson.excluded) for lesson in lessons)
    return {name: Added(counts[name, False], counts[name, True]) for name, _ in sorted(counts)}
