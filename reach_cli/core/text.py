"""Text as the router and the memory see it."""

import math
import re
import unicodedata
from collections.abc import Callable
from functools import cache

HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_PUNCTUATION = re.compile(r"[\W_]+")
_ASCII_PUNCTUATION = bytes(code for code in range(128) if _PUNCTUATION.match(chr(code)))


@cache
def _to_simplified() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


def normalize(text: str) -> str:
    """Fold letter case, full-width forms, Traditional characters and runs of spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        if HAN.search(text):
            text = _to_simplified()(text)
    return " ".join(text.casefold().split())


def bare(text: str) -> str:
    """The form in which two whole messages count as the same: no punctuation, no spaces."""
    if text.isascii():  # Much faster, and every example of a registry comes through here.
        return text.encode().translate(None, _ASCII_PUNCTUATION).decode().lower() or normalize(text)
    folded = normalize(text)
    return _PUNCTUATION.sub("", folded) or folded


def is_chinese(text: str) -> bool:
    return HAN.search(text) is not None


def estimate_tokens(text: str) -> int:
    """An estimate that errs high: a token for three bytes, which is one Han character."""
    return math.ceil(len(text.encode(errors="replace")) / 3)
