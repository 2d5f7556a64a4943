"""Times in a result, written as ISO 8601 with an offset."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from zoneinfo import ZoneInfo

from reach_cli.config.tool import Tool
from reach_cli.core.errors import Invalid

_WRITTEN = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)[T ](\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r" ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?",
    re.ASCII,
)
_HTTP_DATE = re.compile(r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} [\d:]{8} (GMT|[+-]\d{4})")
_UNIX = re.compile(r"\d{9,13}(\.\d+)?", re.ASCII)
_MILLISECONDS_FROM = 1e11


def with_iso_times(tool: Tool, value: Any, name: str = "") -> Any:
    """A time whose zone nobody states is left as it is: a guess could be hours out."""
    if isinstance(value, dict):
        return {key: with_iso_times(tool, item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [with_iso_times(tool, item, name) for item in value]
    declared = name in tool.result.times
    if not (declared or isinstance(value, str)):
        return value
    zone = ZoneInfo(tool.result.timezone) if tool.result.timezone else None
    try:
        moment = _parsed(str(value), declared)
        if moment and zone:
            moment = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    except (ValueError, OverflowError):
        return value
    if moment and moment.tzinfo:
        return moment.isoformat()
    if moment and declared:
        raise Invalid(
            f'tool "{tool.name}" gives "{name}" as a time without an offset',
            help="say which zone it means in `result.timezone`",
            place=tool.place("result", "times"),
        )
    return value


def _parsed(text: str, declared: bool) -> datetime | None:
    if written := _WRITTEN.fullmatch(text):
        year, month, day, hour, rest, offset = written.groups("")
        offset = "Z" if offset.isalpha() else offset
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest}{offset}")
    if _HTTP_DATE.fullmatch(text):
        return parsedate_to_datetime(text)
    if declared and _UNIX.fullmatch(text):
        number = float(text)
        return datetime.fromtimestamp(number / 1000 if number > _MILLISECONDS_FROM else number, UTC)
    return None
