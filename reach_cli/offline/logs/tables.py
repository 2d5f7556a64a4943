"""Rows of cells under a header, whether from CSV or from a sheet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from reach_cli.core.errors import ReachError
from reach_cli.offline.logs.columns import find_columns
from reach_cli.offline.logs.row import NAME_THE_ENCODING, UNDECODED, BadRow, Record

HEADER_WITHIN = 50
Cells = tuple[int, Sequence[Any] | BadRow]

_RULE = re.compile(r"[-=_`\s]*")


class NoHeader(ReachError):
    pass


def _names(cells: Sequence[Any]) -> tuple[str, ...]:
    return tuple("" if cell is None else str(cell).strip() for cell in cells)


def find_header(top: Sequence[Cells]) -> tuple[int, int]:
    """How many columns the likeliest header names, and its index; (0, 0) when there is none."""
    best = (0, 0)
    for index, (_, cells) in enumerate(top):
        columns = {} if isinstance(cells, BadRow) else find_columns(_names(cells))
        # A title may be the one word "Questions"; the header under it names more.
        if "query" in columns and len(columns) > best[0]:
            best = (len(columns), index)
            if len(columns) > 1:
                break
    return best


def _no_header(source: str, top: Iterable[Cells]) -> NoHeader:
    filled = (_names(cells) for _, cells in top if not isinstance(cells, BadRow) and any(cells))
    first = ", ".join(next(filled, ()))[:120]
    if UNDECODED.search(first):
        return NoHeader(f"{source} is not text in a known encoding", help=NAME_THE_ENCODING)
    return NoHeader(
        f'{source} has no "query" column' + (f"; it begins: {first}" if first else ""),
        help='put a header above the rows, and call the column with the messages "query"',
    )


def under_header(rows: Iterator[Cells], source: str) -> Iterator[Record]:
    """Raises NoHeader at once, not on iteration, when the top rows hold no header."""
    top = list(islice(rows, HEADER_WITHIN))
    named, index = find_header(top)
    header = top[index][1] if named else None
    if header is None or isinstance(header, BadRow):
        raise _no_header(source, top)
    names = _names(header)
    for name in find_columns(names).values():
        if names.count(name) > 1:
            raise ReachError(f'{source} has two columns called "{name}"', help="rename one")
    return _records(names, chain(top[index + 1 :], rows))


def _records(names: tuple[str, ...], rows: Iterable[Cells]) -> Iterator[Record]:
    for number, cells in rows:
        if isinstance(cells, BadRow):
            yield number, cells
            continue
        texts = _names(cells)
        # Blank rows, ruled lines, and the header again in files that were joined.
        if texts == names or _RULE.fullmatch("".join(texts)):
            continue
        if any(texts[len(names) :]):
            counts = f"it has {len(cells)} cells and the header {len(names)}"
            yield number, BadRow(f"{counts}; put quotes round text that holds the separator")
        else:
            yield number, dict(zip(names, cells, strict=False))
