"""Solves for each query over its nearest lessons, for registries too large to solve whole.

Nothing is fitted, so time and memory grow with the lessons alone.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from reach_cli.routing.arrays import Arrays, Floats, Integers
from reach_cli.routing.semantic.corpus import NOBODY_COLUMNS, Corpus, Kind
from reach_cli.routing.semantic.features import SparseRows
from reach_cli.routing.semantic.kernel import Problem, closeness, solve

_NEIGHBOURS = 192
# The search skips n-grams that more lessons than this hold: they are slow and say little.
_MOST_POSTINGS = 3000


class LocalSolver:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        postings = problem.words.T.tocsr()
        postings.data[
            np.repeat(np.diff(postings.indptr) > _MOST_POSTINGS, np.diff(postings.indptr))
        ] = 0
        postings.eliminate_zeros()
        self._postings = postings

    def predict(self, words: SparseRows, cosines: Floats | None) -> Floats:
        rows = range(len(words))
        return np.stack(
            [self._scores(*words.row(at), None if cosines is None else cosines[at]) for at in rows]
        )

    def left_out(self, sample: Integers) -> Floats:
        problem = self._problem
        scores = np.zeros((len(sample), problem.width), np.float32)
        for index, lesson in enumerate(sample):
            words = problem.words[[lesson]]
            cosines = None if problem.points is None else problem.points @ problem.points[lesson]
            scores[index] = self._scores(words.indices, words.data, cosines, without=lesson)
        return scores

    def _scores(
        self, columns: Integers, values: Floats, cosines: Floats | None, without: int | None = None
    ) -> Floats:
        problem = self._problem
        likeness = self._postings[columns].T @ (values * problem.word_weight)
        meaning = np.zeros_like(likeness) if cosines is None else closeness(cosines)
        likeness += meaning
        if without is not None:
            likeness[without] = -np.inf
        count = min(_NEIGHBOURS, len(likeness) - 1)
        nearest = np.sort(np.argpartition(likeness, -count)[-count:])
        local, kept = _own_columns(problem.rows(nearest))

        ngrams, places = np.unique(
            np.concatenate([columns, local.words.indices]), return_inverse=True
        )
        words = csr_array(
            (local.words.data, places[len(columns) :], local.words.indptr), (count, len(ngrams))
        )
        local = replace(local, words=words)
        weights, _ = solve(local, local.gram())
        kernel = (
            words[:, places[: len(columns)]] @ (values * problem.word_weight) + meaning[nearest]
        )
        scores = np.zeros(problem.width, np.float32)
        scores[kept] = kernel @ weights
        return scores


def _own_columns(problem: Problem) -> tuple[Problem, Integers]:
    """The problem over only the columns that its lessons teach, and which those are."""
    own = ~problem.excluded & (problem.labels >= 0)
    columns, labels = np.unique(problem.labels[own], return_inverse=True)
    renumbered = problem.labels.copy()
    renumbered[own] = labels
    narrow = replace(
        problem,
        labels=renumbered,
        column_owners=problem.column_owners[columns],
        width=len(columns) + NOBODY_COLUMNS,
    )
    return narrow, np.concatenate([columns, np.arange(-NOBODY_COLUMNS, 0)])


def pack(problem: Problem) -> Arrays:
    words = problem.words
    arrays: Arrays = {"values": words.data, "ngrams": words.indices, "starts": words.indptr}
    arrays |= {"ridges": problem.ridges, "word_weight": np.array([problem.word_weight])}
    return arrays if problem.points is None else {**arrays, "points": problem.points}


def unpack(arrays: Arrays, corpus: Corpus, ngrams: int) -> Problem:
    parts = (arrays["values"], arrays["ngrams"], arrays["starts"])
    return Problem(
        csr_array(parts, (len(corpus.lessons), ngrams)),
        arrays.get("points"),
        float(arrays["word_weight"][0]),
        arrays["ridges"],
        corpus.labels,
        corpus.kinds == Kind.EXCLUSION,
        corpus.column_owners,
        corpus.width,
    )
