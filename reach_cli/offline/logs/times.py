"""A log's timestamps, as programs and spreadsheets write them."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from dateutil import parser

_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?:[ T]+(\d\d?)(:.*))?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b(.*)")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_FULL_YEAR = re.compile(r"(?<![\d+:])(19|20)\d\d(?!\d)")
_LONGEST = 64
_DAY = 86_400
_EPOCH_IN_A_SPREADSHEET = 25_569
# The years 1973 to 2100, within which days, seconds and milliseconds cannot be confused.
_EARLIEST, _LATEST = 1e8, 4.1e9


def parse_time(text: str, day_first: Callable[[], bool | None]) -> float:
    """Seconds since the epoch; UTC unless a zone is given. Raises ValueError.

    01/02/2027 passes only if `day_first` knows how its file writes dates.
    """
    if _NUMBER.fullmatch(text):
        return _from_number(float(text))
    if date := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour, rest = date.groups()
        clock = f"{hour or 0:0>2}{rest or ':00'}".removesuffix(" UTC")
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock}")
    elif (date := _YEAR_LAST.fullmatch(text)) and (first := day_first()) is not None:
        day, month = (date[1], date[2]) if first else (date[2], date[1])
        moment = _only_reading(f"{datetime(int(date[3]), int(month), int(day)):%d %b %Y}{date[4]}")
    else:
        moment = _only_reading(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """As days past the 12th show. None if there are none, or if they disagree."""
    dates = filter(None, map(_YEAR_LAST.fullmatch, texts))
    shown = {int(date[1]) > 12 for date in dates if max(int(date[1]), int(date[2])) > 12}
    return shown.pop() if len(shown) == 1 else None


def _from_number(number: float) -> float:
    for seconds in (number, number / 1000, round((number - _EPOCH_IN_A_SPREADSHEET) * _DAY, 0)):
        if _EARLIEST < seconds < _LATEST:
            return seconds
    raise ValueError(number)


def _only_reading(text: str) -> datetime:
    """What it means whichever of day and month comes first, and with nothing filled in."""
    if len(text) > _LONGEST or not _FULL_YEAR.search(text):
        raise ValueError(text)
    one = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
    if one != parser.parse(text, default=datetime(2004, 3, 3), tzinfos=_zone, dayfirst=True):
        raise ValueError(text)
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        # CST is Chicago's as well as Beijing's.
        raise ValueError(name)
    return offset
