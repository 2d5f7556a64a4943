"""Plays a log's conversations, many side by side."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.turn import Turn
from reach_cli.offline.logs import LogRow
from reach_cli.offline.replay.outcome import receiver
from reach_cli.offline.simulate.expectations import unforeseen
from reach_cli.offline.simulate.report import Case, Mismatch, Played, Report
from reach_cli.offline.simulate.scenarios import new_session_id
from reach_cli.offline.simulate.simulation import Setup, open_simulation

T = TypeVar("T")
Conversation = list[tuple[int, LogRow]]
"""Its rows, each with its position in the log."""

# Enough to fill the encoder's batches and share commits.
_AT_ONCE = 64


def conversations_in(rows: Iterable[LogRow]) -> list[Conversation]:
    found: dict[object, Conversation] = {}
    for position, row in enumerate(rows):
        found.setdefault(row.session if row.session_id else position, []).append((position, row))
    return list(found.values())


async def side_by_side(items: Iterable[T], work: Callable[[T], Awaitable[None]], most: int) -> None:
    waiting = iter(items)

    async def worker() -> None:
        for item in waiting:
            # A task of its own, so that the time which one skips is not skipped for the next.
            await asyncio.ensure_future(work(item))

    await asyncio.gather(*(worker() for _ in range(most)))


async def play_log(setup: Setup, conversations: Sequence[Conversation]) -> Report:
    run_id = new_session_id()
    cases: dict[int, Case] = {}
    played: dict[int, Played] = {}

    async def play(conversation: Conversation) -> None:
        (start, first), started = conversation[0], time.perf_counter()
        name, last_at = first.session_id or first.place, None
        session_id = first.session_id or f"{run_id}_{start + 1}"
        for position, row in conversation:
            if last_at and row.timestamp:
                advance(max(row.timestamp - last_at, 0))
            last_at = row.timestamp or last_at
            turn = await simulation.say(replace(row.message(), session_id=session_id))
            found = _judge(row, turn, setup.router.registry)
            played[position] = Played.of(name, turn, found, await simulation.seen())
        cases[start] = Case(
            name,
            first.source,
            [played[position] for position, _ in conversation],
            time.perf_counter() - started,
            judged=any(row.expected_agent for _, row in conversation),
        )

    async with open_simulation(setup, rates=False) as simulation:
        # Real agents are spared a flood, and a platform has one screen.
        alone = setup.live or setup.channel
        advance = simulation.clock.advance if alone else simulation.clock.advance_here
        await side_by_side(conversations, play, 1 if alone else _AT_ONCE)
    return Report([cases[at] for at in sorted(cases)], [played[at] for at in sorted(played)])


def _judge(row: LogRow, turn: Turn, registry: Registry) -> list[Mismatch]:
    """A label is about the router's decision, and is judged as `replay` judges it."""
    got = receiver(turn.decision, row.expected_agent, registry) if turn.decision else NO_AGENT
    if row.expected_agent not in (None, got):
        return [Mismatch("agent", row.expected_agent, got, row.place)]
    return unforeseen(turn, row.place)
