"""Encodes each text once, for commands that score one log against several registries."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
from cachetools import LRUCache

from reach_cli.core.encoder import Encoder
from reach_cli.routing.arrays import Floats


class MemoEncoder:
    """Keeps the `limit` texts last used, about 2.5 kB each."""

    def __init__(self, encoder: Encoder, limit: int = 50_000) -> None:
        self.name = encoder.name
        self.identity = encoder.identity
        self._encoder = encoder
        self._known: LRUCache[str, Floats] = LRUCache(limit)
        self._lock = Lock()

    def encode(self, texts: Sequence[str]) -> Floats:
        with self._lock:
            found = {text: self._known[text] for text in texts if text in self._known}
        if new := [text for text in dict.fromkeys(texts) if text not in found]:
            fresh = dict(zip(new, map(np.copy, self._encoder.encode(new)), strict=True))
            found |= fresh
            with self._lock:
                self._known.update(fresh)
        return np.stack([found[text] for text in texts])
