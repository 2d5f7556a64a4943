"""Bytes to text, for every file that people bring."""

import math
import re
from dataclasses import dataclass

from charset_normalizer import from_bytes

from reach_cli.core.errors import Invalid
from reach_cli.core.place import Place

# What editors and spreadsheets write for English and Chinese. More would only add wrong guesses.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb18030", "cp1252"]
_MOST_CHAOS = 0.2
# The library samples, and would miss the one Chinese keyword in a page of English.
_LONG_ASCII = re.compile(rb"([ -~\r\n]{20})[ -~\r\n]+(?=[ -~\r\n]{20})")


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    """Without the byte order mark; line ends are as they were."""
    encoding: str
    """`text.encode(encoding)` writes it back as it was saved."""


def decode(content: bytes, name: str) -> Decoded:
    """`name` says which file this is, should it not be text."""
    encoding = encoding_of(content, name)
    return Decoded(content.decode(encoding), encoding)


def encoding_of(content: bytes, name: str) -> str:
    matches = from_bytes(
        _LONG_ASCII.sub(rb"\1", content),
        cp_isolation=_ENCODINGS,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    # Valid UTF-8 is UTF-8, however odd its emoji and punctuation look.
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if best is None or (best.encoding != "utf_8" and not best.bom and best.chaos > _MOST_CHAOS):
        raise Invalid(
            f"{name} is not text in UTF-8, UTF-16, GB18030 or Windows-1252",
            help="save it as UTF-8",
            place=Place(name),
        )
    return "utf_8_sig" if best.encoding == "utf_8" and best.bom else best.encoding
