"""Keeps the best few of a stream of rows, with repeats counted as one."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

from reach_cli.offline.replay.outcome import Outcome


@dataclass(slots=True)
class Kept:
    worth: float
    outcome: Outcome
    rows: int = 1


class Shortlist:
    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: dict[Hashable, Kept] = {}
        self._least_worth = -math.inf

    def add(self, key: Hashable, worth: float, outcome: Outcome) -> None:
        if kept := self._kept.get(key):
            kept.rows += 1
        elif worth > self._least_worth:
            self._kept[key] = Kept(worth, outcome)
            if len(self._kept) > 2 * self._most:
                self._kept = dict(self._ranked())
                self._least_worth = min(kept.worth for kept in self._kept.values())

    def best(self) -> list[Kept]:
        return [kept for _, kept in self._ranked()]

    def _ranked(self) -> list[tuple[Hashable, Kept]]:
        return sorted(self._kept.items(), key=lambda item: -item[1].worth)[: self._most]
