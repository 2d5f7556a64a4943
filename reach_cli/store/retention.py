"""Deletes what has aged out, and what belongs to one person."""

import re
from dataclasses import dataclass

from reach_cli.core.store import Store
from reach_cli.store.schema import all_tables

_BATCH = 500
_TIMES = re.compile(r":(now|traces)\b")


async def expire(store: Store, now: float, keep_traces: float) -> None:
    """In small transactions, so that turns go on meanwhile."""
    times = {"now": now, "traces": now - keep_traces}
    for table in all_tables():
        if table.expired is None:
            continue
        key, condition = ", ".join(table.key), _TIMES.sub("?", table.expired)
        # The condition stands twice because Postgres rechecks only the outer one after a wait.
        sql = (
            f"DELETE FROM {table.name} WHERE ({condition}) AND ({key}) IN"
            f" (SELECT {key} FROM {table.name} WHERE {condition} LIMIT {_BATCH}) RETURNING 1"
        )
        parameters = [times[name] for name in _TIMES.findall(table.expired)] * 2
        while len((await store.transact((sql, parameters)))[0]) == _BATCH:
            pass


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
