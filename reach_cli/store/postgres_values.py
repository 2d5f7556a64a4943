"""Values on their way to and from Postgres, such that they behave as they do in SQLite."""

import itertools
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from psycopg.pq.abc import PGresult

from reach_cli.core.store import Row

_ANY, _BOOL, _BIGINT, _SMALLINT, _INT, _TEXT, _DOUBLE, _NUMERIC = 0, 16, 20, 21, 23, 25, 701, 1700
_MARK = re.compile(r"'[^']*'|\?")


class Query(NamedTuple):
    form: tuple[str, tuple[int, ...]]
    """The SQL and its parameters' types, which together are prepared once."""
    values: list[bytes | None]


def escaped(text: str) -> str:
    """Postgres takes no NUL. This escape keeps the sort order, and leaves JSON as it is."""
    return text.replace("\1", "\1\2").replace("\0", "\1\1")


def query(sql: str, parameters: Sequence[Any] = ()) -> Query:
    types: list[int] = []
    values: list[bytes | None] = []
    for value in parameters:
        if isinstance(value, str):
            types.append(_TEXT)
            values.append(escaped(value).encode())
        elif value is None:
            types.append(_ANY)
            values.append(None)
        elif isinstance(value, float):
            types.append(_DOUBLE)
            values.append(b"%a" % float(value))
        else:
            types.append(_INT if abs(value) < 2**31 else _BIGINT)
            values.append(b"%d" % value)
    return Query((sql, tuple(types)), values)


def in_dialect(sql: str) -> bytes:
    # A queue is empty whenever Postgres looks, so it would join two by scanning one for each row
    # of the other. Written this way the test is a look-up in the index, as it is in SQLite.
    sql = sql.replace("NOT EXISTS (", "false = EXISTS (")
    sql, numbers = sql.replace("/* FOR UPDATE */", "FOR UPDATE"), itertools.count(1)
    return _MARK.sub(lambda m: f"${next(numbers)}" if m[0] == "?" else m[0], sql).encode()


def _text(value: bytes) -> str:
    text = value.decode()
    return text.replace("\1\1", "\0").replace("\1\2", "\1") if "\1" in text else text


_READERS: dict[int, Callable[[bytes], Any]] = {
    _BOOL: lambda value: int(value == b"t"),
    _SMALLINT: int,
    _INT: int,
    _BIGINT: int,
    _DOUBLE: float,
    _NUMERIC: lambda value: float(value) if b"." in value else int(value),
}


class _Row(tuple[Any, ...]):
    __slots__ = ()
    positions: ClassVar[dict[str, int]]

    def __getitem__(self, column: Any) -> Any:
        return super().__getitem__(self.positions[column] if type(column) is str else column)

    def keys(self) -> list[str]:
        return list(self.positions)


@lru_cache(1024)
def _row_type(names: tuple[bytes | None, ...]) -> type[_Row]:
    positions = {(name or b"").decode(): names.index(name) for name in names}
    return type("Row", (_Row,), {"__slots__": (), "positions": positions})


def rows_of(result: PGresult) -> list[Row]:
    if not result.ntuples:
        return []
    columns, cell = range(result.nfields), result.get_value
    row_type = _row_type(tuple(map(result.fname, columns)))
    readers = [(column, _READERS.get(result.ftype(column), _text)) for column in columns]
    return [
        row_type(
            [None if (v := cell(row, column)) is None else read(v) for column, read in readers]
        )
        for row in range(result.ntuples)
    ]
