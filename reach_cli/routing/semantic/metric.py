"""Learns which directions tell a registry's capabilities apart."""

import numpy as np

from reach_cli.routing.arrays import Floats, Integers, unit

# A few gentle steps help on every set tried; more only memorise the examples.
_STEPS = 10
_RATE = 24.0
_CONTRAST = 8.0
# Few labels would draw every text, strays too, toward one of them. They get shorter steps.
_ENOUGH_LABELS, _ENOUGH_POINTS = 60, 600
_MOST_LABELS, _MOST_POINTS = 400, 6000


def learn_metric(points: Floats, labels: Integers) -> Floats:
    """A square matrix that draws each point toward the centre of the others with its label."""
    stretch = np.eye(points.shape[1], dtype=np.float32)
    chosen = _sample(labels)
    points, labels = points[chosen], np.unique(labels[chosen], return_inverse=True)[1]
    if not labels.any():
        return stretch
    wanted = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    rate = _RATE * min(wanted.shape[1] / _ENOUGH_LABELS, 1) ** 2 / max(len(points), _ENOUGH_POINTS)
    for _ in range(_STEPS):
        slopes = _slopes(points @ stretch, labels, wanted)
        stretch -= rate * (points.T @ slopes)
    return stretch


def _sample(labels: Integers) -> Integers:
    chance = np.random.default_rng(0)
    repeated = chance.permutation(np.flatnonzero(np.bincount(labels) > 1))[:_MOST_LABELS]
    return chance.permutation(np.flatnonzero(np.isin(labels, repeated)))[:_MOST_POINTS]


def _slopes(points: Floats, labels: Integers, wanted: Floats) -> Floats:
    """Of the cross-entropy of choosing a label by the cosine with its centre."""
    directions = unit(points)
    sums = wanted.T @ directions
    centres = unit(sums)
    cosines = directions @ centres.T
    cosines[np.arange(len(labels)), labels] = (directions * unit(sums[labels] - directions)).sum(1)
    odds = np.exp(_CONTRAST * cosines)
    errors = odds / odds.sum(axis=1, keepdims=True) - wanted
    through_centres = _before_scaling(errors.T @ directions, sums)
    return _before_scaling(errors @ centres + through_centres[labels], points)


def _before_scaling(slopes: Floats, vectors: Floats) -> Floats:
    """Slopes for `unit(vectors)`, as slopes for the vectors themselves."""
    directions = unit(vectors)
    across = slopes - directions * (slopes * directions).sum(axis=1, keepdims=True)
    scaled: Floats = across / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-3)
    return scaled
