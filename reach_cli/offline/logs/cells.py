"""From a record's cells to a LogRow."""

from collections.abc import Mapping
from typing import Any

import orjson

from reach_cli.core import bounds
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.nesting import too_deep
from reach_cli.offline.logs.row import NAME_THE_ENCODING, UNDECODED, BadRow, LogRow

_SPREADSHEET_ERRORS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"}
_ABSENT = {"null", "nan", "n/a", "na", "-"}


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
        elif (text := _text(value, name)) and not _is_absent(text, column):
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


def _is_absent(text: str, column: str) -> bool:
    """R writes NA for an empty cell, but a tenant of that name is North America."""
    return text.lower() in _ABSENT and (column, text.lower()) != ("tenant", "na")


def _text(value: Any, name: str) -> str:
    if isinstance(value, str):
        if not value.isascii() and UNDECODED.search(value):
            raise BadRow(f'"{name}" has bytes in an unknown encoding; {NAME_THE_ENCODING}')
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
