"""Finds the examples that the other examples would send elsewhere, on text features alone."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reach_cli.routing.arrays import Floats, Integers
from reach_cli.routing.semantic.features import SparseRows, Vocabulary
from reach_cli.routing.texts import for_model

# With few examples, "how do I" would pass for a topic.
_FUNCTION_WORDS = re.compile(
    r"\b(?:i|me|my|you|your|we|it|this|that|there|a|an|the|is|are|was|be|do|does|did|can|could"
    r"|will|would|have|has|to|of|for|on|in|at|with|and|how|what|when|where|why|please|want|need"
    r"|like|get|tell|help)(?:['’][a-z]+)?\b"
    r"|什么时候|为什么|是什么|怎么样|怎么办|怎么|什么|如何|可以|能不能|有没有|请问|帮我|给我|告诉我"
    r"|我想|我要|一下|这个|[我你的了吗呢吧请]",
    re.ASCII,
)
# An n-gram votes only for the few labels that use it most, which keeps the work linear.
_VOTES_PER_NGRAM = 3
_CHUNK = 2048
_LEAD_IN_VOTES = 4.0
_LEAST_VOTES = 0.1
_LEAD_IN_COSINE = 2.5
_LEAST_COSINES = (0.2, 0.4)
# Two huge labels that are thoroughly mixed would otherwise take quadratic time.
_COMPARISONS_PER_TEXT = 100


class Misplaced(NamedTuple):
    index: int  # type: ignore[assignment]
    label: str
    """Where the others would send it."""
    nearest: int
    """The closest example there."""


def misplaced(texts: Sequence[str], labels: Sequence[str]) -> list[Misplaced]:
    """Only clear cases, where two ways of judging agree.

    Its n-grams are another label's far more than its own label's; and two examples there are
    close to it, much closer than any under its own label.
    """
    if len(set(labels)) < 2:
        return []
    folded = [_FUNCTION_WORDS.sub(" ", for_model(text)) for text in texts]
    words = Vocabulary.learn(folded).describe(folded)
    codes = np.unique(labels, return_inverse=True)[1]
    members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    found = []
    allowance = _COMPARISONS_PER_TEXT * len(texts)
    for row, rival in _outvoted(words, codes):
        own = members[codes[row]]
        if (allowance := allowance - len(own) - len(members[rival])) < 0:
            break
        theirs = _cosines(words, row, members[rival])
        best = np.sort(theirs)[-2:]
        if len(best) < 2 or (best < _LEAST_COSINES).any():
            continue
        if best[-1] > _LEAD_IN_COSINE * _cosines(words, row, own[own != row]).max(initial=0):
            nearest = int(members[rival][theirs.argmax()])
            found.append(Misplaced(row, labels[nearest], nearest))
    return found


def _outvoted(words: SparseRows, codes: Integers) -> Iterator[tuple[int, int]]:
    """Each row whose n-grams, with the row itself left out, clearly vote for another label."""
    sizes, rows = np.bincount(codes), words.row_numbers()
    uses, use_of_entry, counts = np.unique(
        words.columns.astype(np.int64) * len(sizes) + codes[rows],
        return_inverse=True,
        return_counts=True,
    )
    columns, users = np.divmod(uses, len(sizes))
    rates = counts / sizes[users]
    totals = np.bincount(columns, rates, words.width)
    order, ranks = _ranked(columns, -rates)
    leading = order[ranks < _VOTES_PER_NGRAM]
    leaders = np.zeros((words.width, _VOTES_PER_NGRAM), np.int32)
    leaders_rates = np.zeros(leaders.shape, np.float32)
    places = columns[leading], ranks[ranks < _VOTES_PER_NGRAM]
    leaders[places], leaders_rates[places] = users[leading], rates[leading]

    for start in range(0, len(codes), _CHUNK):
        end = min(start + _CHUNK, len(codes))
        span = slice(words.starts[start], words.starts[end])
        row, column, own = rows[span] - start, words.columns[span], codes[rows[span]]
        itself = 1 / sizes[own]
        weights = words.values[span] ** 2 / np.maximum(totals[column] - itself, 1e-9)
        for_own = np.bincount(row, weights * (rates[use_of_entry[span]] - itself), end - start)
        cast = weights[:, None] * leaders_rates[column] * (leaders[column] != own[:, None])
        cells = row[:, None] * len(sizes) + leaders[column]
        votes = np.bincount(cells.ravel(), cast.ravel(), (end - start) * len(sizes))
        votes = votes.reshape(end - start, len(sizes))
        for each in np.flatnonzero(votes.max(axis=1) > _LEAD_IN_VOTES * for_own + _LEAST_VOTES):
            yield start + int(each), int(votes[each].argmax())


def _cosines(words: SparseRows, row: int, others: Integers) -> Floats:
    columns, values = words.row(row)
    dense = np.zeros(words.width, np.float32)
    dense[columns] = values
    lengths = words.starts[others + 1] - words.starts[others]
    entries = (words.starts[others] - lengths.cumsum() + lengths).repeat(lengths)
    entries += np.arange(len(entries))
    products = dense[words.columns[entries]] * words.values[entries]
    return np.bincount(np.arange(len(others)).repeat(lengths), products, len(others)).astype(float)


def _ranked(groups: Integers, keys: Floats) -> tuple[Integers, Integers]:
    """The order by group and then key, and each entry's rank within its group in that order."""
    order = np.lexsort((keys, groups))
    ordered = groups[order]
    return order, np.arange(len(order)) - ordered.searchsorted(ordered)
