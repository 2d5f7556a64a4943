"""Slows a tool down before its provider's quota runs out, as the provider's headers tell it."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from reach_cli.core.rate import parse_duration

_FAMILIES = ("x-ratelimit-{}", "ratelimit-{}", "x-rate-limit-{}", "x-ratelimit-{}-requests")
_STRUCTURED = {
    "remaining": re.compile(r"\b(?:r|remaining)=(\d+)"),
    "reset": re.compile(r"\b(?:t|reset)=(\d+)"),
}
_SPAN = re.compile(r"\d+(?:\.\d+)?(?:ms|s|m|h)")
_PACED_BELOW = 10
_LONGEST_SECONDS = 3600


@dataclass(slots=True)
class _Window:
    remaining: int
    resets_at: float
    last_call: float


class Quotas:
    def __init__(self) -> None:
        self._windows: dict[str, _Window] = {}

    def admit(self, key: str, now: float) -> float:
        """Count one call and give 0, or give the seconds to wait."""
        window = self._windows.get(key)
        if window is None or now >= window.resets_at:
            self._windows.pop(key, None)
            return 0
        if window.remaining <= 0:
            return window.resets_at - now
        if window.remaining < _PACED_BELOW:
            # The last calls are spread out, but none waits long while there is quota for it.
            gap = min((window.resets_at - window.last_call) / (window.remaining + 1), 1)
            if now < window.last_call + gap:
                return window.last_call + gap - now
        window.remaining -= 1
        window.last_call = now
        return 0

    def learn(self, key: str, headers: Mapping[str, str], now: float) -> None:
        remaining, reset = _header(headers, "remaining"), _header(headers, "reset")
        if remaining is None or reset is None:
            return
        with suppress(ValueError, OverflowError):
            if math.isfinite(seconds := _seconds_until(reset, now)):
                self._note(key, int(float(remaining)), seconds, now)

    def pause(self, key: str, seconds: float, now: float) -> None:
        """One call was told to come back later, which goes for them all."""
        self._note(key, 0, seconds, now)

    def _note(self, key: str, remaining: int, seconds: float, now: float) -> None:
        known = self._windows.get(key)
        resets_at = now + min(seconds, _LONGEST_SECONDS)
        if known and now < known.resets_at and resets_at < known.resets_at + 1:
            # The same window: calls still on their way are not in the provider's count yet.
            known.remaining = min(known.remaining, remaining)
        else:
            self._windows[key] = _Window(remaining, resets_at, now)


def _header(headers: Mapping[str, str], part: str) -> str | None:
    for family in _FAMILIES:
        if value := headers.get(family.format(part)):
            return value.strip()
    structured = _STRUCTURED[part].search(headers.get("ratelimit", ""))
    return structured[1] if structured else None


def _seconds_until(reset: str, now: float) -> float:
    """Providers write seconds from now, a Unix time, a span such as 6m0s, or a date."""
    if spans := _SPAN.findall(reset):
        return sum(map(parse_duration, spans))
    if ":" in reset:
        return datetime.fromisoformat(reset).timestamp() - now
    number = float(reset)
    return number / 1000 - now if number > 1e11 else number - now if number > 1e9 else number
