"""Groups refused queries into themes, each of which may want an agent of its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reach_cli.offline.replay.shortlist import Kept
from reach_cli.routing.router import Router

_THEMES, _EXAMPLES, _FEWEST_QUERIES = 10, 5, 3
# The mean similarity within a theme. Shared words alone give lower figures than an encoder.
_ALIKE, _ALIKE_BY_WORDS = 0.35, 0.2
_NEAR = 0.2


@dataclass(frozen=True, slots=True)
class Theme:
    share: float
    """Of the refused rows."""
    queries: list[str]
    """The most typical first."""
    nearest_agent: str | None
    """The best candidate of most of its rows, if one agent is."""


def find_themes(router: Router, refused: Sequence[Kept]) -> list[Theme]:
    if len(refused) < _FEWEST_QUERIES or router.semantic is None:
        return []
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    vectors = router.vectors([kept.outcome.row.query for kept in refused])
    likeness = vectors @ vectors.T
    tree = linkage(squareform(np.maximum(1 - likeness, 0), checks=False), "average")
    alike = _ALIKE if router.semantic.encoder else _ALIKE_BY_WORDS
    clusters = fcluster(tree, 1 - alike, "distance")
    total, themes = sum(kept.rows for kept in refused), []
    for cluster in np.flatnonzero(np.bincount(clusters) >= _FEWEST_QUERIES):
        inside = np.flatnonzero(clusters == cluster)
        typical = np.argsort(-likeness[np.ix_(inside, inside)].sum(axis=1), kind="stable")
        members = [refused[index] for index in inside[typical]]
        queries = [kept.outcome.row.query for kept in members[:_EXAMPLES]]
        themes.append(Theme(sum(kept.rows for kept in members) / total, queries, _nearest(members)))
    return sorted(themes, key=lambda theme: -theme.share)[:_THEMES]


def _nearest(members: Sequence[Kept]) -> str | None:
    leaders = (c for kept in members for c in kept.outcome.current.decision.candidates[:1])
    best = Counter(leader.agent for leader in leaders if leader.confidence >= _NEAR)
    return next((agent for agent, rows in best.items() if 2 * rows > len(members)), None)
