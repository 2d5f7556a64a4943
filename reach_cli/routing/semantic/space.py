"""The space in which an encoder's vectors are compared, fitted to one registry."""

import numpy as np

from reach_cli.routing.arrays import Arrays, Floats, unit
from reach_cli.routing.graphs import Product, rounded
from reach_cli.routing.semantic.corpus import CHATTER, Corpus, Kind
from reach_cli.routing.semantic.metric import learn_metric

_VIEW_SHARES = np.array([0.45, 0.35, 0.2], np.float32)
_SHARPNESS = 2.5
_DIMENSIONS = 256
_SAMPLE = 1200
_CHUNK = 4096


class Space:
    def __init__(self, arrays: Arrays) -> None:
        self._centre = arrays["centre"]
        self._project = Product(arrays["basis"])
        self._compare = Product(arrays["lessons"])

    def points(self, vectors: Floats) -> Floats:
        return unit(self._project(_centred(vectors, self._centre)))

    def cosines(self, points: Floats) -> Floats:
        """With every lesson."""
        return self._compare(points)


def closeness(cosines: Floats) -> Floats:
    """0 for unrelated texts and 1 for the same, rising faster the closer they are."""
    kernel: Floats = cosines * np.float32(_SHARPNESS)
    np.exp(kernel, out=kernel)
    kernel -= 1
    kernel *= np.float32(1 / np.expm1(_SHARPNESS))
    return kernel


def fit_space(corpus: Corpus, vectors: Floats) -> tuple[Arrays, Floats]:
    """The arrays of a Space, and the lessons' points in it.

    Centring removes what all of a registry's texts share, and makes cosines mean about the same
    with every encoder. The built-in requests steady the centre of a small registry.
    """
    requests = (corpus.labels != CHATTER) & (corpus.kinds != Kind.EXCLUSION)
    centre = vectors.mean(axis=0, dtype=np.float32, where=requests[:, None, None])
    chosen = np.random.default_rng(0).permutation(len(vectors))[:_SAMPLE]
    sample = _centred(vectors[chosen], centre)
    strengths, mixes = np.linalg.eigh(sample @ sample.T)
    kept = np.flatnonzero(strengths > 1e-3)[-_DIMENSIONS:]
    basis = sample.T @ (mixes[:, kept] / np.sqrt(strengths[kept]))
    starts = range(0, len(vectors), _CHUNK)
    points = np.vstack([_centred(vectors[at : at + _CHUNK], centre) @ basis for at in starts])
    own = corpus.own_count
    stretch = learn_metric(points[:own], corpus.labels[:own])
    basis, points = basis @ stretch, rounded(unit(points @ stretch))
    arrays: Arrays = {
        "centre": centre,
        "basis": Product.compile(basis),
        # A lone query waits on memory, and reads every lesson.
        "lessons": Product.compile(points.T, rough=True),
    }
    return arrays, points


def _centred(vectors: Floats, centre: Floats) -> Floats:
    shares = _VIEW_SHARES[: len(centre), None]
    views: Floats = unit(vectors - centre) * np.sqrt(shares / shares.sum())
    return views.reshape(len(vectors), -1)
