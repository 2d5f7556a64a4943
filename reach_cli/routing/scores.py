"""What the semantic model says of one text, before any context is known."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reach_cli.routing.arrays import Floats, Integers

_HEAD = struct.Struct("<ffi?")
_LEADER = struct.Struct("<Ife")
_HEAD_FIELDS = [("margin", "<f4"), ("elsewhere", "<f4"), ("against", "<i4"), ("early", "?")]
_LEADER_FIELDS = [("column", "<u4"), ("probability", "<f4"), ("strength", "<f2")]


@dataclass(frozen=True, slots=True)
class Scores:
    """About 200 bytes, and meaningful only to the router that made it."""

    packed: bytes
    parts: tuple["Scores", ...] = ()
    """One for each clause, when the text may hold several requests."""

    @classmethod
    def empty(cls) -> "Scores":
        return cls(_HEAD.pack(0, 0, -1, False))

    @property
    def margin(self) -> float:
        """The raw lead of the best capability over anything else: near 0 is a close call."""
        return float(_HEAD.unpack_from(self.packed)[0])

    @property
    def early(self) -> bool:
        """Whether text features were sure enough to answer without the encoder."""
        return bool(_HEAD.unpack_from(self.packed)[3])

    def objections(self) -> tuple[float, int]:
        """The raw score of requests for nobody, and the owner that rules the text out or -1."""
        return _HEAD.unpack_from(self.packed)[1:3]

    def leaders(self) -> Iterator[tuple[int, float, float]]:
        """The leading owners' best column, probability and raw score."""
        return _LEADER.iter_unpack(self.packed[_HEAD.size :])


def pack_scores(
    columns: Integers, probabilities: Floats, strengths: Floats, **head: object
) -> list[Scores]:
    """A row of each array for each text; `head` holds the fields that a text has once."""
    rows = np.empty(len(columns), [*_HEAD_FIELDS, ("leaders", _LEADER_FIELDS, columns.shape[1:])])
    for name, values in head.items():
        rows[name] = values
    leaders = rows["leaders"]
    leaders["column"], leaders["probability"], leaders["strength"] = (
        columns,
        probabilities,
        strengths,
    )
    packed, size = rows.tobytes(), rows.itemsize
    return [Scores(packed[start : start + size]) for start in range(0, len(packed), size)]
