"""Turns a trace into labelled rows of a query log."""

import csv
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from reach_cli.config.registry import Registry
from reach_cli.core.decoding import Decoded, decode
from reach_cli.core.errors import ReachError
from reach_cli.core.files import write_whole
from reach_cli.core.results import Trace, TurnSummary
from reach_cli.offline.logs.columns import find_columns
from reach_cli.offline.logs.delimited import csv_writer
from reach_cli.offline.logs.labels import Labels, UnknownLabel
from reach_cli.offline.logs.row import LogRow
from reach_cli.offline.traces.sources import Source

_EARLIER_TURNS = 20
_COLUMNS = "query expected_agent expected_capability session_id caller channel tenant metadata"
_USE_JSONL = "name a .jsonl file; replay reads several logs at once"

Case = list[dict[str, Any]]


def turn_meant(trace: Trace, named: str) -> TurnSummary:
    """The turn that the id names, or else the trace's last that a user began."""
    by_id = [turn for turn in trace.turns if turn.turn_id.startswith(named)]
    begun = [turn for turn in trace.turns if turn.parent_turn_id is None]
    return (by_id or begun or trace.turns)[-1]


async def case_of(source: Source, turn: TurnSummary, expected: str, registry: Registry) -> Case:
    """The turn's row, after unlabelled ones for the turns before it in its session."""
    label = replace(_row(turn), expected_agent=expected)
    try:
        Labels([registry]).check(label)
    except UnknownLabel as error:
        problem, _, cure = str(error).partition("; ")
        raise ReachError(problem, help=cure) from None
    earlier = []
    if turn.seq > 1:
        scope = ("session_id", "user_id", "tenant", "caller", "channel")
        session = {name: getattr(turn, name) for name in scope}
        found = await source.traces(until=turn.at, limit=min(turn.seq, _EARLIER_TURNS), **session)
        earlier = [each for each in reversed(found.turns) if 0 < each.seq < turn.seq]
    session_id = f"case-{turn.turn_id}" if earlier else ""
    rows = [*(_row(each, session_id) for each in earlier), replace(label, session_id=session_id)]
    return [row.cells() for row in rows]


def _row(turn: TurnSummary, session_id: str = "") -> LogRow:
    return LogRow(
        turn.query,
        session_id=session_id,
        caller=turn.caller,
        channel=turn.channel,
        tenant=turn.tenant,
        metadata=turn.metadata,
    )


def append_case(path: Path, case: Case) -> bool:
    """Add to the log in its own form. False, and nothing written, if it has the rows already."""
    suffix = path.suffix.lower()
    if suffix not in (".jsonl", ".ndjson", ".csv"):
        raise ReachError(f"rows cannot be added to {path}", help=_USE_JSONL)
    saved = path.read_bytes() if path.exists() else b""
    blank = Decoded("", "utf_8_sig" if suffix == ".csv" else "utf_8")
    log = decode(saved, str(path)) if saved.strip() else blank
    text = log.text.replace("\r\n", "\n").replace("\r", "\n")
    if suffix == ".csv":
        added = _as_csv(case, text, path)
    else:
        added = "".join(f"{orjson.dumps(row).decode()}\n" for row in case)
    if f"\n{added}" in f"\n{text}\n":
        return False
    added = added if text.endswith("\n") or not text else f"\n{added}"
    added = added.replace("\n", "\r\n") if "\r\n" in log.text else added
    try:
        write_whole(path, (log.text + added).encode(log.encoding))
    except UnicodeEncodeError:
        raise ReachError(
            f"the encoding of {path} cannot hold this message", help="save it as UTF-8"
        ) from None
    return True


def _as_csv(case: Case, text: str, path: Path) -> str:
    header = next(csv.reader([text.partition("\n")[0]])) if text else _COLUMNS.split()
    names = tuple(name.strip() for name in header)
    columns = find_columns(names)
    needed = {column for row in case for column in row} - {"expected_capability"}
    if lacking := [column for column in _COLUMNS.split() if column in needed - columns.keys()]:
        raise ReachError(
            f"the first line of {path} has no comma-separated column for: {', '.join(lacking)}",
            help=f"add to its header, or {_USE_JSONL}",
        )
    stream = io.StringIO()
    write = csv_writer(stream)
    if not text:
        write(names)
    for row in case:
        cells = {columns.get(column): cell for column, cell in row.items()}
        write(_cell(cells.get(name, "")) for name in names)
    return stream.getvalue().removeprefix("\ufeff").replace("\r\n", "\n")


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()
