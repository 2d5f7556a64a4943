"""A BERT encoder as an int8 ONNX graph."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from reach_cli.routing.encoders.bert import MOST_TOKENS
from reach_cli.routing.encoders.checkpoint import Checkpoint
from reach_cli.routing.graphs import GraphWriter

Rows: TypeAlias = Callable[[str], str]
"""Takes one group's part of a value, as (text, token, width)."""


def write_graph(checkpoint: Checkpoint) -> bytes:
    """From all texts' word vectors, end to end, to three pooled views (text, view, width).

    The last layer is tuned for similarity in general, and forgets details that tell close
    intents apart. The layers below it keep them.
    """
    bert = _Bert(checkpoint)
    states = [bert.embeddings()]
    for layer in range(checkpoint.layers):
        states.append(bert.layer(states[-1], f"encoder.layer.{layer}"))
    add, tokens = bert.graph.add, np.array([1])

    def total(value: str) -> str:
        # ReduceSum adds in an order that depends on the batch, and so rounds a text differently.
        return add("Gather", add("CumSum", value, np.array(1)), np.array([-1]), axis=1)

    def pool(rows: Rows) -> str:
        last = rows(states[-1])
        middle, low = (
            add("Slice", rows(states[layer]), np.array([1]), np.array([-1]), tokens)
            for layer in (checkpoint.layers * 5 // 6, checkpoint.layers * 2 // 3)
        )
        first_only = checkpoint.pools_first_token
        own = add("Gather", last, np.array([0]), axis=1) if first_only else total(last)
        views = (own, total(middle), add("ReduceMax", low, tokens))
        return add("Concat", *views, axis=1)

    return bert.graph.finish(bert.by_group(pool, axis=0))


class _Bert:
    """A matrix product takes every token at once. Attention takes each group in turn, unpadded."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.graph = GraphWriter()
        self._checkpoint = checkpoint
        self._weights = checkpoint.weights
        self._width = checkpoint.positions.shape[1]
        self._words = self.graph.input("words", [1, "tokens", self._width])
        self._positions = self.graph.input("positions", ["tokens"], np.int64)
        # For each group of texts of one length: its first token, its end, and its shape.
        self._groups = self.graph.input("groups", ["groups", 5], np.int64)
        self._count = self.graph.add("Shape", self._groups, end=1)

    def by_group(self, body: Callable[[Rows], str], axis: int) -> str:
        add = self.graph.add

        def one(index: str) -> str:
            group = add("Gather", self._groups, index)
            start, end, shape = self.graph.add_many("Split", 3, group, np.array([1, 1, 3]))
            return body(
                lambda value: add("Reshape", add("Slice", value, start, end, np.array([1])), shape)
            )

        return self.graph.gather(self._count, one, axis)

    def embeddings(self) -> str:
        table = self._checkpoint.positions[:MOST_TOKENS]
        positions = self.graph.add("Gather", table, self._positions)
        return self._add_and_norm(self._words, positions, "embeddings")

    def layer(self, state: str, name: str) -> str:
        add, weights = self.graph.add, self._weights
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        projected = self.graph.rough_product(
            state, np.vstack([weights[f"{part}.weight"] for part in parts])
        )
        biases = np.concatenate([weights[f"{part}.bias"] for part in parts])

        def attend(rows: Rows) -> str:
            group = rows(projected)
            attended = add(
                "MultiHeadAttention",
                *self.graph.add_many("Split", 3, group, axis=-1, num_outputs=3),
                biases,
                *self._relative_positions(group),
                num_heads=self._checkpoint.heads,
            )
            return add("Reshape", attended, np.array([1, -1, self._width]))

        state = self._output(self.by_group(attend, axis=1), state, f"{name}.attention.output")
        inner = self.graph.rough_product(state, weights[f"{name}.intermediate.dense.weight"])
        inner = add("BiasGelu", inner, weights[f"{name}.intermediate.dense.bias"])
        return self._output(inner, state, f"{name}.output")

    def _output(self, value: str, residual: str, name: str) -> str:
        product = self.graph.rough_product(value, self._weights[f"{name}.dense.weight"])
        biased = self.graph.add("Add", product, self._weights[f"{name}.dense.bias"])
        return self._add_and_norm(biased, residual, name)

    def _add_and_norm(self, left: str, right: str, name: str) -> str:
        return self.graph.add(
            "LayerNormalization",
            self.graph.add("Add", left, right),
            self._weights[f"{name}.LayerNorm.weight"],
            self._weights[f"{name}.LayerNorm.bias"],
            epsilon=self._checkpoint.epsilon,
        )

    def _relative_positions(self, group: str) -> list[str]:
        """MPNet's bias for the distance between two tokens, as the attention's last inputs."""
        table = self._weights.get("encoder.relative_attention_bias.weight")
        if table is None:
            return []
        offsets = np.arange(MOST_TOKENS) - np.arange(MOST_TOKENS)[:, None]
        distances = np.abs(offsets)
        far = 8 + (2 * np.log2(np.maximum(distances, 8) / 8)).astype(int)
        buckets = np.where(distances < 8, distances, np.minimum(far, 15)) + 16 * (offsets > 0)
        length = self.graph.add("Shape", group, start=1, end=2)
        ends = self.graph.add("Concat", length, length, axis=0)
        bias = table[buckets].transpose(2, 0, 1)[None]
        return ["", self.graph.add("Slice", bias, np.array([0, 0]), ends, np.array([2, 3]))]
