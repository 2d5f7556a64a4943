"""Rates and durations as people write them."""

import re
from dataclasses import dataclass

_UNITS = {
    name: seconds
    for seconds, names in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for name in names.split()
}
_DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]*)")
_RATE = re.compile(r"(\d+)\s*(?:/|per)\s*(\d*)\s*([a-z]+)")


def parse_duration(text: str) -> float:
    """Seconds in "500ms", "30m" or "7d"; a bare number is seconds."""
    match = _DURATION.fullmatch(text.strip().lower())
    if not match or (match[2] or "s") not in _UNITS:
        raise ValueError(f'"{text}" is not a duration such as 500ms, 5s, 30m, 24h or 7d')
    return float(match[1]) * _UNITS[match[2] or "s"]


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    seconds: float

    @classmethod
    def parse(cls, text: str) -> "Rate":
        match = _RATE.fullmatch(text.strip().lower())
        if not match or match[3] not in _UNITS or not int(match[1]) or not int(match[2] or 1):
            raise ValueError(f'"{text}" is not a rate such as 10/s, 120/min or 1000/hour')
        return cls(int(match[1]), int(match[2] or 1) * _UNITS[match[3]])

    def __str__(self) -> str:
        return f"{self.count}/{self.seconds:.0f}s"
