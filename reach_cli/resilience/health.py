"""The breaker: three failures in a row take an endpoint out."""

from dataclasses import dataclass

from cachetools import LRUCache

from reach_cli.core.clock import Clock
from reach_cli.core.errors import CallFailed
from reach_cli.core.limits import Health
from reach_cli.resilience.response import BadStatus

FAILURES_IN_A_ROW = 3
TRIAL_SECONDS = 10.0
MOST_KEYS = 10_000


class Down(CallFailed):
    """Nothing was sent, because the endpoint is out."""

    code = "endpoint_down"

    def __init__(self, peer: str, retry_after: float) -> None:
        super().__init__(
            f"{peer} is out of service after {FAILURES_IN_A_ROW} failures in a row",
            maybe_sent=False,
            passing=True,
            retry_after=retry_after,
        )


@dataclass(slots=True)
class _Streak:
    failures: int = 0
    next_trial: float = 0


class LocalHealth:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._streaks: LRUCache[str, _Streak] = LRUCache(MOST_KEYS)

    def is_up(self, key: str) -> bool:
        return key not in self._streaks or self._streaks[key].failures < FAILURES_IN_A_ROW

    def admit(self, key: str) -> float:
        if self.is_up(key):
            return 0
        streak, now = self._streaks[key], self._clock.now()
        if now < streak.next_trial:
            return streak.next_trial - now
        streak.next_trial = now + TRIAL_SECONDS
        return 0

    def succeeded(self, key: str) -> None:
        if key in self._streaks:
            del self._streaks[key]

    def failed(self, key: str) -> None:
        streak = self._streaks.setdefault(key, _Streak())
        streak.failures += 1
        streak.next_trial = self._clock.now() + TRIAL_SECONDS

    def revived(self, key: str) -> None:
        if not self.is_up(key):
            self._streaks[key].failures = FAILURES_IN_A_ROW - 1


def note_failure(health: Health, key: str, error: CallFailed) -> None:
    """Count an outage, but not a refusal: one user's bad message must not take an endpoint out."""
    throttled = isinstance(error, BadStatus) and error.response.status == 429
    if error.passing and not throttled:
        health.failed(key)
