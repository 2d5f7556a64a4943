"""Kernel ridge regression on one-hot columns."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import csr_array

from reach_cli.routing.arrays import Flags, Floats, Integers
from reach_cli.routing.semantic.space import closeness

# What an agent should score on a text that it rules out.
_EXCLUDED_SCORE = -0.1
_COMMON_SHARE = 0.03
_BLOCK = 1024


@dataclass(frozen=True)
class Problem:
    """One row for each lesson, with the exclusions last."""

    words: csr_array
    points: Floats | None
    word_weight: float
    ridges: Floats
    labels: Integers
    """As in a Lesson."""
    excluded: Flags
    column_owners: Integers
    width: int

    def rows(self, chosen: Integers) -> "Problem":
        return Problem(
            self.words[chosen],
            None if self.points is None else self.points[chosen],
            self.word_weight,
            self.ridges[chosen],
            self.labels[chosen],
            self.excluded[chosen],
            self.column_owners,
            self.width,
        )

    def gram(self) -> Floats:
        """The lower triangle of the kernel between lessons, with the ridge."""
        size = len(self.labels)
        # A sparse product is slow on the n-grams that many texts hold; BLAS takes those.
        counts = np.bincount(self.words.indices, minlength=self.words.shape[1])
        is_common = counts > _COMMON_SHARE * size
        common = self.words[:, is_common].toarray()
        rare = self.words[:, (counts > 0) & ~is_common]
        gram = np.zeros((size, size), np.float32)
        for start in range(0, size, _BLOCK):
            end = start + _BLOCK
            block = common[start:end] @ common[:end].T + (rare[start:end] @ rare[:end].T).toarray()
            block *= self.word_weight
            if self.points is not None:
                block += closeness(self.points[start:end] @ self.points[:end].T)
            gram[start:end, :end] = block
        gram[np.diag_indices(size)] += self.ridges
        return gram


def solve(problem: Problem, gram: Floats, held_out: int = 0) -> tuple[Floats, Floats]:
    """Each lesson's weight in each column. Overwrites `gram`.

    Also gives, for the last `held_out` lessons before the exclusions, the scores that each would
    get had it been left out.
    """
    taught = int((~problem.excluded).sum())
    targets = np.zeros((len(gram), problem.width), gram.dtype)
    targets[np.arange(taught), problem.labels[:taught]] = 1
    upper = cholesky(gram.T, overwrite_a=True, check_finite=False)
    surprises = solve_triangular(upper, targets, trans="T", check_finite=False)
    if taught < len(gram):
        # An exclusion lowers its owner's columns. In the others it asks for the score that the
        # text had anyway, which changes nothing.
        expected = upper[:taught, taught:].T @ surprises[:taught]
        against = np.zeros(expected.shape, bool)
        owners = problem.column_owners
        against[:, : len(owners)] = problem.labels[taught:, None] == owners
        floor = _EXCLUDED_SCORE / np.maximum(against.sum(axis=1, keepdims=True), 1)
        change = np.where(against, np.minimum(floor - expected, 0), 0)
        surprises[taught:] = solve_triangular(upper[taught:, taught:], change, trans="T")
    weights = solve_triangular(upper, surprises, check_finite=False)
    if not held_out:
        return weights, targets[:0]

    # The inverse's last diagonal entries need only the factor's last corner.
    first = taught - held_out
    corner = upper[first:, first:]
    inverse = solve_triangular(corner, np.eye(len(corner), dtype=gram.dtype), check_finite=False)
    precisions = (inverse[:held_out] ** 2).sum(axis=1, keepdims=True)
    return weights, targets[first:taught] - weights[first:taught] / precisions
