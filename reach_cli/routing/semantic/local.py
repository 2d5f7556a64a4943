"""Solves for each query over its nearest lessons, for registries too large to solve whole.

Nothing is fitted, so time and memory grow with the lessons alone.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from reach_cli.routing.arrays import Arrays, Floats, Integers
from reach_cli.routing.semantic.corpus import NOBODY_COLUMNS, Corpus, Kind
from reach_cli.routing.semantic.features import SparseRows
from reach_cli.routing.semantic.kernel import Problem, solve
from reach_cli.routing.semantic.space import closeness

_NEIGHBOURS = 192
# The search skips n-grams that more lessons than this hold: they are slow and say little.
_MOST_POSTINGS = 3000


class LocalSolver:
    def __init__(self, problem: Problem) -> None:
        # Queries run side by side, and each solve is far too small to share among threads.
        threadpool_limits(1, "blas")
        self._problem = problem
        self._postings = problem.words.T.tocsr()
        self._is_telling = np.diff(self._postings.indptr) <= _MOST_POSTINGS

    def predict(self, words: SparseRows, cosines: Floats | None) -> Floats:
        problem = self._problem
        scores = np.zeros((len(words), problem.width), np.float32)
        for index in range(len(words)):
            ngrams, values = words.row(index)
            values = values * problem.word_weight
            telling = self._is_telling[ngrams]
            likeness = self._postings[ngrams[telling]].T @ values[telling]
            meaning = np.zeros_like(likeness) if cosines is None else closeness(cosines[index])
            count = min(_NEIGHBOURS, len(likeness))
            nearest = np.sort(np.argpartition(-likeness - meaning, count - 1)[:count])

            local, columns = _own_columns(problem.rows(nearest))
            local, places = _own_ngrams(local, ngrams)
            weights, _ = solve(local, local.gram())
            scores[index, columns] = (local.words[:, places] @ values + meaning[nearest]) @ weights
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


def _own_ngrams(problem: Problem, query: Integers) -> tuple[Problem, Integers]:
    """The problem over only its own n-grams and the query's, and where the query's now stand."""
    words = problem.words
    ngrams, places = np.unique(np.concatenate([query, words.indices]), return_inverse=True)
    shape = (words.shape[0], len(ngrams))
    narrow = csr_array((words.data, places[len(query) :], words.indptr), shape)
    return replace(problem, words=narrow), places[: len(query)]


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
