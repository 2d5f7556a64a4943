"""Solves once over every lesson. The fit is cubic, and a query is two matrix products."""

from typing import TYPE_CHECKING

import numpy as np

from reach_cli.routing.arrays import Arrays, Floats, Integers
from reach_cli.routing.graphs import Product
from reach_cli.routing.semantic.features import SparseRows
from reach_cli.routing.semantic.space import closeness

if TYPE_CHECKING:
    from reach_cli.routing.semantic.kernel import Problem

_MOST_LESSONS = 18_000
_MOST_WORD_WEIGHTS = 60_000_000


class ExactSolver:
    def __init__(self, arrays: Arrays) -> None:
        self._word_weights = arrays["word_weights"]
        self._weigh = Product(arrays["lesson_weights"]) if "lesson_weights" in arrays else None

    def predict(self, words: SparseRows, cosines: Floats | None) -> Floats:
        scores = np.empty((len(words), self._word_weights.shape[1]), np.float32)
        for index in range(len(words)):
            columns, values = words.row(index)
            np.dot(values, self._word_weights.take(columns, axis=0), out=scores[index])
        if self._weigh is not None and cosines is not None:
            scores += self._weigh(closeness(cosines))
        return scores


def suits(problem: "Problem") -> bool:
    lessons, ngrams = problem.words.shape
    return bool(lessons <= _MOST_LESSONS and ngrams * problem.width <= _MOST_WORD_WEIGHTS)


def fit(problem: "Problem", sample: Integers) -> tuple[Arrays, Floats]:
    """The arrays of an ExactSolver, and the sampled lessons' scores when each is left out."""
    from reach_cli.routing.semantic.kernel import solve

    others = np.setdiff1d(np.flatnonzero(~problem.excluded), sample)
    order = np.concatenate([others, sample, np.flatnonzero(problem.excluded)])
    ordered = problem.rows(order)
    weights, left_out = solve(ordered, ordered.gram(), len(sample))
    weights = weights[order.argsort()]
    arrays: Arrays = {"word_weights": problem.words.T @ (weights * problem.word_weight)}
    if problem.points is not None:
        arrays["lesson_weights"] = Product.compile(weights)
    return arrays, left_out
