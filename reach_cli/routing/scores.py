"""What the semantic model says of one text, before any context is known."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

# A landmark is one of these, or the owner that rules the text out.
NO_LANDMARK, IS_CHATTER = -1, -2

_HEAD = struct.Struct("<f?ffi")
_LEADER = struct.Struct("<Ife")


class Hints(NamedTuple):
    follow_up_odds: float = 1.0
    """That the text continues a session, if it asks for no agent in particular."""
    elsewhere: float = 0.0
    """The probability that it is then a request all the same, for nobody here."""
    landmark: int = NO_LANDMARK


@dataclass(frozen=True, slots=True)
class Scores:
    """About 200 bytes, and meaningful only to the router that made it."""

    packed: bytes = _HEAD.pack(0, False, *Hints())
    parts: tuple["Scores", ...] = ()
    """One for each clause, when the text may hold several requests."""

    @classmethod
    def pack(
        cls, margin: float, early: bool, hints: Hints, leaders: Iterable[tuple[int, float, float]]
    ) -> Self:
        packed = [_LEADER.pack(*leader) for leader in leaders]
        return cls(_HEAD.pack(margin, early, *hints) + b"".join(packed))

    @property
    def margin(self) -> float:
        """The raw lead of the best capability over anything else: near 0 is a close call."""
        return float(_HEAD.unpack_from(self.packed)[0])

    @property
    def early(self) -> bool:
        """Whether text features were sure enough to answer without the encoder."""
        return bool(_HEAD.unpack_from(self.packed)[1])

    @property
    def hints(self) -> Hints:
        return Hints(*_HEAD.unpack_from(self.packed)[2:])

    def leaders(self) -> Iterator[tuple[int, float, float]]:
        """The leading owners' best column, probability and raw score."""
        return _LEADER.iter_unpack(self.packed[_HEAD.size :])
