"""Text features: TF-IDF over hashed character and word n-grams, for any mix of scripts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from reach_cli.routing.arrays import Flags, Floats, Integers

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_APOSTROPHES = re.compile("['’]")
# Emoji and other pictures stay, since an example may claim them.
_SEPARATORS = re.compile(r"(?:[^\w\u2600-\u27bf\U0001f000-\U0001faff]|_)+")
_FIRST_WIDE = 0x2600
# A Han character says as much as two or three letters. With these widths one range
# gives 1-2-grams of Chinese, 3-4-grams of English and the mixtures between.
_NARROW, _WIDE, _BETWEEN_TEXTS = 3, 7, 15
_LEAST_WIDTH, _MOST_WIDTH = 7, 14
_LONGEST = _MOST_WIDTH // _NARROW
_WORD_WEIGHT = 1.5
_HASH_BITS = 40
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_CHUNK = 2048


@dataclass(frozen=True, slots=True)
class SparseRows:
    """A row of unit length per text, less the n-grams that the vocabulary lacks."""

    starts: Integers
    columns: Integers
    values: Floats
    known_shares: Floats
    """How much of each row's squared length is left."""
    width: int

    def __len__(self) -> int:
        return len(self.starts) - 1

    def row(self, index: int) -> tuple[Integers, Floats]:
        span = slice(self.starts[index], self.starts[index + 1])
        return self.columns[span], self.values[span]

    def row_numbers(self) -> Integers:
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def take(self, chosen: Flags) -> "SparseRows":
        if chosen.all():
            return self
        lengths = np.diff(self.starts)
        kept = chosen.repeat(lengths)
        starts = np.concatenate([[0], lengths[chosen].cumsum()])
        return SparseRows(
            starts, self.columns[kept], self.values[kept], self.known_shares[chosen], self.width
        )

    def cosines(self, columns: Integers, values: Floats) -> Floats:
        """Of every row with one other."""
        other = np.zeros(self.width, np.float32)
        other[columns] = values
        products = other[self.columns] * self.values
        return np.bincount(self.row_numbers(), products, len(self)).astype(np.float32)

    def folded(self, width: int = 512) -> Floats:
        """Dense rows with about the same cosines."""
        rows = np.zeros((len(self), width), np.float32)
        signs = self.columns // width % 2 * 2 - 1
        np.add.at(rows, (self.row_numbers(), self.columns % width), self.values * signs)
        return rows

    def matrix(self) -> "csr_array":
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.starts), shape=(len(self), self.width))


@dataclass(frozen=True)
class Vocabulary:
    """The n-grams of a set of texts. Every text given to it is already normalised."""

    hashes: Integers
    """Sorted; the last entry stands for every n-gram that was not seen."""
    weights: Floats

    @classmethod
    def learn(cls, texts: Sequence[str]) -> Self:
        seen = [_count_ngrams(chunk)[1] for chunk in _chunks(texts)]
        hashes, documents = np.unique(
            np.concatenate([*seen, [1 << _HASH_BITS]]), return_counts=True
        )
        documents[-1] = 0
        rarity = np.sqrt(np.log((1 + len(texts)) / (1 + documents)) + 1)
        return cls(hashes, rarity.astype(np.float32))

    def describe(self, texts: Sequence[str]) -> SparseRows:
        parts = [self._describe(chunk) for chunk in _chunks(texts)]
        whole: Any = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        lengths, columns, values, known_shares = whole
        starts = np.zeros(len(texts) + 1, np.int32)
        np.cumsum(lengths, out=starts[1:])
        return SparseRows(starts, columns, values, known_shares, len(self.hashes))

    def _describe(self, texts: Sequence[str]) -> tuple[Integers, Integers, Floats, Floats]:
        rows, hashes, counts = _count_ngrams(texts)
        columns = self.hashes.searchsorted(hashes)
        known = self.hashes[columns] == hashes
        values = (1 + np.log(counts)) * self.weights[np.where(known, columns, -1)]
        values[hashes & 1 == 1] *= _WORD_WEIGHT
        # Unknown n-grams count toward the length, so that a strange text resembles nothing.
        values /= np.sqrt(np.bincount(rows, values * values))[rows]
        rows, values = rows[known], values[known].astype(np.float32)
        lengths = np.bincount(rows, minlength=len(texts))
        shares = np.bincount(rows, values * values, len(texts)).astype(np.float32)
        return lengths, columns[known].astype(np.int32), values, shares


def _chunks(texts: Sequence[str]) -> list[Sequence[str]]:
    return [texts[start : start + _CHUNK] for start in range(0, len(texts) or 1, _CHUNK)]


def _count_ngrams(texts: Sequence[str]) -> tuple[Integers, Integers, Integers]:
    """Each distinct (text, n-gram) pair and its count. Words have odd hashes."""
    spaced = (_SEPARATORS.sub(" ", _APOSTROPHES.sub("", text)).strip() for text in texts)
    joined = "".join(f" {text} \0" for text in spaced) + " \0 \0 \0"
    codes = np.frombuffer(joined.encode("utf-32-le"), np.uint32).astype(np.uint64)
    ends = codes == 0
    rows = ends.cumsum()
    widths = np.where(codes >= _FIRST_WIDE, _WIDE, _NARROW)
    widths[ends] = _BETWEEN_TEXTS

    size = len(codes) - _LONGEST + 1
    grams = np.empty((_LONGEST, size), np.uint64)
    spans = np.empty((_LONGEST, size), np.int64)
    grams[0], spans[0] = codes[:size] * _MULTIPLIER, widths[:size]
    for extra in range(1, _LONGEST):
        grams[extra] = (grams[extra - 1] + codes[extra : size + extra]) * _MULTIPLIER
        spans[extra] = spans[extra - 1] + widths[extra : size + extra]
    wanted = (spans >= _LEAST_WIDTH) & (spans <= _MOST_WIDTH)

    spaces = (codes[:size] == 32).nonzero()[0]
    words = np.add.reduceat((grams[1] ^ (grams[1] >> 29)) * _MULTIPLIER, spaces)
    spelled = np.maximum.reduceat(spans[1], spaces) == 2 * _NARROW
    pairs = (words[:-1] * _MULTIPLIER + words[1:]) * _MULTIPLIER
    paired = spelled[:-1] & spelled[1:]

    hashes = np.concatenate([grams[wanted], words[spelled], pairs[paired]])
    keys = (hashes >> (65 - _HASH_BITS) << 1).astype(np.int64)
    places = wanted.nonzero()[1]
    keys[len(places) :] |= 1
    keys |= rows[np.concatenate([places, spaces[spelled], spaces[:-1][paired]])] << _HASH_BITS
    keys, counts = np.unique(keys, return_counts=True)
    return keys >> _HASH_BITS, keys & ((1 << _HASH_BITS) - 1), counts
