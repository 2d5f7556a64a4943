"""Makes the tables in Postgres, and brings an older store up to date."""

from reach_cli.core.errors import ReachError
from reach_cli.store import schema
from reach_cli.store.postgres_connection import Connection, Refused
from reach_cli.store.postgres_values import query

_TYPES = {str: 'text COLLATE "C"', int: "bigint", float: "double precision"}
_PROGRESS_COLUMNS = {"status", "finished_at", "due"}
"""They get no statistics. Those would say that nothing is ever unfinished, so that in a backlog
Postgres would scan the backlog for each of its rows."""
_MIGRATION_LOCK = int.from_bytes(b"reach")
_TABLE_EXISTS = "42P07"
_ANSWER_SECONDS = 30


async def migrate(url: str, name: str) -> None:
    connection = await Connection.open(url, {"statement_timeout": "0"})
    try:
        if connection.encoding != "UTF8":
            raise ReachError(
                f"the database {name} has the encoding {connection.encoding}",
                help="make one that holds any text: createdb -E UTF8 -T template0 reach",
            )
        if await _version(connection) == schema.current_version():
            return
        await connection.run([query("SELECT pg_advisory_lock(?)", [_MIGRATION_LOCK])], None)
        version = await _version(connection)
        if version != schema.current_version():
            steps = [*schema.steps_from(version, name), *_definitions(version)]
            await connection.run([query(sql) for sql in steps], None)
    except Refused as error:
        if error.state != _TABLE_EXISTS:
            raise
        raise ReachError(
            f"the database {name} belongs to another program: {error}",
            help="give reach a database of its own; this one was not changed",
        ) from None
    finally:
        connection.close()


async def _version(connection: Connection) -> int:
    exists = "SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = current_schema()"
    if await connection.run([query(exists, ["store_format"])], _ANSWER_SECONDS) == [[]]:
        return 0
    [[row]] = await connection.run([query("SELECT version FROM store_format")], _ANSWER_SECONDS)
    return int(row[0])


def _definitions(version: int) -> list[str]:
    """An empty store adopts no table that is already there: it would be somebody else's."""
    create = "CREATE TABLE IF NOT EXISTS" if version else "CREATE TABLE"
    steps = [f"{create} store_format (version bigint)"]
    for table in schema.all_tables():
        columns = ", ".join(f"{name} {_TYPES[kind]}" for name, kind in table.columns.items())
        steps.append(f"{create} {table.name} ({columns}, PRIMARY KEY ({', '.join(table.key)}))")
        steps += table.index_statements()
        steps += [
            f"ALTER TABLE {table.name} ALTER {name} SET STATISTICS 0"
            for name in table.columns.keys() & _PROGRESS_COLUMNS
        ]
    return [
        *steps,
        "DELETE FROM store_format",
        f"INSERT INTO store_format VALUES ({schema.current_version()})",
    ]
