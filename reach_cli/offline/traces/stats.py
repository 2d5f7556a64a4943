"""Calls, success, latency and tokens for each agent."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import orjson

from reach_cli.core.results import AgentStats, Stats, ToolStats
from reach_cli.core.store import Store
from reach_cli.offline.traces.reading import OPERATOR, Reader, rows_for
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

    def add_call(self, event: Mapping[str, Any]) -> None:
        self.calls += 1
        self.timeouts += event["outcome"] == "timeout"
        if event["outcome"] == "ok":
            self.latencies.append(event["duration_ms"])


class Tally:
    def __init__(self, by: Grouping = "agent") -> None:
        self._by = by
        self._statuses: Counter[str] = Counter()
        self._groups: defaultdict[tuple[str, str | None], _Group] = defaultdict(_Group)
        self._tools: defaultdict[str, _Group] = defaultdict(_Group)

    def count(self, status: str) -> None:
        self._statuses[status] += 1

    def add(self, events: Sequence[Mapping[str, Any]]) -> None:
        for event in events:
            if event["event"] == "agent_call":
                self._groups[event["agent"], event.get(self._by)].add_call(event)
            elif event["event"] == "tool_call":
                self._tools[event["tool"]].add_call(event)
            elif event["event"] == "agent_reply":
                group = self._groups[event["agent"], event.get(self._by)]
                group.cached += event["cached"]
                group.input_tokens += event["input_tokens"]
                group.output_tokens += event["output_tokens"]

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
    # Small pages, since each is parsed on the event loop of a server that goes on answering.
    async for rows in rows_for(store, wanted, reader, page=250):
        for row in rows:
            turn = orjson.loads(row["data"])
            tally.add(turn["events"])
            # Hops, and decisions with no call, have no place in a session and are no user's turn.
            if row["seq"]:
                tally.count(turn["status"])
    return tally.stats()
