"""A table, declared once for both databases, with the rules that age and erase its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from reach_cli.core.store import Statement


@dataclass(frozen=True)
class Index:
    columns: tuple[str, ...]
    where: str | None = None
    unique: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    columns: Mapping[str, type]
    """Each is str, int or float. JSON is kept as str, and a flag as 0 or 1."""
    key: tuple[str, ...]
    indexes: tuple[Index, ...] = ()
    expired: str | None = None
    """Which rows to delete. `:now` is the time, `:traces` that of the oldest trace kept."""
    forget: Mapping[str, str] = field(default_factory=dict)
    """What `reach forget` calls each statement, and its SQL, which returns a row per thing.

    `:person` is a condition on the columns `user_id` and `tenant`. The rows of a SELECT are
    shown to the operator as things left to settle.
    """

    def index_statements(self) -> list[str]:
        return [
            f"CREATE {'UNIQUE ' * index.unique}INDEX IF NOT EXISTS {self.name}_{number}"
            f" ON {self.name} ({', '.join(index.columns)})"
            + (f" WHERE {index.where}" if index.where else "")
            for number, index in enumerate(self.indexes, 1)
        ]


GUARD = Table("guard", {"holds": int}, ("holds",))
"""Always empty; see `require`."""


def require(condition: str, *parameters: Any) -> Statement:
    """Undoes its transaction, which then raises Conflict, unless the condition holds.

    It locks nothing, so on Postgres another transaction may pass it too: see `require_row`.
    """
    return (
        f"INSERT INTO guard SELECT 0 FROM (SELECT 1 UNION ALL SELECT 2) AS twice"
        f" WHERE NOT ({condition})",
        parameters,
    )


def require_row(rows: str, *parameters: Any) -> Statement:
    """The same unless there is such a row ("TABLE WHERE ..."), which stays so until the commit."""
    # The Postgres store uncomments the lock; SQLite's one writer needs none.
    return require(f"EXISTS (SELECT 1 FROM {rows} /* FOR UPDATE */)", *parameters)
