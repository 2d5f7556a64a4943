"""Finds stored turns, newest first, a page at a time."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

from reach_cli.core.store import Row, Store

_EQUAL = ("session_id", "user_id", "tenant", "caller", "channel", "agent", "status", "via")
_RANGES = {
    "min_confidence": "confidence >= ?",
    "max_confidence": "confidence <= ?",
    "since": "created_at >= ?",
    "until": "created_at <= ?",
}
_TRACE = "trace_id, data"


@dataclass(frozen=True, slots=True)
class TurnFilter:
    since: float | None = None
    """In seconds since the epoch, as is `until`."""
    until: float | None = None
    session_id: str | None = None
    user_id: str | None = None
    tenant: str | None = None
    caller: str | None = None
    channel: str | None = None
    agent: str | None = None
    status: str | None = None
    via: str | None = None
    min_confidence: float | None = None
    max_confidence: float | None = None


async def matching(
    store: Store,
    wanted: TurnFilter,
    *,
    callers: Sequence[str] = (),
    before: tuple[float, str] | None = None,
    page: int = 500,
    columns: str = _TRACE,
) -> AsyncIterator[Sequence[Row]]:
    """`before` is the `created_at` and `turn_id` of the last row seen."""
    tests = {**{name: f"{name} = ?" for name in _EQUAL}, **_RANGES}
    given = {sql: v for name, sql in tests.items() if (v := getattr(wanted, name)) is not None}
    conditions, values = ["1 = 1", *given], list(given.values())
    if callers:
        conditions.append(f"caller IN ({', '.join('?' * len(callers))})")
        values += callers
    while True:
        earlier = ["(created_at, turn_id) < (?, ?)"] if before else []
        parameters = [*values, *(before or ())]
        rows = await _newest(store, [*conditions, *earlier], parameters, page, columns)
        yield rows
        if len(rows) < page:
            return
        before = (rows[-1]["created_at"], rows[-1]["turn_id"])


async def starting_with(store: Store, column: str, prefix: str, limit: int) -> Sequence[Row]:
    # Ids are printable ASCII. A range uses the index, which LIKE would not.
    return await _newest(
        store, [f"{column} >= ?", f"{column} < ?"], [prefix, f"{prefix}\x7f"], limit
    )


async def of_trace(store: Store, trace_id: str, limit: int) -> Sequence[Row]:
    return await _newest(store, ["trace_id = ?"], [trace_id], limit)


async def _newest(
    store: Store, conditions: list[str], values: list[Any], limit: int, columns: str = _TRACE
) -> list[Row]:
    return await store.read(
        f"SELECT caller, tenant, seq, {columns}, turn_id, created_at FROM turns"
        f" WHERE {' AND '.join(conditions)}"
        f" ORDER BY created_at DESC, turn_id DESC LIMIT {limit:d}",
        *values,
    )
