"""The same rows through two routers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT
from reach_cli.offline.diff.blame import Blame, Cause, Move
from reach_cli.offline.diff.renames import renames_between
from reach_cli.offline.logs import LogRow
from reach_cli.offline.replay.figures import Counts
from reach_cli.offline.replay.outcome import receiver
from reach_cli.offline.replay.replayer import Replayer, batches
from reach_cli.offline.replay.report import AgentFigures, Point, agent_figures
from reach_cli.routing.build import build_router, open_encoder
from reach_cli.routing.encoders.memo import MemoEncoder
from reach_cli.routing.progress import Progress
from reach_cli.routing.router import Router

_GROUPS_EXPLAINED = 50
_ROWS_KEPT = 20
_ROWS_LISTED = 5


@dataclass(frozen=True, slots=True)
class MovedRow:
    query: str
    row: str
    expected: str | None


@dataclass(slots=True)
class Group:
    """The rows that went from one agent to another; NO_AGENT stands for a refusal."""

    source: str
    target: str
    rows: int = 0
    fixed: int = 0
    broken: int = 0
    cause: Cause | None = None
    examples: list[MovedRow] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class AgentChange:
    before: AgentFigures
    after: AgentFigures
    lost: int
    gained: int


@dataclass(frozen=True, slots=True)
class Diff:
    rows: int
    labelled: int
    moved: int
    fixed: int
    broken: int
    changed_capability: int
    """Rows that kept their agent but not their capability."""
    edits: int
    renamed: dict[str, str]
    """Old name to new. Rows and labels of the old one count as the new one's."""
    before: Point
    after: Point
    agents: dict[str, AgentChange]
    """Those that lost or gained a row."""
    groups: list[Group]
    """Those that broke the most first, then the largest."""


def build_both(
    base: Registry, head: Registry, model: str | None = None, progress: Progress | None = None
) -> tuple[Router, Router]:
    """Routers that encode each query once between them, if they use the same encoder."""
    shared = None
    if _encoder_settings(base, model) == _encoder_settings(head, model):
        encoder = open_encoder(head, model, progress)
        shared = MemoEncoder(encoder) if encoder else None
    return (
        build_router(base, model=model, encoder=shared, progress=progress),
        build_router(head, model=model, encoder=shared, progress=progress),
    )


def _encoder_settings(registry: Registry, model: str | None) -> tuple[object, ...]:
    semantic = registry.settings.routing.semantic
    return (model or semantic.embedding_model, semantic.api_base)


def compare(base: Router, head: Router, rows: Iterable[LogRow]) -> Diff:
    """Each side follows its own conversations, at its own threshold."""
    old, new = Replayer(base), Replayer(head)
    routes: Counter[tuple[str | None, str, str]] = Counter()
    kept: dict[tuple[str, str, bool], dict[str, Move]] = {}
    changed_capability = 0
    renamed = renames_between(base.registry, head.registry)
    formerly = {new_name: old_name for old_name, new_name in renamed.items()}

    def label(row: LogRow) -> str | None:
        return row.expected_agent and renamed.get(row.expected_agent, row.expected_agent)

    for batch in batches(rows):
        for row, before, after in zip(batch, old.step(batch), new.step(batch), strict=True):
            was, now = before.current.decision, after.current.decision
            expected = label(row)
            source = receiver(was, expected and formerly.get(expected, expected), base.registry)
            source = renamed.get(source, source)
            target = receiver(now, expected, head.registry)
            routes[expected, source, target] += 1
            if source == target:
                changed_capability += was.matched_capability != now.matched_capability
            elif (
                len(moves := kept.setdefault((source, target, expected == source), {})) < _ROWS_KEPT
            ):
                moves.setdefault(row.query, (before, after))

    groups, blame = _groups(routes), Blame(base, head, renamed)
    for group in groups[:_GROUPS_EXPLAINED]:
        key = (group.source, group.target)
        sample = [m for broke in (True, False) for m in kept.get((*key, broke), {}).values()]
        group.cause = blame.cause(*key, sample)
        listed = (before.row for before, _ in sample[:_ROWS_LISTED])
        group.examples = [MovedRow(row.query, row.place, label(row)) for row in listed]
    pairs = [_side(routes, 0), _side(routes, 1)]
    return Diff(
        rows=routes.total(),
        labelled=sum(count for key, count in routes.items() if key[0]),
        moved=sum(group.rows for group in groups),
        fixed=sum(group.fixed for group in groups),
        broken=sum(group.broken for group in groups),
        changed_capability=changed_capability,
        edits=len(blame.edits),
        renamed=renamed,
        before=_point(base.threshold, pairs[0]),
        after=_point(head.threshold, pairs[1]),
        agents=_agent_changes(groups, *pairs),
        groups=groups,
    )


Pairs = Counter[tuple[str | None, str]]


def _side(routes: Counter[tuple[str | None, str, str]], side: int) -> Pairs:
    pairs: Pairs = Counter()
    for (expected, *receivers), count in routes.items():
        pairs[expected, receivers[side]] += count
    return pairs


def _point(threshold: float, pairs: Pairs) -> Point:
    labelled = any(expected for expected, _ in pairs)
    counts = Counts()
    for (expected, got), rows in pairs.items():
        if expected or not labelled:
            routed = rows * (got != NO_AGENT)
            counts += Counts(
                rows, rows * (expected != NO_AGENT), routed, routed * (got == expected)
            )
    return Point.of(threshold, counts, labelled=labelled)


def _groups(routes: Counter[tuple[str | None, str, str]]) -> list[Group]:
    groups: dict[tuple[str, str], Group] = {}
    for (expected, source, target), rows in routes.items():
        if source != target:
            group = groups.setdefault((source, target), Group(source, target))
            group.rows += rows
            group.fixed += rows * (expected == target)
            group.broken += rows * (expected == source)
    return sorted(groups.values(), key=lambda group: (-group.broken, -group.rows))


def _agent_changes(groups: list[Group], before: Pairs, after: Pairs) -> dict[str, AgentChange]:
    lost, gained = Counter[str](), Counter[str]()
    for group in groups:
        lost[group.source] += group.rows
        gained[group.target] += group.rows
    names = [name for name, _ in (lost + gained).most_common() if name != NO_AGENT]
    was, now = agent_figures(before, names), agent_figures(after, names)
    return {name: AgentChange(was[name], now[name], lost[name], gained[name]) for name in names}
