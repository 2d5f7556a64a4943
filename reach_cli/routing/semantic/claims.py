"""Finds the built-in lessons that give way, because an agent asks for such texts."""

import numpy as np

from reach_cli.routing.arrays import Flags, Floats
from reach_cli.routing.rules import holds_keyword
from reach_cli.routing.semantic.corpus import Corpus, Kind
from reach_cli.routing.semantic.features import SparseRows

# "Hello, I want a refund" is close to "hello", and must not claim it.
_SAME_WORDING, _SAME_MEANING = 0.9, 0.8


def claimed_lessons(corpus: Corpus, words: SparseRows, points: Floats | None) -> Flags:
    """An example that says the same as one text claims its whole theme, in both languages."""
    rows = np.flatnonzero(np.isin(corpus.kinds, [Kind.BUILT_IN, Kind.NOISE]))
    matrix, own = words.matrix(), corpus.own_count
    same = (matrix[rows] @ matrix[:own].T).toarray().max(axis=1) > _SAME_WORDING
    claimed = np.zeros(len(words), bool)
    claimed[rows] = same
    if points is not None:
        same |= (points[rows] @ points[:own].T).max(axis=1) > _SAME_MEANING

    themes = {row: corpus.lessons[row].theme for row in rows if corpus.kinds[row] != Kind.NOISE}
    labels = "\n".join(corpus.texts[row] for row in np.flatnonzero(corpus.kinds == Kind.LABEL))
    taken = {themes.get(row) for row in rows[same]} | {
        theme
        for theme in set(themes.values())
        if theme and any(holds_keyword(labels, topic) for topic in theme.topics.split("|"))
    }
    claimed[[row for row, theme in themes.items() if theme in taken]] = True
    return claimed
