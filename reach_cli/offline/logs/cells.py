"""From a record's cells to a LogRow."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import orjson

from reach_cli.core import bounds
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.nesting import too_deep
from reach_cli.offline.logs.row import BadRow, LogRow

_UNDECODED = re.compile("[\ud800-\udfff]")
_SPREADSHEET_ERRORS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"}
_ABSENT = {"null", "nan", "n/a", "na", "-"}
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?:[ T]+(\d\d?)(:.*))?")
_EPOCH_SECONDS = (1e8, 1e11)


def make_row(
    cells: Mapping[str, Any], columns: Mapping[str, str], source: str, number: int
) -> LogRow:
    """Raises BadRow. The timestamp is left to `parse_time`, since most uses need none."""
    row = LogRow("", source, number)
    for column, name in columns.items():
        value = cells[name]
        if value is None or column == "timestamp":
            continue
        if column == "metadata":
            row.metadata = _metadata(value)
        elif column == "query":
            row.query = _text(value, name)
        elif (text := _text(value, name)) and text.lower() not in _ABSENT:
            setattr(row, column, text)
    if row.expected_agent and row.expected_agent.lower() == NO_AGENT:
        row.expected_agent, row.expected_capability = NO_AGENT, None
    if "query" not in columns:
        raise BadRow('it has no "query"')
    # An empty message that is meant to be refused is a test like any other.
    if not row.query and row.expected_agent != NO_AGENT:
        raise BadRow("its query is empty")
    if row.query in _SPREADSHEET_ERRORS:
        raise BadRow(f"its query is the spreadsheet error {row.query}; format the column as text")
    return row


def _text(value: Any, name: str) -> str:
    if isinstance(value, str):
        if not value.isascii() and _UNDECODED.search(value):
            raise BadRow(f'"{name}" has bytes that are not in the encoding of the rest of the file')
        return value.strip()
    if isinstance(value, list | dict):
        raise BadRow(f'"{name}" should be text, not a list or an object')
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _metadata(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        try:
            value = orjson.loads(value.strip() or "{}")
        except orjson.JSONDecodeError:
            value = None
    if not isinstance(value, dict):
        raise BadRow('"metadata" should be a JSON object, such as {"tier": "vip"}')
    if too_deep(value):
        raise BadRow(f'"metadata" is nested more than {bounds.JSON_DEPTH} deep')
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        raise BadRow(f'"metadata" is not plain JSON: {error}') from None
    return value


def parse_time(value: Any) -> float:
    """Seconds since the epoch; UTC unless a zone is given. Raises ValueError.

    Only forms that can be read one way pass: 01/02/2027 does not.
    """
    text = str(value).strip()
    if date := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour, rest = date.groups()
        clock = f"{hour or 0:0>2}{rest or ':00'}".removesuffix(" UTC")
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock}")
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    for seconds in (float(text), float(text) / 1000):
        if _EPOCH_SECONDS[0] < seconds < _EPOCH_SECONDS[1]:
            return seconds
    raise ValueError(text)
