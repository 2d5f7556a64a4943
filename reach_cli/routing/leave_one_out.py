"""Finds the examples that the other examples would send elsewhere, on text features alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reach_cli.routing.arrays import Floats, Integers
from reach_cli.routing.semantic.features import SparseRows, Vocabulary
from reach_cli.routing.texts import for_model

_NEIGHBOURS = 5
# Two examples meet only through n-grams that few others hold, which keeps the work linear.
_TELLING_NGRAMS = 24
_MOST_POSTINGS = 24
_CHUNK = 512
_SUPPORT = 0.3
_LEAST_VOTE = 0.35
_LEAD = 4.0


class Misplaced(NamedTuple):
    index: int  # type: ignore[assignment]
    label: str
    """Where the others would send it."""
    nearest: int
    """The closest example there."""


def misplaced(texts: Sequence[str], labels: Sequence[str]) -> list[Misplaced]:
    """Only clear cases: several examples elsewhere are close, and none under its own label is."""
    if len(set(labels)) < 2:
        return []
    folded = [for_model(text) for text in texts]
    words = Vocabulary.learn(folded).describe(folded)
    codes = np.unique(labels, return_inverse=True)[1]
    index = _Index(words)
    found = []
    for start in range(0, len(texts), _CHUNK):
        neighbours, cosines = index.nearest(start, min(start + _CHUNK, len(texts)))
        votes, theirs = cosines**2, codes[neighbours]
        own = (votes * (theirs == codes[start : start + _CHUNK, None])).sum(axis=1)
        allies = theirs == theirs[:, :1]
        rival = (votes * allies).sum(axis=1)
        backers = (allies & (cosines > _SUPPORT)).sum(axis=1)
        for row in np.flatnonzero((backers > 1) & (rival > np.maximum(_LEAD * own, _LEAST_VOTE))):
            nearest = int(neighbours[row, 0])
            found.append(Misplaced(start + int(row), labels[nearest], nearest))
    return found


class _Index:
    def __init__(self, words: SparseRows) -> None:
        self._words = words
        self._rows = words.row_numbers()
        self._holders = self._rows[np.argsort(words.columns, kind="stable")]
        self._counts = np.bincount(words.columns, minlength=words.width)
        self._firsts = self._counts.cumsum() - self._counts

    def nearest(self, start: int, end: int) -> tuple[Integers, Floats]:
        """Each row's nearest others and its cosines with them, nearest first; 0 pads."""
        rows, others = self._acquaintances(start, end)
        cosines = self._cosines(start, end, rows, others)
        order, ranks = _ranked(rows, -cosines)
        kept = order[ranks < _NEIGHBOURS]
        places = (rows[kept] - start, ranks[ranks < _NEIGHBOURS])
        neighbours = np.zeros((end - start, _NEIGHBOURS), int)
        closeness = np.zeros(neighbours.shape)
        neighbours[places], closeness[places] = others[kept], cosines[kept]
        return neighbours, closeness

    def _acquaintances(self, start: int, end: int) -> tuple[Integers, Integers]:
        """The pairs that share the most of the first one's rarest n-grams."""
        span = slice(self._words.starts[start], self._words.starts[end])
        shared = self._counts[self._words.columns[span]] > 1
        rows, columns = self._rows[span][shared], self._words.columns[span][shared]
        order, ranks = _ranked(rows, self._counts[columns])
        telling = order[ranks < _TELLING_NGRAMS]
        lengths = np.minimum(self._counts[columns[telling]], _MOST_POSTINGS)
        others = self._holders[_ranges(self._firsts[columns[telling]], lengths)]
        size = len(self._words)
        pairs, meetings = np.unique(
            rows[telling].repeat(lengths) * size + others, return_counts=True
        )
        rows, others = np.divmod(pairs, size)
        order, ranks = _ranked(rows, -meetings)
        kept = order[(ranks <= 3 * _NEIGHBOURS) & (rows != others)[order]]
        return rows[kept], others[kept]

    def _cosines(self, start: int, end: int, rows: Integers, others: Integers) -> Floats:
        words = self._words
        span = slice(words.starts[start], words.starts[end])
        used, places = np.unique(words.columns[span], return_inverse=True)
        slots = np.zeros(words.width, np.int32)
        slots[used] = np.arange(1, len(used) + 1)
        dense = np.zeros((end - start, len(used) + 1), np.float32)
        dense[self._rows[span] - start, places + 1] = words.values[span]
        lengths = words.starts[others + 1] - words.starts[others]
        entries = _ranges(words.starts[others], lengths)
        products = dense[(rows - start).repeat(lengths), slots[words.columns[entries]]]
        pairs = np.arange(len(rows)).repeat(lengths)
        return np.bincount(pairs, products * words.values[entries], len(rows)).astype(float)


def _ranked(groups: Integers, keys: Integers | Floats) -> tuple[Integers, Integers]:
    """The order by group and then key, and each entry's rank within its group in that order."""
    order = np.lexsort((keys, groups))
    ordered = groups[order]
    return order, np.arange(len(order)) - ordered.searchsorted(ordered)


def _ranges(starts: Integers, lengths: Integers) -> Integers:
    """The ranges of these lengths from these starts, end to end."""
    ranges: Integers = (starts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(
        lengths.sum()
    )
    return ranges
