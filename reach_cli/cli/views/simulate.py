"""A simulation's report, for people."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from reach_cli.cli.output import one_line, show, show_table
from reach_cli.cli.views.trace import duration, short_id
from reach_cli.core.logs import logger
from reach_cli.offline.simulate.report import Case, Load, Played, Report

if TYPE_CHECKING:
    from reach_cli.offline.platforms.rehearsal import Seen

_MOST_LISTED = 50
_MOST_FAILURES = 20


@contextmanager
def only_faults_logged() -> Iterator[None]:
    """What the gateway warns of is scripted here, and stands in the trace."""
    handler = logging.StreamHandler()
    handler.setLevel(logging.ERROR)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def show_report(report: Report, *, verbose: bool, trace_options: str) -> None:
    if report.load and not verbose:
        _show_load(report.load)
        return
    few, failures = len(report.cases) <= _MOST_LISTED, 0
    for case in report.cases:
        failures += case.failed
        if verbose or few or (case.failed and failures <= _MOST_FAILURES):
            _show_case(case, verbose or not case.judged, trace_options)
    if not (verbose or few) and failures > _MOST_FAILURES:
        show(f"... and {failures - _MOST_FAILURES:,} more failures; --verbose shows all")
    if report.load:
        _show_load(report.load)
        return
    unjudged = len(report.cases) - report.passed - report.failed
    counts = f"{report.passed:,} passed, {report.failed:,} failed"
    counts += f", {unjudged:,} unlabelled" if unjudged else ""
    # Beside the verdicts, a turn that was scripted to fail would read as a failure of the run.
    statuses = Counter(turn.status.value for turn in report.turns)
    show(f"\n{counts}" + (f" ({_turns(statuses)})" if unjudged else ""))
    if report.turns and not report.failed:
        show(f"To see the last turn's steps: reach trace --last{trace_options}")


def outcome(turn: Played) -> str:
    how = f", via {turn.via} {turn.confidence:.2f}" if turn.via and turn.matched_agent else ""
    return f"{' -> '.join(turn.path) or turn.agent or 'no agent'}, {turn.status}{how}"


def show_seen(seen: "Seen", indent: str = "") -> None:
    for message in seen.messages:
        first, *rest = message.splitlines() or [""]
        show("\n".join([f"{indent}┌ {first}", *(f"{indent}│ {line}" for line in rest)]))
    for remark in seen.notes:
        show(f"{indent}({one_line(remark, 300)})")


def _show_case(case: Case, every_turn: bool, trace_options: str) -> None:
    verdict = "FAIL" if case.failed else "ok" if case.judged else "-"
    show(f"{verdict:<5}{one_line(case.name)}")
    for turn in case.turns:
        if every_turn or turn.mismatches:
            show(f'     "{one_line(turn.query)}" -> {outcome(turn)}')
            if turn.seen:
                show_seen(turn.seen, indent="       ")
            elif said := turn.answer or turn.error:
                show(f"       {one_line(said, 160)}")
        for mismatch in turn.mismatches:
            show(f"       {mismatch.place}: {one_line(str(mismatch), 400)}")
        if turn.mismatches:
            show(f"       reach trace {short_id(turn.trace_id)}{trace_options}")


def _turns(statuses: dict[str, int]) -> str:
    total = sum(statuses.values())
    each = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    return f"{total:,} {'turn' if total == 1 else 'turns'}: {each}"


def _show_load(load: Load) -> None:
    show(f"{load.users:,} at once, {_turns(load.statuses)}; {load.lost:,} lost")
    rate = load.turns / max(load.seconds, 0.001)
    show(f"{duration(load.seconds * 1000)} in all, {rate:,.0f} turns a second")
    waits = {"p50": load.p50_ms, "p95": load.p95_ms, "p99": load.p99_ms}
    show("latency " + ", ".join(f"{name} {duration(ms)}" for name, ms in waits.items()))
    for error, count in load.errors.items():
        show(f"{count:,} x {one_line(error, 200)}")
    if load.cost_by_rank:
        show_table(
            ("cost rank", "calls", "share", "tokens in", "tokens out"),
            (
                (
                    "none" if each.cost_rank is None else each.cost_rank,
                    f"{each.calls:,}",
                    f"{each.share:.0%}",
                    f"{each.input_tokens:,}",
                    f"{each.output_tokens:,}",
                )
                for each in load.cost_by_rank
            ),
        )
