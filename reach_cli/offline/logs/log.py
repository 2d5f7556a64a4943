"""A query log: its usable rows, and an account of all the others."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from reach_cli.config.registry import Registry
from reach_cli.core.errors import ReachError
from reach_cli.offline.logs.cells import make_row
from reach_cli.offline.logs.columns import find_columns, remarks_on
from reach_cli.offline.logs.files import is_store, log_files, read_file, shown_name
from reach_cli.offline.logs.labels import Labels, UnknownLabel
from reach_cli.offline.logs.row import BadRow, LogRow, Record
from reach_cli.offline.logs.times import day_comes_first, parse_time

_KINDS_KEPT = 100
_PLACES_KEPT = 10
_UNCLEAR_TIME = "it is no date, or can be read two ways; write 2027-01-31 09:30"

DayFirst = Callable[[], bool | None]


@dataclass(slots=True)
class Problem:
    """The rows that have one fault, and where the first few of them are."""

    message: str
    skipped: bool
    rows: int
    places: list[str]


class Log:
    """Streams the rows of files and folders, once. With registries, labels must name their agents.

    A path may be a gateway's store; no path means the first registry's own. `since` leaves out
    the rows from before that time. `encoding` overrides what the text files show.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        registries: Sequence[Registry] = (),
        *,
        since: float | None = None,
        encoding: str | None = None,
    ) -> None:
        self.paths = log_files(paths)
        self._registries = registries
        self._labels = Labels(registries) if registries else None
        self._since = since
        self._encoding = encoding
        self._problems: dict[str, Problem] = {}
        self._layouts: set[tuple[str, ...]] = set()
        self.remarks: list[str] = []
        self.rows_read = 0
        self.skipped = 0
        self.unknown_labels = 0
        """How many of the skipped rows expect an agent that does not exist."""
        self.expected_rows = 0
        """About how many rows the files opened so far hold."""

    @property
    def name(self) -> str:
        names = [shown_name(Path(path.name)) for path in self.paths]
        return ", ".join([*names[:3], "…"] if names[3:] else names) or "the store"

    @property
    def problems(self) -> list[Problem]:
        return list(self._problems.values())

    def __iter__(self) -> Iterator[LogRow]:
        for row in self._rows():
            self.rows_read += 1
            yield row
        if not self.rows_read:
            raise self._no_rows()

    def _rows(self) -> Iterator[LogRow]:
        if not self.paths:
            yield from self._stored(None)
        for path in self.paths:
            if is_store(path):
                yield from self._stored(path)
                continue
            day_first = cache(partial(day_comes_first, self._times_in(path)))
            for source, records in read_file(path, self._encoding, self._remark, self._expect):
                yield from self._usable(source, records, day_first)

    def _times_in(self, path: Path) -> Iterator[str]:
        """A second reading, which a pipe does not allow."""
        if path.is_file():
            for _, records in read_file(path, self._encoding, self._remark, lambda _: None):
                yield from (_time_in(it) for _, it in records if not isinstance(it, BadRow))

    def _stored(self, db: Path | None) -> Iterator[LogRow]:
        from reach_cli.offline.logs.stored import read_store

        if not self._registries:
            raise ReachError("a store can be read only with its project", help="name a log file")
        for row in read_store(self._registries[0], db, self._since):
            try:
                yield self._checked(row)
            except BadRow as fault:
                self._skip(fault, row.place)

    def _usable(
        self, source: str, records: Iterator[Record], day_first: DayFirst
    ) -> Iterator[LogRow]:
        for number, cells in records:
            try:
                if isinstance(cells, BadRow):
                    raise cells
                row = self._row(cells, source, number, day_first)
                if self._since is None or (row.timestamp or 0) >= self._since:
                    yield self._checked(row)
            except BadRow as fault:
                self._skip(fault, f"{source}:{number}")

    def _checked(self, row: LogRow) -> LogRow:
        if self._labels and (problem := self._labels.check(row)):
            self._report(problem, row.place)
        return row

    def _skip(self, fault: BadRow, place: str) -> None:
        self.skipped += 1
        self.unknown_labels += isinstance(fault, UnknownLabel)
        self._report(str(fault), place, skipped=True)

    def _row(
        self, cells: Mapping[str, Any], source: str, number: int, day_first: DayFirst
    ) -> LogRow:
        names = tuple(cells)
        columns = find_columns(names)
        if names not in self._layouts and len(self._layouts) < _KINDS_KEPT:
            self._layouts.add(names)
            for remark in remarks_on(names):
                self._remark(f"{source}: {remark}")
        row = make_row(cells, columns, source, number)
        if "timestamp" in columns and (time := _time_in(cells)):
            try:
                row.timestamp = parse_time(time, day_first)
            except (ValueError, OverflowError):
                if self._since is None:
                    self._report(f"its timestamp is ignored: {_UNCLEAR_TIME}", row.place)
        if self._since is not None and row.timestamp is None:
            raise BadRow("--since needs a timestamp such as 2027-01-31 09:30")
        return row

    def _report(self, message: str, place: str, *, skipped: bool = False) -> None:
        message = message.encode(errors="replace").decode()
        if message not in self._problems and len(self._problems) >= _KINDS_KEPT:
            message = "other faults" if skipped else "other remarks"
        problem = self._problems.setdefault(message, Problem(message, skipped, 0, []))
        problem.rows += 1
        if len(problem.places) < _PLACES_KEPT:
            problem.places.append(place)

    def _remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)

    def _expect(self, rows: int) -> None:
        self.expected_rows += rows

    def _no_rows(self) -> ReachError:
        if not self.skipped:
            period = "" if self._since is None else " in that period"
            return ReachError(f"{self.name} has no rows{period}")
        worst = max(self.problems, key=lambda problem: problem.rows)
        return ReachError(
            f"{self.name} has no usable row; {self.skipped:,} skipped",
            help="\n".join([f"{worst.places[0]}: {worst.message}", *self.remarks]),
        )


def _time_in(cells: Mapping[str, Any]) -> str:
    name = find_columns(tuple(cells)).get("timestamp")
    return "" if name is None or cells[name] is None else str(cells[name]).strip()
