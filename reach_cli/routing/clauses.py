"""Splits a message where a second request may begin."""

import re

_JOINT = re.compile(
    r"[,.;!?]? (?:and also|and then|and|also|plus|as well as|by the way|btw),? "
    r"|[,。;!? ]*(?:另外|顺便|然后|并且|同时|以及|还有|还要|还想|而且)[, ]?"
    r"|[,。;] ?(?:再|也|并)|再(?=帮|给|把)|并(?=帮|给|把|开|查|发|申请)"
)
_MOST_CLAUSES = 3
_SHORTEST_BYTES = 8


def clauses(text: str) -> list[str]:
    """Two or three clauses of a normalised text, or none."""
    parts = _JOINT.split(text)
    if len(parts) == 1:
        return []
    parts = [part for part in parts if len(part.encode()) >= _SHORTEST_BYTES]
    return parts if 1 < len(parts) <= _MOST_CLAUSES else []
