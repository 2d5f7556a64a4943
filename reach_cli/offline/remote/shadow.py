"""A running server's traffic as a log. It is read from the store, so no turn waits for it."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from reach_cli.config.registry import Registry
from reach_cli.offline.logs.row import LogRow
from reach_cli.offline.logs.stored import read_store
from reach_cli.wiring import open_store

_POLL_SECONDS = 2.0
_LONGEST_TURN_SECONDS = 120


def live_rows(
    registry: Registry,
    db: Path | None,
    start: float,
    end: float,
    stop: threading.Event,
    counted: Callable[[int], None],
) -> Iterator[LogRow]:
    """The turns from `start` on, in order, until `end` comes or `stop` is set."""
    rows, is_last = 0, False
    while not is_last:
        counted(rows)
        is_last = stop.wait(min(_POLL_SECONDS, end - time.time())) or time.time() >= end
        until = time.time() if is_last else max(start, asyncio.run(_settled_until(registry, db)))
        for row in read_store(registry, db, start):
            if row.timestamp and row.timestamp >= until:
                break
            rows += 1
            yield row
        start = until


async def _settled_until(registry: Registry, db: Path | None) -> float:
    """The time before which every turn has been stored and has finished."""
    stored = time.time() - _POLL_SECONDS
    async with open_store(registry.root, registry.settings, db) as store:
        [row] = await store.read(
            "SELECT MIN(created_at) FROM turns WHERE finished_at IS NULL AND created_at > ?",
            stored - _LONGEST_TURN_SECONDS,
        )
    return min(stored, float(row[0] or stored))
