"""JSON Lines, and JSON documents that hold a list of rows."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

import orjson

from reach_cli.core import bounds
from reach_cli.core.errors import ReachError
from reach_cli.core.place import Place
from reach_cli.offline.logs.columns import find_columns
from reach_cli.offline.logs.lines import numbered_lines
from reach_cli.offline.logs.row import BadRow, Record

# With the comment lines and code fences that come with pasted JSON.
_BETWEEN_ROWS = re.compile(r"(?:[\s,\[\]\ufeff]+|(?:#|//).*\n|```\w*)*+")
# Python's own writer emits NaN, which pandas uses for an empty cell.
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_NOT_AN_OBJECT = 'it should be an object, such as {"query": "…"}'


def read_json_lines(stream: TextIO) -> Iterator[Record]:
    for number, line in numbered_lines(stream):
        if isinstance(line, BadRow):
            yield number, line
        elif not line.isspace():
            yield number, _parse_line(line)


def _parse_line(line: str) -> dict[str, Any] | BadRow:
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        try:
            value = _LENIENT.decode(line.strip().removesuffix(","))
        except (ValueError, RecursionError):
            return BadRow(f"it is not JSON: {error.msg} at column {error.pos + 1}")
    return value if isinstance(value, dict) else BadRow(_NOT_AN_OBJECT)


def read_json(stream: TextIO, source: str) -> Iterator[Record]:
    """A list of rows, rows one after another, or an object with the list under one key."""
    for line, value in _values(stream, source):
        if not isinstance(value, dict):
            yield line, BadRow(_NOT_AN_OBJECT)
            continue
        lists = [item for item in value.values() if item and isinstance(item, list)]
        if len(lists) != 1 or "query" in find_columns(tuple(value)):
            yield line, value
            continue
        for number, row in enumerate(lists[0], 1):
            yield number, row if isinstance(row, dict) else BadRow(_NOT_AN_OBJECT)


def _values(stream: TextIO, source: str) -> Iterator[tuple[int, Any]]:
    """Each value with its line, read through a window so that the list may be of any length."""
    window, start, line = "", 0, 1
    while True:
        begin = _BETWEEN_ROWS.match(window, start).end()  # type: ignore[union-attr]
        line += window.count("\n", start, begin)
        try:
            value, start = _LENIENT.raw_decode(window, begin)
        except json.JSONDecodeError as error:
            rest = window[begin:]
            more = stream.read(max(len(rest), bounds.MIB))
            if not rest and not more:
                return
            if not more or len(rest) > bounds.LOG_JSON_VALUE_BYTES:
                line += window.count("\n", begin, error.pos)
                raise _unreadable(error, Place(source, line, error.colno), bool(more)) from None
            window, start = rest + more, 0
        except (RecursionError, ValueError):
            message = f"{source} is nested too deeply, or has an endless number"
            raise ReachError(message, place=Place(source, line)) from None
        else:
            yield line, value
            line += window.count("\n", begin, start)


def _unreadable(error: json.JSONDecodeError, place: Place, too_long: bool) -> ReachError:
    limit = f", or has a value of over {bounds.LOG_JSON_VALUE_BYTES // bounds.MIB} MiB"
    return ReachError(
        f"{place.path} is not valid JSON{limit if too_long else ''}: {error.msg}",
        help="mend it there, or save one row a line (JSON Lines), which loses only bad rows",
        place=place,
    )
