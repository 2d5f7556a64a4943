"""Text that says nothing: an encoder gives it a vector all the same, and often a close one."""

import re
from collections.abc import Iterable

_KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm"
_KEY_RUNS = {
    row[start : start + 4]
    for row in f"{_KEYBOARD} {_KEYBOARD[::-1]}".split()
    for start in range(len(row) - 3)
} - {"erty", "wert"}
_WORD = re.compile(r"[^\W\d_]+")
_MASHED = re.compile(
    r"(.)\1{2,}.?|([a-z]{2,3})\2{2,}.?|[a-z]"
    rf"|[a-z]*(?:[b-df-hj-np-tv-xz]{{6}}|{'|'.join(sorted(_KEY_RUNS))})[a-z]*"
)
_DIGITS = re.compile(r"\d+")
_REPEATS = re.compile(r"(.)\1+")


class NoiseFilter:
    """Punctuation, emoji, bare numbers and mashed keys, unless an example is like that."""

    def __init__(self, taught: Iterable[str]) -> None:
        self._claimed = {_shape(text) for text in taught if text and _says_nothing(text)}

    def is_noise(self, text: str) -> bool:
        return _says_nothing(text) and _shape(text) not in self._claimed


def _says_nothing(text: str) -> bool:
    return all(_MASHED.fullmatch(word[0]) for word in _WORD.finditer(text))


def _shape(text: str) -> str:
    return _REPEATS.sub(r"\1", _DIGITS.sub("0", text))
