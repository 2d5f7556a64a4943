"""Calls, success, latency and tokens for each agent."""

import asyncio
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import orjson

from reach_cli.core.results import AgentStats, Stats, ToolStats
from reach_cli.core.store import Store
from reach_cli.offline.traces.reading import OPERATOR, Reader, rows_for
from reach_cli.store.call_figures import AGENT_REPLY, TOOL_CALL, Figures, figures_of
from reach_cli.store.turn_search import TurnFilter

Grouping = Literal["agent", "version", "model"]


def percentiles(values: Sequence[float]) -> tuple[float | None, float | None, float | None]:
    """The 50th, 95th and 99th, by nearest rank."""
    ordered = sorted(values)

    def at(share: float) -> float | None:
        return round(ordered[math.ceil(share * len(ordered)) - 1], 2) if ordered else None

    return at(0.5), at(0.95), at(0.99)


@dataclass(slots=True)
class _Group:
    calls: int = 0
    timeouts: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    latencies: "array[float]" = field(default_factory=lambda: array("d"))


class Tally:
    def __init__(self, by: Grouping = "agent") -> None:
        self._by = by
        self._statuses: Counter[str] = Counter()
        self._groups: defaultdict[tuple[str, str | None], _Group] = defaultdict(_Group)
        self._tools: defaultdict[str, _Group] = defaultdict(_Group)

    def count(self, statuses: Iterable[str]) -> None:
        self._statuses.update(statuses)

    def add(self, events: Sequence[Mapping[str, Any]]) -> None:
        self.add_figures(figures_of(events))

    def add_figures(self, figures: Iterable[Figures]) -> None:
        label = {"agent": 1, "version": 2, "model": 3}[self._by]
        for each in figures:
            kind, name = each[0], each[1]
            group = self._tools[name] if kind == TOOL_CALL else self._groups[name, each[label]]
            if kind == AGENT_REPLY:
                cached, input_tokens, output_tokens = each[4:]
                group.cached += cached
                group.input_tokens += input_tokens
                group.output_tokens += output_tokens
            else:
                outcome, milliseconds = each[4:]
                group.calls += 1
                group.timeouts += outcome == "timeout"
                if outcome == "ok":
                    group.latencies.append(milliseconds)

    def stats(self) -> Stats:
        keys = sorted(self._groups, key=lambda key: (key[0], key[1] or ""))
        agents = [self._figures(*key) for key in keys]
        tools = [
            ToolStats(name, group.calls, len(group.latencies), *percentiles(group.latencies))
            for name, group in sorted(self._tools.items())
        ]
        return Stats(self._statuses.total(), dict(self._statuses.most_common()), agents, tools)

    def _figures(self, agent: str, label: str | None) -> AgentStats:
        group = self._groups[agent, label]
        succeeded = len(group.latencies)
        return AgentStats(
            agent,
            label if self._by == "version" else None,
            label if self._by == "model" else None,
            group.calls,
            succeeded,
            group.timeouts,
            round(succeeded / group.calls, 4) if group.calls else None,
            group.cached,
            *percentiles(group.latencies),
            group.input_tokens,
            group.output_tokens,
        )


async def gather_stats(
    store: Store, wanted: TurnFilter, by: Grouping, reader: Reader = OPERATOR
) -> Stats:
    tally = Tally(by)
    # Small pages, since each is counted on the event loop of a server that goes on answering.
    async for rows in rows_for(store, wanted, reader, page=1000, columns="status, calls"):
        # Hops, and decisions with no call, have no place in a session and are no user's turn.
        tally.count(row["status"] for row in rows if row["seq"])
        tally.add_figures(each for row in rows for each in orjson.loads(row["calls"] or "[]"))
    return await asyncio.to_thread(tally.stats)
