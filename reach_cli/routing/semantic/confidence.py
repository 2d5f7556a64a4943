"""Turns evidence into the probability that each leading owner is the right one.

A small network gives each leader its odds against "none of these". Its weights are the same for
every registry: `python -m benchmarks.routing.confidence` fits them on registries of many sizes.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import orjson

from reach_cli.routing.arrays import Floats

WEIGHTS = Path(__file__).with_name("confidence.json")


@dataclass(frozen=True, slots=True)
class Network:
    direct: Floats
    inner: Floats
    inner_bias: Floats
    outer: Floats
    bias: Floats

    def hidden(self, features: Floats) -> Floats:
        return np.tanh(features @ self.inner + self.inner_bias)

    def log_odds(self, features: Floats) -> Floats:
        return features @ self.direct + self.hidden(features) @ self.outer + self.bias

    def probabilities(self, features: Floats) -> Floats:
        odds = np.exp(self.log_odds(features))
        shares: Floats = odds / (1 + odds.sum(axis=-1, keepdims=True))
        return shares


@cache
def load_network(*, with_encoder: bool) -> Network:
    weights = orjson.loads(WEIGHTS.read_bytes())["encoder" if with_encoder else "words"]
    return Network(**{name: np.array(values) for name, values in weights.items()})
