"""The database, as the record classes in `store.records` see it."""

from collections.abc import Sequence
from typing import Any, Protocol

Statement = tuple[str, Sequence[Any]]
"""SQL that SQLite and Postgres both accept, with `?` for each parameter."""


class Row(Protocol):
    def __getitem__(self, column: Any, /) -> Any: ...

    def keys(self) -> Any: ...


class Store(Protocol):
    """Both calls raise StoreUnavailable when the database cannot be used."""

    async def transact(self, *statements: Statement) -> list[list[Row]]:
        """Commit all of the statements or none; gives each one's rows.

        A transaction cannot look at a result and go on, so conditions belong in the SQL
        (WHERE, ON CONFLICT, RETURNING). That is what lets many share one commit. A broken
        constraint raises Conflict.
        """

    async def read(self, sql: str, *parameters: Any) -> list[Row]:
        """Run a query without holding up writers or the event loop."""

    async def close(self) -> None: ...
