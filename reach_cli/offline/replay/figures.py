"""Precision, recall and coverage from counts, and how far they can be trusted."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

_Z_95 = 1.96


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def interval(part: int, whole: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    if not whole:
        return (0.0, 1.0)
    centre = part + _Z_95**2 / 2
    reach = _Z_95 * math.sqrt(part * (whole - part) / whole + _Z_95**2 / 4)
    scale = whole + _Z_95**2
    return (max(0.0, (centre - reach) / scale), min(1.0, (centre + reach) / scale))


@dataclass(frozen=True, slots=True)
class Counts:
    rows: int = 0
    expecting: int = 0
    """Rows that expect an agent."""
    routed: int = 0
    right: int = 0
    """Rows routed to the expected agent."""

    def __add__(self, other: Self) -> "Counts":
        return Counts(
            self.rows + other.rows,
            self.expecting + other.expecting,
            self.routed + other.routed,
            self.right + other.right,
        )

    @property
    def precision(self) -> float:
        return share(self.right, self.routed)

    @property
    def recall(self) -> float:
        return share(self.right, self.expecting)

    @property
    def f1(self) -> float:
        return share(2 * self.right, self.routed + self.expecting)

    @property
    def coverage(self) -> float:
        return share(self.routed, self.rows)


@dataclass(frozen=True, slots=True)
class Curves:
    """Counts for several groups of rows; `routed` and `right` have a column per threshold."""

    rows: NDArray[np.int64]
    expecting: NDArray[np.int64]
    routed: NDArray[np.int64]
    right: NDArray[np.int64]

    def over(self, *groups: int) -> list[Counts]:
        """The counts at each threshold, for these groups together."""
        chosen = list(groups)
        rows, expecting = int(self.rows[chosen].sum()), int(self.expecting[chosen].sum())
        routed, right = (part[chosen].sum(axis=0).tolist() for part in (self.routed, self.right))
        return [Counts(rows, expecting, *pair) for pair in zip(routed, right, strict=True)]
