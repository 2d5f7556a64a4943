"""Scores texts: by text features alone when they are sure, and otherwise with the encoder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from reach_cli.core.encoder import Encoder
from reach_cli.routing.arrays import Arrays, Floats, Integers, under
from reach_cli.routing.scores import Scores, pack_scores
from reach_cli.routing.semantic.confidence import load_network
from reach_cli.routing.semantic.corpus import ELSEWHERE, OUT_OF_SCOPE, Corpus, Kind
from reach_cli.routing.semantic.evidence import Evidence, EvidenceReader, margins
from reach_cli.routing.semantic.exact import ExactSolver
from reach_cli.routing.semantic.features import SparseRows, Vocabulary
from reach_cli.routing.semantic.space import Space

# Text with no letter in it, or with one character and nothing else.
_NOISE = re.compile(r"[\W\d_]*|(.)\1*")


class Solver(Protocol):
    def predict(self, words: SparseRows, cosines: Floats | None) -> Floats:
        """Raw scores, near 1 for the right column and near 0 for the others."""


@dataclass(frozen=True, slots=True)
class _Stage:
    solver: Solver
    habits: Floats


class SemanticModel:
    """Every text given to it has been through `texts.for_model`."""

    def __init__(
        self, corpus: Corpus, arrays: Arrays, encoder: Encoder | None, leaders: int
    ) -> None:
        self.corpus = corpus
        self.vocabulary = Vocabulary(arrays["hashes"], arrays["rarity"])
        self.encoder = encoder
        self._space = Space(under("space", arrays)) if encoder else None
        self._final = self._stage(under("final", arrays))
        early = under("early", arrays)
        self._early = self._stage(early) if early else None
        self._early_margin = float(early["margin"][0]) if early else 0.0
        self._reader = EvidenceReader(corpus, leaders)
        self._taught = frozenset(corpus.texts[: corpus.own_count])
        self._exclusions = np.flatnonzero(corpus.kinds == Kind.EXCLUSION)

    def score(self, texts: Sequence[str]) -> list[Scores]:
        words = self.vocabulary.describe(texts)
        found: dict[int, Scores] = {}
        unsure = np.arange(len(texts))
        if self._early:
            raw = self._early.solver.predict(words, None)
            is_sure = margins(raw) > self._early_margin
            sure, unsure = unsure[is_sure], unsure[~is_sure]
            if len(sure):
                scores = self._finish(
                    self._early, [texts[at] for at in sure], words.take(sure), None, raw[sure]
                )
                found.update(zip(sure.tolist(), scores, strict=True))
            words = words.take(unsure)
        if len(unsure):
            rest = [texts[at] for at in unsure]
            cosines = self.cosines(rest)
            raw = self._final.solver.predict(words, cosines)
            scores = self._finish(self._final, rest, words, cosines, raw)
            found.update(zip(unsure.tolist(), scores, strict=True))
        return [found[index] for index in range(len(texts))]

    def evidence(self, texts: Sequence[str]) -> Evidence:
        """What the whole model would base its confidence on."""
        words, cosines = self.vocabulary.describe(texts), self.cosines(texts)
        raw = self._final.solver.predict(words, cosines)
        return self._reader.read(raw, words, cosines, self._final.habits)

    def cosines(self, texts: Sequence[str]) -> Floats | None:
        if self.encoder is None or self._space is None:
            return None
        return self._space.cosines(self.encoder.encode(texts))

    def similarities(self, text: str) -> Floats:
        """With every lesson, for people to read: meaning and wording together."""
        query, lessons = self.vocabulary.describe([text]), self._lesson_words
        wording: Floats = lessons.matrix() @ query.matrix().toarray()[0]
        meaning = self.cosines([text])
        return wording if meaning is None else (2 * meaning[0] + wording) / 3

    @cached_property
    def _lesson_words(self) -> SparseRows:
        return self.vocabulary.describe(self.corpus.texts)

    def points(self, texts: Sequence[str]) -> Floats:
        if self.encoder is None or self._space is None:
            return self.vocabulary.describe(texts).folded()
        return self._space.points(self.encoder.encode(texts))

    def _finish(
        self,
        stage: _Stage,
        texts: list[str],
        words: SparseRows,
        cosines: Floats | None,
        raw: Floats,
    ) -> list[Scores]:
        evidence = self._reader.read(raw, words, cosines, stage.habits)
        probabilities = load_network(with_encoder=cosines is not None).probabilities(
            evidence.features
        )
        for index, text in enumerate(texts):
            if _NOISE.fullmatch(text) and text not in self._taught:
                probabilities[index] *= 0.01
        return pack_scores(
            evidence.columns,
            probabilities,
            evidence.strengths,
            margin=margins(raw),
            elsewhere=raw[:, OUT_OF_SCOPE] + raw[:, ELSEWHERE],
            against=self._ruled_out_by(cosines),
            early=stage is self._early,
        )

    def _ruled_out_by(self, cosines: Floats | None) -> Integers | int:
        if cosines is None or not len(self._exclusions):
            return -1
        nearest = self._exclusions[cosines[:, self._exclusions].argmax(axis=1)]
        closeness = cosines[np.arange(len(cosines)), nearest]
        return np.where(closeness > 0.7, self.corpus.labels[nearest], -1)

    def _stage(self, arrays: Arrays) -> _Stage:
        if "word_weights" in arrays:
            return _Stage(ExactSolver(arrays), arrays["habits"])
        from reach_cli.routing.semantic.local import LocalSolver, unpack

        return _Stage(
            LocalSolver(unpack(arrays, self.corpus, len(self.vocabulary.hashes))), arrays["habits"]
        )
