"""Deletes what has aged out, and what belongs to one person."""

import re
from dataclasses import dataclass

from reach_cli.core.store import Store
from reach_cli.store.schema import all_tables
from reach_cli.store.table import Table

_FOUND = 20_000
_BATCH = 100
_TIMES = re.compile(r":(now|traces)\b")


async def expire(store: Store, now: float, keep_traces: float) -> None:
    times = {"now": now, "traces": now - keep_traces}
    for table in all_tables():
        if table.expired is not None:
            parameters = [times[name] for name in _TIMES.findall(table.expired)]
            await _delete(store, table, _TIMES.sub("?", table.expired), parameters)


async def _delete(store: Store, table: Table, condition: str, parameters: list[float]) -> None:
    """The search, which may be long, holds nobody up. Turns go on between the small deletions."""
    search = f"SELECT {', '.join(table.key)} FROM {table.name} WHERE {condition} LIMIT {_FOUND}"
    by_key = " AND ".join(f"{column} = ?" for column in table.key)
    # The condition stands again because a row may have been used since it was found.
    delete = f"DELETE FROM {table.name} WHERE {by_key} AND ({condition})"
    while True:
        rows = await store.read(search, *parameters)
        for start in range(0, len(rows), _BATCH):
            keys = ([row[column] for column in table.key] for row in rows[start : start + _BATCH])
            await store.transact(*((delete, [*key, *parameters]) for key in keys))
        if len(rows) < _FOUND:
            return


@dataclass(frozen=True)
class Forgotten:
    erased: dict[str, int]
    to_settle: dict[str, list[str]]


async def forget(store: Store, user_id: str, tenant: str | None = None) -> Forgotten:
    person = (user_id,) if tenant is None else (user_id, tenant)
    condition = "(user_id = ?)" if tenant is None else "(user_id = ? AND tenant = ?)"
    # Other tables may find the person's rows through their turns and sessions.
    tables = sorted(all_tables(), key=lambda table: table.name in ("sessions", "turns"))
    steps = [step for table in tables for step in table.forget.items()]
    results = await store.transact(
        *((sql.replace(":person", condition), person * sql.count(":person")) for _, sql in steps)
    )
    forgotten = Forgotten({}, {})
    for (name, sql), rows in zip(steps, results, strict=True):
        if sql.lstrip().upper().startswith("SELECT"):
            forgotten.to_settle[name] = [row[0] for row in rows]
        else:
            forgotten.erased[name] = len(rows)
    return forgotten
