"""Picks a few texts that between them stand for many."""

import heapq

import numpy as np

from reach_cli.routing.arrays import Floats

# Texts less alike than this tell nothing about each other.
_UNRELATED = 0.3


def representatives(vectors: Floats, weights: Floats, count: int) -> list[int]:
    """Greedy facility location: each pick covers the most weight that earlier picks left bare."""
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, 1)
    likeness -= _UNRELATED
    covered = np.zeros(len(vectors), np.float32)
    queue = [(-np.inf, index) for index in range(len(vectors))]
    picks: list[int] = []
    while queue and len(picks) < count:
        _, index = heapq.heappop(queue)
        gain = float(np.maximum(likeness[index] - covered, 0) @ weights)
        # Gains only shrink, so one that still beats every older figure is the best.
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, index))
        else:
            picks.append(index)
            covered = np.maximum(covered, likeness[index])
    return picks
