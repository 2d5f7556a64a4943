"""A replay's report: the details first, and last what to do, where the eye ends."""

from reach_cli.cli.output import one_line, show, show_table
from reach_cli.cli.views.curve import draw_curve
from reach_cli.core.decision import NO_AGENT, Via
from reach_cli.offline.replay.report import Point, Report

_AGENTS, _CONFUSIONS, _WORST, _COPIES = 25, 8, 8, 3


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def threshold_text(value: float) -> str:
    return f"{value:.2f}" if round(value, 2) == value else str(value)


def show_replay(report: Report) -> None:
    _show_sweep(report)
    _show_agents(report)
    if report.confusions:
        rows = [(c.expected, c.got, f"{c.rows:,}") for c in report.confusions[:_CONFUSIONS]]
        show_table(("expected", "got", "rows"), rows, "Commonest confusions")
    _show_worst(report)
    _show_summary(report)
    _show_advice(report)


def _show_sweep(report: Report) -> None:
    marks = {report.threshold: "● current"}
    if chosen := report.recommended:
        same = chosen.threshold == report.threshold
        marks[chosen.threshold] = "● current, recommended" if same else "★ recommended"
    shown = {*(step / 10 for step in range(10)), 0.95, *marks}
    points = [point for point in report.sweep if point.threshold in shown]
    judged = ("precision", "recall", "F1") if report.labelled else ()
    rows = [
        (
            threshold_text(point.threshold),
            *(_judged(point) if judged else ()),
            percent(point.coverage),
            marks.get(point.threshold, ""),
        )
        for point in points
    ]
    show_table(("threshold", *judged, "coverage", ""), rows, "By threshold")
    spots = {p.threshold: (p.recall or 0, p.precision or 0) for p in report.sweep if p.right}
    if len(set(spots.values())) > 1:
        marked = {mark[0]: spots[at] for at, mark in marks.items() if at in spots}
        show("\n".join(["precision", *draw_curve(list(spots.values()), marked), ""]))


def _judged(point: Point) -> tuple[str, str, str]:
    precision = point.precision if point.routed else None
    return percent(precision), percent(point.recall), percent(point.f1)


def _show_agents(report: Report) -> None:
    agents = sorted(report.agents.items(), key=lambda item: -item[1].traffic)
    if report.labelled:
        agents.sort(key=lambda item: 2 if item[1].recall is None else item[1].recall)
    judged = ("precision", "recall", "expected") if report.labelled else ()
    rows = [
        (
            name,
            *(percent(agent.precision), percent(agent.recall), f"{agent.support:,}")[: len(judged)],
            f"{agent.traffic:,}",
            percent(agent.traffic / report.rows),
        )
        for name, agent in agents[:_AGENTS]
    ]
    title = "Agents, lowest recall first" if judged else "Agents, busiest first"
    if len(agents) > _AGENTS:
        title += f" ({_AGENTS} of {len(agents):,})"
    show_table(("agent", *judged, "traffic", "share"), rows, title)


def _show_worst(report: Report) -> None:
    if not report.worst:
        return
    show("Worst errors")
    for case in report.worst[:_WORST]:
        how = f"{case.confidence:.2f}" if case.via in (Via.SEMANTIC, Via.FALLBACK) else case.via
        got = "refused" if case.got == NO_AGENT else f"got {case.got}"
        show(f"  {one_line(case.query, 76)}")
        show(f"    expected {case.expected}, {got} ({how})  {case.row}")
    show()


def _show_summary(report: Report) -> None:
    lines = {
        "Rows": f"{report.rows:,} ({report.labelled:,} labelled, {report.skipped:,} skipped)",
        "Model": report.model,
        "Stages": ", ".join(f"{via} {rows:,}" for via, rows in report.stages.items()),
    }
    if llm := report.llm:
        lines["LLM"] = f"{llm.rows:,} rows ({percent(llm.share)}) " + (
            f"went to it, in {llm.calls:,} new calls" if llm.asked else "would go to it; ask: --llm"
        )
    if (scope := report.out_of_scope).rows:
        refused = percent(scope.refused / scope.rows)
        lines["Out of scope"] = f"{scope.refused:,} of {scope.rows:,} refused ({refused})"
    if (talks := report.conversations).follow_ups:
        lines["Conversations"] = (
            f"of {talks.follow_ups:,} later turns, {talks.wrongly_stayed:,} wrongly stayed"
            f" and {talks.wrongly_moved:,} wrongly moved"
        )
    if report.capability_recall is not None:
        lines["Capabilities"] = f"{percent(report.capability_recall)} reached the expected one"
    (current,) = (point for point in report.sweep if point.threshold == report.threshold)
    lines[f"At {threshold_text(report.threshold)}"] = _figures(current)
    if copies := report.copies.rows:
        without = report.copies.without
        lines["Without copies"] = _figures(without) if without else "no labelled row is left"
    for name, value in lines.items():
        show(f"{name:<15} {value}")
    if copies:
        show(f"\nRows that copy a registry example, and so flatter the figures: {copies:,}")
        for copy in report.copies.first[:_COPIES]:
            show(f"  {copy['row']} = {copy['example']}  {one_line(copy['query'], 40)}")


def _figures(point: Point) -> str:
    coverage = f"coverage {percent(point.coverage)}"
    if point.precision is None:
        return coverage
    return "precision {}, recall {}, F1 {}, ".format(*_judged(point)) + coverage


def _show_advice(report: Report) -> None:
    show()
    if chosen := report.recommended:
        show(f"Recommended threshold: {threshold_text(chosen.threshold)}")
        show(
            f"  precision {percent(chosen.precision)} ({_range(chosen.precision_interval)}),"
            f" recall {percent(chosen.recall)} ({_range(chosen.recall_interval)})"
        )
        show(f"  95% intervals, from {chosen.rows:,} rows, each held out of the choice in turn")
    if own := report.recommended_per_agent:
        rows = [
            (name, threshold_text(one.threshold), one.rows, f"{one.right:+}", f"{one.wrong:+}")
            for name, one in own.items()
        ]
        show()
        show_table(("agent", "threshold", "rows", "right", "wrong"), rows, "Own thresholds")
    elif chosen and own is not None:
        show("No agent has rows that clearly call for a threshold of its own.")
    for text in report.notes:
        show(text)


def _range(interval: tuple[float, float]) -> str:
    return f"{100 * interval[0]:.1f}-{interval[1]:.1%}"
