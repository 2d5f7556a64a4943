"""A routing diff, for a terminal or a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from reach_cli.cli.output import one_line, show, show_table
from reach_cli.cli.views.replay import percent
from reach_cli.core.decision import NO_AGENT
from reach_cli.offline.diff.blame import Cause
from reach_cli.offline.diff.compare import Diff, Group, MovedRow

_GROUPS, _AGENTS, _EXAMPLES = 12, 25, 3
_NO_CAUSE = "no one edit: these were close calls"
_AGENT_HEADERS = ("agent", "traffic", "lost", "gained", "precision", "recall")


def show_diff(diff: Diff, base: str) -> None:
    for group in diff.groups[:_GROUPS]:
        show(f"{_who(group.source)} → {_who(group.target)}: {_size(group)}")
        if cause := group.cause:
            where = _where(cause, base)
            show(
                f"  likely cause: {where}, {cause.change} {cause.kind}: {one_line(cause.text, 60)}"
            )
        else:
            show(f"  {_NO_CAUSE}")
        for row in group.examples[:_EXAMPLES]:
            show(f"    {_verdict(group, row):<7}{one_line(row.query, 60)}  ({row.row})")
        show()
    if rest := diff.groups[_GROUPS:]:
        show(f"{_more(rest)} Every group is in --format json.\n")
    if diff.agents:
        show_table(_AGENT_HEADERS[: 6 if diff.labelled else 4], _agent_rows(diff))
    for old, new in diff.renamed.items():
        show(_renamed(old, new))
    show(f"Against {base}: {_headline(diff)}")
    show(_figures(diff))


def as_markdown(diff: Diff, base: str, skipped: int, failures: Sequence[str]) -> str:
    lines = [f"### Routing against {_code(base)}", "", f"**{_headline(diff)}**", "", _figures(diff)]
    for old, new in diff.renamed.items():
        lines += ["", _renamed(_code(old), _code(new))]
    if skipped:
        lines += ["", f"Rows of the log that could not be used: {skipped:,}."]
    if failures:
        lines += ["", "> [!CAUTION]", *(f"> - {_code(failure, 200)}" for failure in failures)]
    if diff.groups:
        moves = (
            (
                f"{_code(_who(group.source))} → {_code(_who(group.target))}",
                _size(group),
                _cause_cell(group.cause, base),
                "<br>".join(_code(row.query) for row in group.examples[:_EXAMPLES]),
            )
            for group in diff.groups[:_GROUPS]
        )
        lines += ["", *_table(("traffic", "rows", "likely cause", "examples"), moves)]
        if rest := diff.groups[_GROUPS:]:
            lines += ["", _more(rest)]
        agents = ((_code(name), *cells) for name, *cells in _agent_rows(diff))
        lines += ["", *_table(_AGENT_HEADERS[: 6 if diff.labelled else 4], agents)]
    return "\n".join(lines)


def _renamed(old: str, new: str) -> str:
    return f"{old} is now called {new}; rename it in your logs' labels and its callers too."


def _who(agent: str) -> str:
    return "(refused)" if agent == NO_AGENT else agent


def _size(group: Group) -> str:
    judged = {"fixed": group.fixed, "broken": group.broken}
    parts = [f"{rows:,} {verdict}" for verdict, rows in judged.items() if rows]
    return ", ".join([f"{group.rows:,} {'row' if group.rows == 1 else 'rows'}", *parts])


def _verdict(group: Group, row: MovedRow) -> str:
    return {group.source: "broken", group.target: "fixed"}.get(row.expected or "", "moved")


def _where(cause: Cause, base: str) -> str:
    return f"{cause.path}:{cause.line}" + (f" in {base}" if cause.change == "removed" else "")


def _more(rest: Sequence[Group]) -> str:
    return f"Not shown: {sum(group.rows for group in rest):,} rows in {len(rest):,} smaller groups."


def _headline(diff: Diff) -> str:
    if not (diff.edits or diff.moved or diff.renamed):
        return "nothing that routing reads has changed, and no row moved."
    judged = f", {diff.fixed:,} fixed and {diff.broken:,} broken" if diff.labelled else ""
    within = diff.changed_capability
    also = f" Rows that changed capability within their agent: {within:,}." if within else ""
    return f"{diff.moved:,} of {diff.rows:,} rows moved{judged}.{also}"


def _change(before: float | None, after: float | None) -> str:
    return percent(after) if before == after else f"{percent(before)} → {percent(after)}"


def _figures(diff: Diff) -> str:
    names = ("precision", "recall", "coverage") if diff.labelled else ("coverage",)
    changes = (f"{n} {_change(getattr(diff.before, n), getattr(diff.after, n))}" for n in names)
    return ", ".join(changes).capitalize() + "."


def _agent_rows(diff: Diff) -> Iterator[Sequence[str]]:
    for name, agent in list(diff.agents.items())[:_AGENTS]:
        was, now = agent.before, agent.after
        cells = [name, f"{was.traffic:,} → {now.traffic:,}", f"{agent.lost:,}", f"{agent.gained:,}"]
        judged = [_change(was.precision, now.precision), _change(was.recall, now.recall)]
        yield cells + judged if diff.labelled else cells


def _cause_cell(cause: Cause | None, base: str) -> str:
    if cause is None:
        return _NO_CAUSE
    return f"{_code(_where(cause, base), 200)}<br>{cause.change} {cause.kind} {_code(cause.text)}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    lines = (headers, ["---"] * len(headers), *rows)
    return ["| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines]


def _code(text: str, width: int = 60) -> str:
    """In a code span no link, image, tag or @mention does anything."""
    # Parsers disagree on whether a backslash before an escaped bar ends the cell.
    text = one_line(text, width).replace("\\|", "\\ |") or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"
