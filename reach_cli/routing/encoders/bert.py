"""Runs a compiled BERT-family model on the CPU."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from reach_cli.routing.arrays import Floats, unit
from reach_cli.routing.encoders.tokens import Tokens
from reach_cli.routing.graphs import Graph

GRAPH, WORDS = "graph.onnx", "words.npy"
MOST_TOKENS = 128
# A batch of this size stays in the processor's cache.
_BATCH_TOKENS = 384


class BertEncoder:
    def __init__(self, name: str, compiled: Path) -> None:
        self.name = name
        self.identity = compiled.name
        # The table is most of a multilingual model, and a message touches a few rows of it.
        self._words = np.asarray(np.load(compiled / WORDS, mmap_mode="r"))
        with ThreadPoolExecutor(1) as meanwhile:
            tokens = meanwhile.submit(Tokens, compiled)
            self._graph = Graph(str(compiled / GRAPH))
        self._tokenizer = tokens.result()
        self._blank = self._tokenizer.ids(".")

    def encode(self, texts: Sequence[str]) -> Floats:
        tokens = [self._tokens(text) for text in texts]
        by_length = defaultdict(list)
        for index, ids in enumerate(tokens):
            by_length[len(ids)].append(index)
        views = np.empty((len(texts), 3, self._words.shape[1]), np.float32)
        for length, indexes in by_length.items():
            size = _BATCH_TOKENS // length
            for start in range(0, len(indexes), size):
                batch = indexes[start : start + size]
                words = self._words[np.array([tokens[index] for index in batch])]
                views[batch] = self._graph.run(words=words.astype(np.float32))
        return unit(views).astype(np.float16)

    def _tokens(self, text: str) -> list[int]:
        ids = self._tokenizer.ids(text)
        if len(ids) > MOST_TOKENS:
            return ids[: MOST_TOKENS // 2] + ids[-MOST_TOKENS // 2 :]
        return ids if len(ids) > 2 else self._blank
