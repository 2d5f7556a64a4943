"""Fits a corpus into the arrays that a SemanticModel is made of."""

import numpy as np

from reach_cli.routing.arrays import Arrays, Flags, Floats, Integers, nested
from reach_cli.routing.progress import Progress
from reach_cli.routing.semantic import exact, local
from reach_cli.routing.semantic.claims import claimed_lessons
from reach_cli.routing.semantic.corpus import Corpus, Kind
from reach_cli.routing.semantic.evidence import margins
from reach_cli.routing.semantic.features import SparseRows, Vocabulary
from reach_cli.routing.semantic.kernel import Problem
from reach_cli.routing.semantic.space import fit_space

_RIDGE, _WORDS_ONLY_RIDGE = 0.05, 0.3
_BUILT_IN_RIDGE = 0.1
_IGNORED = 1e4
_WORD_WEIGHT, _CHINESE_WORD_WEIGHT = 0.2, 0.6
_STEP = "Fitting the router"

_EXAMPLES_FOR_EARLY_ANSWERS = 500
_SAMPLE = 3000
_EARLY_LOSS = 0.0015
_LEAST_EARLY_MARGIN = 0.25


def fit_model(corpus: Corpus, vectors: Floats | None, progress: Progress) -> Arrays:
    progress(_STEP, 0, 2)
    vocabulary = Vocabulary.learn(corpus.texts)
    words = vocabulary.describe(corpus.texts)
    arrays: Arrays = {"hashes": vocabulary.hashes, "rarity": vocabulary.weights}
    points = None
    if vectors is not None:
        space, points = fit_space(corpus, vectors)
        arrays |= nested("space", space)
    arrays["claimed"] = claimed_lessons(corpus, words, points)
    arrays |= _solve(corpus, words, points, arrays["claimed"], progress)
    progress(_STEP, 2, 2)
    return arrays


def _solve(
    corpus: Corpus, words: SparseRows, points: Floats | None, claimed: Flags, progress: Progress
) -> Arrays:
    problem = _problem(corpus, words, points, claimed)
    if not exact.suits(problem):
        return nested("final", local.pack(problem))
    examples = np.flatnonzero(corpus.kinds == Kind.EXAMPLE)
    if points is None or len(examples) < _EXAMPLES_FOR_EARLY_ANSWERS:
        return nested("final", exact.fit(problem, examples[:0])[0])
    sample = np.random.default_rng(0).permutation(examples)[:_SAMPLE]
    final, final_scores = exact.fit(problem, sample)
    progress(_STEP, 1, 2)
    early, early_scores = exact.fit(_problem(corpus, words, None, claimed), sample)
    early["margin"] = np.array([_safe_margin(early_scores, final_scores, corpus.labels[sample])])
    return nested("final", final) | nested("early", early)


def _problem(corpus: Corpus, words: SparseRows, points: Floats | None, claimed: Flags) -> Problem:
    ridges = np.full(len(words), _WORDS_ONLY_RIDGE if points is None else _RIDGE, np.float32)
    ridges[corpus.kinds == Kind.BUILT_IN] += _BUILT_IN_RIDGE
    ridges[claimed] = _IGNORED
    # Encoders are weaker in Chinese, and its characters say more than letters do.
    weight = _WORD_WEIGHT + (_CHINESE_WORD_WEIGHT - _WORD_WEIGHT) * corpus.chinese_share
    return Problem(
        words.matrix(),
        points,
        1.0 if points is None else weight,
        ridges,
        corpus.labels,
        corpus.kinds == Kind.EXCLUSION,
        corpus.column_owners,
        corpus.width,
    )


def _safe_margin(early: Floats, final: Floats, labels: Integers) -> float:
    """The least lead from which answering by text features alone costs next to no accuracy."""
    leads = margins(early)
    order = np.argsort(-leads)
    losses = (final.argmax(axis=1) == labels).astype(int) - (early.argmax(axis=1) == labels)
    too_costly = losses[order].cumsum() > _EARLY_LOSS * len(leads)
    return float(leads[order][too_costly].max(initial=_LEAST_EARLY_MARGIN))
