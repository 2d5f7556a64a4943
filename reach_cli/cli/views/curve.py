"""A precision/recall curve in Braille dots."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

_COLUMNS, _LINES = 60, 10
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))
_BRAILLE = 0x2800

Spot = tuple[float, float]
"""Recall and precision."""


def draw_curve(spots: Sequence[Spot], marks: Mapping[str, Spot]) -> list[str]:
    floor = min(math.floor(min(precision for _, precision in spots) * 20) / 20, 0.95)

    def dot(spot: Spot) -> tuple[int, int]:
        down = (1 - spot[1]) / (1 - floor)
        return round(spot[0] * (2 * _COLUMNS - 1)), round(min(down, 1) * (4 * _LINES - 1))

    cells = [[0] * _COLUMNS for _ in range(_LINES)]
    for (x0, y0), (x1, y1) in pairwise(map(dot, spots)):
        steps = max(abs(x1 - x0), abs(y1 - y0), 1)
        for step in range(steps + 1):
            x, y = x0 + (x1 - x0) * step // steps, y0 + (y1 - y0) * step // steps
            cells[y // 4][x // 2] |= _DOTS[y % 4][x % 2]
    lines = [[chr(_BRAILLE + cell) if cell else " " for cell in line] for line in cells]
    for mark, spot in marks.items():
        x, y = dot(spot)
        lines[y // 4][x // 2] = mark
    scale = ["100%", *[""] * (_LINES - 2), f"{floor:.0%}"]
    return [
        *(f"{tick:>5} │{''.join(line)}".rstrip() for tick, line in zip(scale, lines, strict=True)),
        f"      └{'─' * _COLUMNS}",
        f"       0%{'recall':^{_COLUMNS - 6}}100%",
    ]
