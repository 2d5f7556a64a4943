"""What a session needs to know of a text, worked out before any session is known."""

import math
from collections.abc import Sequence

import numpy as np

from reach_cli.routing.arrays import Floats
from reach_cli.routing.scores import IS_CHATTER, NO_LANDMARK, Hints
from reach_cli.routing.semantic.corpus import CHATTER, ELSEWHERE, OUT_OF_SCOPE, Corpus, Kind

# From this cosine a text is as good as the lesson.
_SAME = 0.8
# With few examples, a text that resembles none of them may well be a new request all the same.
_ODDS_PER_EXAMPLE, _LEAST_ODDS, _MOST_ODDS = 0.15, 0.3, 3.0
_CHATTER_PULL = 6.0
_USUAL_BYTES = 40
# Between these raw scores a text turns from a follow-up into a request for nobody.
_NOT_ELSEWHERE, _SURELY_ELSEWHERE = 0.4, 0.7


class SessionHints:
    def __init__(self, corpus: Corpus) -> None:
        excluded = corpus.kinds == Kind.EXCLUSION
        # Also chatter that an agent claims: in a session, "thanks" is a follow-up.
        chatter = (corpus.labels == CHATTER) & (corpus.kinds == Kind.BUILT_IN)
        self._lessons = np.flatnonzero(excluded | chatter)
        self._marks = np.where(excluded, corpus.labels, IS_CHATTER)[self._lessons]
        texts = (corpus.texts[lesson] for lesson in self._lessons)
        self._by_text = dict(zip(texts, self._marks.tolist(), strict=True))
        examples_each = int((corpus.kinds == Kind.EXAMPLE).sum()) / len(corpus.columns)
        self._odds = min(max(_ODDS_PER_EXAMPLE * examples_each, _LEAST_ODDS), _MOST_ODDS)

    def read(self, texts: Sequence[str], cosines: Floats | None, scores: Floats) -> list[Hints]:
        chatter = scores[:, CHATTER].tolist()
        elsewhere = (scores[:, OUT_OF_SCOPE] + scores[:, ELSEWHERE]).tolist()
        return list(map(self._hints, texts, chatter, elsewhere, self._landmarks(texts, cosines)))

    def _hints(self, text: str, chatter: float, elsewhere: float, landmark: int) -> Hints:
        brevity = min(max(_USUAL_BYTES / (len(text.encode()) + 1), 0.5), 2)
        odds = self._odds * brevity * math.exp(_CHATTER_PULL * chatter)
        share = (elsewhere - _NOT_ELSEWHERE) / (_SURELY_ELSEWHERE - _NOT_ELSEWHERE)
        return Hints(odds, min(max(share, 0), 1), landmark)

    def _landmarks(self, texts: Sequence[str], cosines: Floats | None) -> list[int]:
        if cosines is None:
            return [self._by_text.get(text, NO_LANDMARK) for text in texts]
        alike = cosines[:, self._lessons]
        marks = np.where(alike.max(axis=1) > _SAME, self._marks[alike.argmax(axis=1)], NO_LANDMARK)
        return list(marks)
