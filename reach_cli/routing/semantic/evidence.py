"""Sums up raw scores as the few numbers from which confidence is estimated."""

from dataclasses import dataclass

import numpy as np

from reach_cli.routing.arrays import Floats, Integers
from reach_cli.routing.semantic.corpus import NOBODY_COLUMNS, Corpus, Kind
from reach_cli.routing.semantic.features import SparseRows

LEADERS = 8
# A capability is named when its score reaches this share of what speaks for its agent alone.
_CAPABILITY_SHARE = 0.25


@dataclass(frozen=True, slots=True)
class Evidence:
    """A row for each text; within it the leading owners, best first."""

    columns: Integers
    strengths: Floats
    features: Floats
    """(text, leader, feature)"""


class EvidenceReader:
    def __init__(self, corpus: Corpus, leaders: int) -> None:
        owners = corpus.column_owners
        self._leaders = max(leaders, LEADERS)
        self._first_columns = np.flatnonzero(np.diff(owners, prepend=-1))
        self._own_count = corpus.own_count
        lesson_owners = owners[corpus.labels[: corpus.own_count]]
        self._first_lessons = np.flatnonzero(np.diff(lesson_owners, prepend=-1))
        is_example = corpus.kinds[: corpus.own_count] == Kind.EXAMPLE
        column_counts = np.bincount(owners)
        examples = np.bincount(lesson_owners, is_example) / column_counts
        self._richness = np.log1p(np.minimum(examples, 100)) / 4
        self._breadth = np.log(min(len(owners), 200)) / 5

        # Each owner's columns side by side, the last repeated to fill the row.
        offsets = np.minimum(np.arange(column_counts.max()), column_counts[:, None] - 1)
        self._owner_columns = self._first_columns[:, None] + offsets
        named = np.array([column.capability is not None for column in corpus.columns])
        self._preference = np.where(named, 1, _CAPABILITY_SHARE).astype(np.float32)

    def read(
        self, scores: Floats, words: SparseRows, cosines: Floats | None, habits: Floats
    ) -> Evidence:
        own, nobody = scores[:, :-NOBODY_COLUMNS], scores[:, -NOBODY_COLUMNS:]
        best = np.maximum.reduceat(own, self._first_columns, axis=1)
        total = np.add.reduceat(own, self._first_columns, axis=1)
        leaders = np.argsort(-(best + total), axis=1, kind="stable")[:, : self._leaders]
        texts = np.arange(len(scores))[:, None]

        features = np.zeros((*leaders.shape, 14))
        features[..., 0] = best[texts, leaders]
        features[..., 1] = total[texts, leaders]
        if cosines is not None:
            nearest = np.maximum.reduceat(
                cosines[:, : self._own_count], self._first_lessons, axis=1
            )
            features[..., 2] = nearest[texts, leaders]
            features[..., 6] = cosines[:, self._own_count :].max(axis=1, keepdims=True)
        if leaders.shape[1] > 1:
            # The same three numbers for each leader's strongest rival.
            features[..., 3:6] = features[:, :1, :3]
            features[:, 0, 3:6] = features[:, 1, :3]
        features[..., 7] = nobody[:, :1] + nobody[:, 1:2]
        features[..., 8] = nobody[:, 2:]
        features[..., 9] = np.bincount(words.row_numbers(), words.values**2, len(words))[:, None]
        features[..., 10] = self._richness[leaders]
        features[..., 11] = self._breadth
        features[..., 12:] = habits

        columns = self._owner_columns[leaders]
        preferred = (own * self._preference)[texts[..., None], columns].argmax(axis=2)
        return Evidence(self._first_columns[leaders] + preferred, features[..., 0], features)


def margins(scores: Floats) -> Floats:
    """How far the best of the agents' columns leads every other column."""
    top_two = np.partition(scores, -2, axis=1)[:, -2:]
    best = scores[:, :-NOBODY_COLUMNS].max(axis=1)
    leads: Floats = best - np.where(best == top_two[:, 1], top_two[:, 0], top_two[:, 1])
    return leads
