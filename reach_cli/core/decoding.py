"""Bytes to text, for every file that people bring."""

from dataclasses import dataclass

import chardet

from reach_cli.core.errors import Invalid
from reach_cli.core.place import Place

SAVE_AS_UTF8 = 'save the file as UTF-8 (in Excel: "CSV UTF-8")'
# No Windows-1252: any bytes are valid in it, so Chinese would pass as accented letters.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030"]
# Named so that they do not pass as GB18030; not read, since Windows-1252 would pass as them.
_LOOK_ALIKES = ["big5hkscs", "cp949"]
# Below this, GB18030 is most often a Western word whose accent and next letter happen to fit.
_LEAST_CONFIDENCE = 0.01


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    """Without the byte order mark; line ends are as they were."""
    encoding: str
    """`text.encode(encoding)` writes it back as it was saved."""


def decode(content: bytes, name: str) -> Decoded:
    """`name` says which file this is, should it not be text."""
    encoding = encoding_of(content)
    try:
        return Decoded(content.decode(encoding), encoding)
    except UnicodeDecodeError as error:
        place = Place(name, content.count(b"\n", 0, error.start) + 1)
        raise Invalid(f"{name} is not text in UTF-8", help=SAVE_AS_UTF8, place=place) from None


def encoding_of(content: bytes) -> str:
    """UTF-8 unless the bytes show another; whoever decodes them reports those that do not fit."""
    found = chardet.detect(
        content,
        include_encodings=[*_ENCODINGS, *_LOOK_ALIKES],
        no_match_encoding="utf-8",
        compat_names=False,
    )
    encoding, is_likely = found["encoding"], found["confidence"] >= _LEAST_CONFIDENCE
    return encoding if is_likely and encoding in _ENCODINGS else "utf-8"
