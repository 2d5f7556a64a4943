"""Sums up raw scores as the few numbers from which confidence is estimated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reach_cli.core.text import is_chinese
from reach_cli.routing.arrays import Flags, Floats, Integers
from reach_cli.routing.semantic.corpus import CHATTER, ELSEWHERE, OUT_OF_SCOPE, Corpus, Kind
from reach_cli.routing.semantic.features import SparseRows

LEADERS = 8
# A capability is named unless what speaks for its agent alone is four times as strong.
_UNNAMED_SHARE = 0.25

# What is known of each leader, of its strongest rival, of the text and of the registry.
(
    _BEST, _TOTAL, _NEAREST, _RIVAL_BEST, _RIVAL_TOTAL, _RIVAL_NEAREST,
    _FOR_NOBODY, _CHATTER, _NEAREST_NOBODY, _NEAREST_NOISE, _KNOWN_WORDING, _LENGTH, _LANGUAGE,
    _EXAMPLES_EACH, _BREADTH, _FEATURES,
) = range(16)  # fmt: skip
# Confidence may only rise with the first of these and only fall with the second.
SUPPORTING = (_BEST, _TOTAL, _NEAREST, _KNOWN_WORDING)
OPPOSING = tuple(range(_RIVAL_BEST, _KNOWN_WORDING))
_OWN, _RIVAL = slice(_BEST, _RIVAL_BEST), slice(_RIVAL_BEST, _FOR_NOBODY)


@dataclass(frozen=True, slots=True)
class Evidence:
    """A row for each text; within it the leading owners, best first."""

    columns: Integers
    strengths: Floats
    features: Floats
    """(text, leader, feature), each about 0 to 1."""


class EvidenceReader:
    def __init__(self, corpus: Corpus, claimed: Flags, leaders: int) -> None:
        owners, own = corpus.column_owners, corpus.own_count
        self._leaders = max(leaders, LEADERS)
        self._column_count = len(owners)
        self._first_columns = np.flatnonzero(np.diff(owners, prepend=-1))
        lesson_owners = owners[corpus.labels[:own]]
        noise = np.flatnonzero(corpus.kinds == Kind.NOISE)
        # Each owner's lessons, then those for nobody, and then the noise.
        self._counted = (~claimed & (corpus.kinds != Kind.EXCLUSION)).astype(np.float32)
        self._first_lessons = np.r_[
            np.flatnonzero(np.diff(lesson_owners, prepend=-1)), own, noise[0]
        ]

        column_counts = np.bincount(owners)
        examples = np.bincount(lesson_owners, corpus.kinds[:own] == Kind.EXAMPLE) / column_counts
        self._examples_each = np.log1p(np.minimum(examples, 100)) / 4
        self._breadth = np.log(min(len(owners), 200)) / 5
        self._coverage = (min(2 - 2 * corpus.chinese_share, 1), min(2 * corpus.chinese_share, 1))

        # Each owner's columns side by side, the last repeated to fill the row.
        offsets = np.minimum(np.arange(column_counts.max()), column_counts[:, None] - 1)
        self._owner_columns = self._first_columns[:, None] + offsets
        named = np.array([column.capability is not None for column in corpus.columns])
        self._preference = np.where(named, 1, _UNNAMED_SHARE).astype(np.float32)

    def read(
        self, texts: Sequence[str], words: SparseRows, cosines: Floats | None, scores: Floats
    ) -> Evidence:
        own = scores[:, : self._column_count]
        best = np.maximum.reduceat(own, self._first_columns, axis=1)
        total = np.add.reduceat(own, self._first_columns, axis=1)
        leaders = np.argsort(-(best + total), axis=1, kind="stable")[:, : self._leaders]
        rows = np.arange(len(texts))[:, None]

        shared = np.zeros((len(texts), _FEATURES))
        shared[:, _FOR_NOBODY] = scores[:, OUT_OF_SCOPE] + scores[:, ELSEWHERE]
        shared[:, _CHATTER] = scores[:, CHATTER]
        shared[:, _KNOWN_WORDING] = words.known_shares
        shared[:, _LENGTH] = np.log([min(len(text.encode()), 200) + 1 for text in texts]) / 3 - 1
        shared[:, _LANGUAGE] = [self._coverage[is_chinese(text)] for text in texts]
        shared[:, _BREADTH] = self._breadth
        features = shared[:, None].repeat(leaders.shape[1], axis=1)
        features[..., _BEST] = best[rows, leaders]
        features[..., _TOTAL] = total[rows, leaders]
        features[..., _EXAMPLES_EACH] = self._examples_each[leaders]
        if cosines is not None:
            nearest = np.maximum.reduceat(cosines * self._counted, self._first_lessons, axis=1)
            features[..., _NEAREST] = nearest[rows, leaders]
            features[..., _NEAREST_NOBODY : _NEAREST_NOISE + 1] = nearest[:, None, -2:]
        if leaders.shape[1] > 1:
            features[..., _RIVAL] = features[:, :1, _OWN]
            features[:, 0, _RIVAL] = features[:, 1, _OWN]

        choices = (own * self._preference)[rows[..., None], self._owner_columns[leaders]]
        columns = self._first_columns[leaders] + choices.argmax(axis=2)
        return Evidence(columns, features[..., _BEST], features)


def margins(scores: Floats) -> Floats:
    """How far the best of the agents' columns leads every other column."""
    top_two = np.partition(scores, -2, axis=1)[:, -2:]
    best = scores[:, :OUT_OF_SCOPE].max(axis=1)
    leads: Floats = best - np.where(best == top_two[:, 1], top_two[:, 0], top_two[:, 1])
    return leads
