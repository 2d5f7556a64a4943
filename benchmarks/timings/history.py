"""Grows a store to a week of traffic, by copying what a real server wrote into it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from reach_cli.store.schema import all_tables

_DAYS = 6.5
_COPIED = ("turns", "sessions", "feedback", "deliveries", "actions", "runs", "cases", "case_lines")


def _renamed(column: str) -> str:
    return f"substr({column}, 1, 2) || :tag || {column}"


def _copied(table: str, column: str, kind: type) -> str:
    if kind is str and (column in ("id", "fingerprint") or column.endswith(("_id", "_key"))):
        return f"IIF({column} <> '', {_renamed(column)}, {column})"
    if column.endswith("_at") and (table, column) != ("sessions", "expires_at"):
        return f"{column} - :age"
    if (table, column) == ("turns", "data"):
        turn_id, trace_id = _renamed("turn_id"), _renamed("trace_id")
        return f"replace(replace(data, turn_id, {turn_id}), trace_id, {trace_id})"
    return column


def multiply(path: Path, turns: int) -> None:
    """Each copy has ids of its own and an earlier time, the oldest first."""
    with closing(sqlite3.connect(path)) as store:
        store.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -400000"
        )
        copies = turns // store.execute("SELECT COUNT(*) FROM turns").fetchone()[0]
        for table in (table for table in all_tables() if table.name in _COPIED):
            store.execute(f"CREATE TEMP TABLE seed AS SELECT * FROM {table.name}")
            values = ", ".join(_copied(table.name, *column) for column in table.columns.items())
            store.executemany(
                f"INSERT INTO {table.name} ({', '.join(table.columns)}) SELECT {values} FROM seed",
                (
                    {"tag": f"0{copy:04x}", "age": (1 - copy / copies) * _DAYS * 86400}
                    for copy in range(copies)
                ),
            )
            store.execute("DROP TABLE seed")
        store.commit()
        store.execute("PRAGMA journal_mode = WAL")
