"""Runs a compiled BERT-family model on the CPU."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np

from reach_cli.routing.arrays import Floats, unit
from reach_cli.routing.encoders.tokens import Tokens
from reach_cli.routing.graphs import Graph
from reach_cli.routing.parallel import CORES

GRAPH, WORDS = "graph.onnx", "words.npy"
MOST_TOKENS = 128
# A batch of this size stays in the processor's cache.
_BATCH_TOKENS = 384
# So few texts are one message with its clauses. They share cores that batches take one each.
_FEW_TEXTS, _MOST_THREADS = 3, 4


class BertEncoder:
    def __init__(self, name: str, compiled: Path) -> None:
        self.name = name
        self.identity = compiled.name
        self._graph_file = str(compiled / GRAPH)
        # The table is most of a multilingual model, and a message touches a few rows of it.
        self._words = np.asarray(np.load(compiled / WORDS, mmap_mode="r"))
        with ThreadPoolExecutor(1) as meanwhile:
            tokens = meanwhile.submit(Tokens, compiled)
            self._for_few = Graph(self._graph_file, min(CORES, _MOST_THREADS))
        self._tokenizer = tokens.result()
        self._blank = self._tokenizer.ids(".")

    @cached_property
    def _for_batches(self) -> Graph:
        return Graph(self._graph_file) if CORES > 1 else self._for_few

    def encode(self, texts: Sequence[str]) -> Floats:
        graph = self._for_few if len(texts) <= _FEW_TEXTS else self._for_batches
        tokens = [self._tokens(text) for text in texts]
        views = np.empty((len(texts), 3, self._words.shape[1]), np.float32)
        batch: list[int] = []
        size = 0
        for index in sorted(range(len(texts)), key=lambda at: len(tokens[at])):
            batch.append(index)
            size += len(tokens[index])
            if size >= _BATCH_TOKENS:
                views[batch] = self._run(graph, [tokens[at] for at in batch])
                batch, size = [], 0
        if batch:
            views[batch] = self._run(graph, [tokens[at] for at in batch])
        return unit(views).astype(np.float16)

    def _run(self, graph: Graph, tokens: list[list[int]]) -> Floats:
        """`tokens` are sorted by length."""
        groups, start = [], 0
        for length, count in Counter(map(len, tokens)).items():
            groups.append((start, start + length * count, count, length, -1))
            start += length * count
        return graph.run(
            words=self._words[[id for ids in tokens for id in ids]].astype(np.float32)[None],
            positions=np.array([at for ids in tokens for at in range(len(ids))], np.int64),
            groups=np.array(groups, np.int64),
        )

    def _tokens(self, text: str) -> list[int]:
        ids = self._tokenizer.ids(text)
        if len(ids) > MOST_TOKENS:
            return ids[: MOST_TOKENS // 2] + ids[-MOST_TOKENS // 2 :]
        return ids if len(ids) > 2 else self._blank
