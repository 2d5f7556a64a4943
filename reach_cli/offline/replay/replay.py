"""A whole replay: from a log to its report."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reach_cli.core import bounds
from reach_cli.core.decision import Via
from reach_cli.offline.logs import Log
from reach_cli.offline.replay import recommend, report
from reach_cli.offline.replay.cases import Cases, case_of
from reach_cli.offline.replay.figures import Counts, Curves, share
from reach_cli.offline.replay.notes import Note
from reach_cli.offline.replay.outcome import Mistake, Outcome
from reach_cli.offline.replay.replayer import Replayer
from reach_cli.offline.replay.report import Point, Report
from reach_cli.offline.replay.shortlist import Kept
from reach_cli.offline.replay.tally import COPIES, FEWEST_ROWS, FOLDS, UNLABELLED, Tally
from reach_cli.routing.router import Router

if TYPE_CHECKING:
    from reach_cli.offline.replay.adviser import Adviser

THRESHOLDS = [step / 100 for step in range(101)]
WORST = 20
_CONFUSIONS = 200

Sink = Callable[[Outcome], None]


@dataclass(frozen=True, slots=True)
class Replay:
    report: Report
    counts: Counts
    """Of the labelled rows, at the threshold in force."""
    tally: Tally
    cases: list[Kept]
    notes: list[tuple[str, str]]
    """In English and in Chinese."""


def replay_log(
    router: Router,
    log: Log,
    *,
    threshold: float | None = None,
    target_precision: float | None = None,
    per_agent: bool = False,
    adviser: "Adviser | None" = None,
    cases_kept: int = WORST,
    sinks: Sequence[Sink] = (),
) -> Replay:
    """Each sink is given every row's outcome, in the log's order."""
    registry = router.registry
    replayer = Replayer(router, threshold, THRESHOLDS, adviser)
    thresholds, at = replayer.thresholds, replayer.current
    tally, cases, unsure = Tally(registry, thresholds), Cases(registry, cases_kept), 0
    sinks = (tally.add, cases.add, *sinks)
    for outcome in replayer.run(log):
        decision = outcome.current.decision
        unsure += decision.via is Via.LLM or router.is_unsure(decision)
        for sink in sinks:
            sink(outcome)

    curves, pairs, gravest = tally.curves(), tally.confusion(at), cases.gravest.best()
    labelled, everything = curves.over(*FOLDS, COPIES), curves.over(*FOLDS, COPIES, UNLABELLED)
    has_labels, fresh = labelled[at].rows > 0, curves.over(*FOLDS)[at]
    sweep = [
        Point.of(value, counts, labelled=has_labels)
        for value, counts in zip(thresholds, labelled if has_labels else everything, strict=True)
    ]
    recommended, notes = _recommendation(replayer, tally, curves, target_precision)
    notes += _cautions(replayer, adviser)
    worst = (case_of(kept.outcome, registry) for kept in gravest[:WORST])
    copies = labelled[at].rows - fresh.rows
    found = Report(
        rows=everything[at].rows,
        labelled=labelled[at].rows,
        skipped=log.skipped,
        model=router.model,
        threshold=thresholds[at],
        precision=sweep[at].precision,
        recall=sweep[at].recall,
        f1=sweep[at].f1,
        coverage=sweep[at].coverage,
        capability_recall=(
            share(tally.capabilities[True], tally.capabilities.total())
            if tally.capabilities
            else None
        ),
        routed=everything[at].routed,
        recommended=recommended,
        recommended_per_agent=(
            _per_agent(tally, recommended, target_precision) if per_agent else None
        ),
        notes=[english for english, _ in notes],
        agents=report.agent_figures(pairs, sorted(registry.agents)),
        stages={via: tally.stages[via] for via in Via if tally.stages[via]},
        mistakes=dict(tally.mistakes.most_common()),
        confusions=report.confusions(pairs)[:_CONFUSIONS],
        worst=[case for case in worst if case.mistake],
        out_of_scope=report.out_of_scope(pairs),
        conversations=report.Conversations(
            tally.follow_ups, tally.mistakes[Mistake.STAYED], tally.mistakes[Mistake.MOVED]
        ),
        copies=report.Copies(
            copies, Point.of(thresholds[at], fresh) if copies and fresh.rows else None, tally.copies
        ),
        llm=_llm_use(router, adviser, unsure, everything[at].rows),
        calibration=report.calibration(tally),
        sweep=sweep,
    )
    return Replay(found, labelled[at], tally, gravest, notes)


def _recommendation(
    replayer: Replayer, tally: Tally, curves: Curves, target: float | None
) -> tuple[recommend.Recommendation | None, list[tuple[str, str]]]:
    sweep = curves.over(*FOLDS)
    if replayer.router.semantic is None:
        return None, [Note.RULES_ONLY.filled()]
    if not curves.over(*FOLDS, COPIES)[0].rows:
        return None, [Note.NO_LABELS.filled()]
    if len(tally.some_texts) < FEWEST_ROWS:
        return None, [Note.TOO_SMALL.filled(FEWEST_ROWS, len(tally.some_texts))]
    if not recommend.can_be_split(curves):
        return None, [Note.FEW_CONVERSATIONS.filled()]
    if not sweep[0].expecting:
        return None, [Note.ALL_OUT_OF_SCOPE.filled()]
    chosen = recommend.recommend(curves, replayer.thresholds, replayer.current, target)
    if chosen is None:
        best = recommend.most_precise(sweep)
        most = (sweep[best].precision, replayer.thresholds[best])
        return None, [Note.OUT_OF_REACH.filled(target, *most)]
    notes = []
    if target is not None and chosen.precision_interval[0] < target:
        notes.append(Note.MAY_FALL_SHORT.filled(target, chosen.precision_interval[0]))
    if sweep[0].expecting == sweep[0].rows:
        notes.append(Note.NONE_OUT_OF_SCOPE.filled())
    return chosen, notes


def _per_agent(
    tally: Tally, overall: recommend.Recommendation | None, target: float | None
) -> dict[str, recommend.AgentThreshold]:
    if overall is None:
        return {}
    return {
        agent: own
        for agent, curves in tally.guess_curves().items()
        if (own := recommend.recommend_for_agent(curves, tally.thresholds, overall, target))
    }


def _cautions(replayer: Replayer, adviser: "Adviser | None") -> Iterator[tuple[str, str]]:
    router = replayer.router
    chosen_for = router.registry.settings.routing.semantic.threshold_model
    if router.semantic and chosen_for and chosen_for != router.model:
        yield Note.MODEL_CHANGED.filled(chosen_for, router.model)
    if replayer.forgot_sessions:
        yield Note.FORGOT_SESSIONS.filled(bounds.LOG_OPEN_SESSIONS)
    if adviser and adviser.model.failed:
        yield Note.LLM_FAILED.filled(adviser.model.failed, adviser.model.first_failure)


def _llm_use(
    router: Router, adviser: "Adviser | None", unsure: int, rows: int
) -> report.LlmUse | None:
    if router.registry.settings.routing.llm is None:
        return None
    calls, failed = (adviser.model.calls, adviser.model.failed) if adviser else (0, 0)
    return report.LlmUse(unsure, share(unsure, rows), adviser is not None, calls, failed)
