"""Scores texts: by text features alone when they are sure, and otherwise with the encoder."""

from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from typing import Protocol

import numpy as np

from reach_cli.core.encoder import Encoder
from reach_cli.routing.arrays import Arrays, Floats, under
from reach_cli.routing.scores import Scores
from reach_cli.routing.semantic.confidence import load_network
from reach_cli.routing.semantic.corpus import Corpus
from reach_cli.routing.semantic.evidence import Evidence, EvidenceReader, margins
from reach_cli.routing.semantic.exact import ExactSolver
from reach_cli.routing.semantic.features import SparseRows, Vocabulary
from reach_cli.routing.semantic.hints import SessionHints
from reach_cli.routing.semantic.noise import NoiseFilter
from reach_cli.routing.semantic.space import Space

_NOISE_DISCOUNT = 0.01
# An agent must not get a text just for being the only one left. It needs these raw scores when
# its rival has ruled the text out, and when no encoder can say that the text is about other things.
_AFTER_EXCLUSION, _WITHOUT_ENCODER = 0.25, 0.1


class Solver(Protocol):
    def predict(self, words: SparseRows, cosines: Floats | None) -> Floats:
        """Raw scores, near 1 for the right column and near 0 for the others."""


class SemanticModel:
    """Every text given to it has been through `texts.for_model`."""

    def __init__(
        self, corpus: Corpus, arrays: Arrays, encoder: Encoder | None, leaders: int
    ) -> None:
        self.corpus = corpus
        self.encoder = encoder
        self._vocabulary = Vocabulary(arrays["hashes"], arrays["rarity"])
        self._space = Space(under("space", arrays)) if encoder else None
        self._solver = self._open_solver(under("final", arrays))
        early = under("early", arrays)
        self._early = ExactSolver(early) if early else None
        self._early_margin = float(early["margin"][0]) if early else 0.0
        self._reader = EvidenceReader(corpus, arrays["claimed"], leaders)
        self._noise = NoiseFilter(corpus.texts[: corpus.own_count])
        self._hints = SessionHints(corpus)

    def score(self, texts: Sequence[str]) -> list[Scores]:
        words = self._vocabulary.describe(texts)
        if self._early is None:
            return self._score_fully(texts, words)
        raw = self._early.predict(words, None)
        is_sure = margins(raw) > self._early_margin
        sure = [text for text, chosen in zip(texts, is_sure, strict=True) if chosen]
        unsure = [text for text, chosen in zip(texts, is_sure, strict=True) if not chosen]
        early = iter(self._finish(sure, words.take(is_sure), None, raw[is_sure]) if sure else ())
        late = iter(self._score_fully(unsure, words.take(~is_sure)) if unsure else ())
        return [next(early if chosen else late) for chosen in is_sure]

    def evidence(self, texts: Sequence[str]) -> Evidence:
        """What the whole model bases its confidence on."""
        words, cosines = self._vocabulary.describe(texts), self._cosines(texts)
        return self._reader.read(texts, words, cosines, self._solver.predict(words, cosines))

    def similarities(self, text: str) -> Floats:
        """With every lesson, for people to read: meaning and wording together."""
        wording = self._lesson_words.cosines(*self._vocabulary.describe([text]).row(0))
        meaning = self._cosines([text])
        similarities: Floats = wording if meaning is None else (2 * meaning[0] + wording) / 3
        return similarities

    def points(self, texts: Sequence[str]) -> Floats:
        if self.encoder is None or self._space is None:
            return self._vocabulary.describe(texts).folded()
        return self._space.points(self.encoder.encode(texts))

    def _cosines(self, texts: Sequence[str]) -> Floats | None:
        return self._space.cosines(self.points(texts)) if self._space else None

    def _score_fully(self, texts: Sequence[str], words: SparseRows) -> list[Scores]:
        cosines = self._cosines(texts)
        return self._finish(texts, words, cosines, self._solver.predict(words, cosines))

    def _finish(
        self, texts: Sequence[str], words: SparseRows, cosines: Floats | None, raw: Floats
    ) -> list[Scores]:
        evidence = self._reader.read(texts, words, cosines, raw)
        network = load_network(with_encoder=cosines is not None)
        probabilities = network.probabilities(evidence.features)
        hints = self._hints.read(texts, cosines, raw)
        for index, text in enumerate(texts):
            if self._noise.is_noise(text):
                probabilities[index] *= _NOISE_DISCOUNT
            elif hints[index].landmark >= 0:
                probabilities[index] *= _support(evidence.strengths[index], _AFTER_EXCLUSION)
        if cosines is None:
            probabilities *= _support(evidence.strengths, _WITHOUT_ENCODER)
        early = cosines is None and self.encoder is not None
        leaders = map(
            zip, evidence.columns.tolist(), probabilities.tolist(), evidence.strengths.tolist()
        )
        return list(map(Scores.pack, margins(raw).tolist(), repeat(early), hints, leaders))

    @cached_property
    def _lesson_words(self) -> SparseRows:
        return self._vocabulary.describe(self.corpus.texts)

    def _open_solver(self, arrays: Arrays) -> Solver:
        if "word_weights" in arrays:
            return ExactSolver(arrays)
        from reach_cli.routing.semantic.local import LocalSolver, unpack

        return LocalSolver(unpack(arrays, self.corpus, len(self._vocabulary.hashes)))


def _support(strengths: Floats, needed: float) -> Floats:
    shares: Floats = np.clip(strengths / needed, _NOISE_DISCOUNT, 1)
    return shares
