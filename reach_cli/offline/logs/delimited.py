"""CSV and its relatives: reading whichever separator was used, and writing for spreadsheets."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

from reach_cli.core import bounds
from reach_cli.offline.logs.lines import Line, numbered_lines
from reach_cli.offline.logs.row import BadRow, Record
from reach_cli.offline.logs.tables import HEADER_WITHIN, Cells, find_header, under_header

_SEPARATORS = ",\t;|，"
_LINES_IN_A_CELL = 1000
# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r＝＋－＠]")


def csv_writer(stream: TextIO) -> Callable[[Iterable[object]], None]:
    """Writes rows that Excel opens as UTF-8 and as text, and that read back unchanged."""
    stream.write("\ufeff")
    writer = csv.writer(stream)

    def write(cells: Iterable[object]) -> None:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells
        )

    return write


def read_delimited(stream: TextIO, source: str) -> Iterator[Record]:
    csv.field_size_limit(bounds.LOG_ROW_BYTES)
    lines = numbered_lines(stream)
    top = list(islice(lines, HEADER_WITHIN))
    separator = max(_SEPARATORS, key=lambda separator: _fit(top, separator))
    if _fit(top, separator) == (1, 1):
        # With one column, a comma in a line is part of the message.
        separator = "\x1f"
    return under_header(_rows(chain(top, lines), separator), source)


def _fit(top: list[Line], separator: str) -> tuple[int, int]:
    """How many known columns, and how many in all, the header has with this separator."""
    rows = list(_rows(iter(top), separator))
    named, index = find_header(rows)
    header = rows[index][1] if named else ()
    return named, 0 if isinstance(header, BadRow) else len(header)


def _rows(lines: Iterator[Line], separator: str) -> Iterator[Cells]:
    """A quote that is never closed costs its own row, not the rows that it would swallow."""
    again: deque[Line] = deque()
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            if isinstance(line[1], BadRow) or len(taken) > _LINES_IN_A_CELL:
                raise csv.Error
            yield line[1]

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                yield taken[0][0], [_unguarded(cell) for cell in cells]
                taken.clear()
            return
        except csv.Error:
            (number, line), *swallowed = taken
            again.extendleft(reversed(swallowed))
            taken.clear()
            yield number, line if isinstance(line, BadRow) else _loosely(line, separator)


def _loosely(line: str, separator: str) -> list[str] | BadRow:
    """A typed line may go on after a closing quote, as in: "VIP" discount,promo_agent."""
    if line.count('"') % 2:
        return BadRow('it opens a quote that is never closed; write a quote inside text as ""')
    return next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True))


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
