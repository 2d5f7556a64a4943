"""Copies a SQLite store into an empty Postgres one, in one transaction."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import psycopg

from reach_cli.core.errors import Conflict, ReachError
from reach_cli.core.secrets import redact
from reach_cli.store.postgres_values import escaped
from reach_cli.store.schema import all_tables
from reach_cli.store.table import Table

_OF_PROCESSES = ("guard", "leases", "duties", "registry_replicas")
_MADE_ON_FIRST_USE = "signing_keys"


def copy_store(source: Path, url: str) -> dict[str, int]:
    """Both must have the current format. Gives each table's rows."""
    tables = [table for table in all_tables() if table.name not in _OF_PROCESSES]
    try:
        with (
            closing(sqlite3.connect(source, isolation_level=None)) as old,
            psycopg.connect(url, client_encoding="UTF8") as new,
        ):
            old.execute("BEGIN")
            new.execute(f"LOCK leases, {', '.join(table.name for table in tables)}")
            _refuse_unless_unused(new, tables)
            new.execute(f"DELETE FROM {_MADE_ON_FIRST_USE}")
            counts = {table.name: _copy_table(old, new, table) for table in tables}
            new.execute(f"ANALYZE {', '.join(counts)}")
            return counts
    except (psycopg.Error, sqlite3.Error) as error:
        reason = redact(str(error).partition("\n")[0])
        raise ReachError(
            f"nothing was copied: {reason}", help="mend that and run it again"
        ) from None


def _refuse_unless_unused(new: psycopg.Connection, tables: list[Table]) -> None:
    if new.execute("SELECT 1 FROM leases WHERE expires_at > %s", [time.time()]).fetchone():
        raise Conflict("a server is running on the Postgres store", help="stop it first")
    for name in (table.name for table in tables if table.name != _MADE_ON_FIRST_USE):
        if new.execute(f"SELECT 1 FROM {name} LIMIT 1").fetchone():
            raise Conflict(
                f"the Postgres store is not empty (it has {name}), so nothing was copied",
                help="point `state.url` at a new database",
            )


def _copy_table(old: sqlite3.Connection, new: psycopg.Connection, table: Table) -> int:
    columns, cursor = ", ".join(table.columns), new.cursor()
    with cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
        for row in old.execute(f"SELECT {columns} FROM {table.name}"):
            copy.write_row([escaped(cell) if isinstance(cell, str) else cell for cell in row])
    return cursor.rowcount
