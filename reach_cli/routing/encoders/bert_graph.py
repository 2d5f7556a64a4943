"""A BERT encoder as an int8 ONNX graph, for batches of texts of one length."""

import numpy as np

from reach_cli.routing.arrays import Floats
from reach_cli.routing.encoders.bert import MOST_TOKENS
from reach_cli.routing.encoders.checkpoint import Checkpoint
from reach_cli.routing.graphs import GraphWriter

# With eight bits the sums overflow on processors that have only AVX2.
_WEIGHT_RANGE = 63
_MIDPOINT = np.uint8(128)


def write_graph(checkpoint: Checkpoint) -> bytes:
    """From word vectors (text, token, width) to three pooled views (text, view, width).

    The last layer is tuned for similarity in general, and forgets details that tell close
    intents apart. The layers below it keep them.
    """
    bert = _Bert(checkpoint)
    states = [bert.embeddings()]
    for layer in range(checkpoint.layers):
        states.append(bert.layer(states[-1], f"encoder.layer.{layer}"))
    add, tokens = bert.graph.add, np.array([1])
    views = [
        add("Gather", states[-1], np.array([0]), axis=1)
        if checkpoint.pools_first_token
        else add("ReduceMean", states[-1], tokens),
        add("ReduceMean", bert.without_markers(states[checkpoint.layers * 5 // 6]), tokens),
        add("ReduceMax", bert.without_markers(states[checkpoint.layers * 2 // 3]), tokens),
    ]
    return bert.graph.finish(add("Concat", *views, axis=1))


class _Bert:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.graph = GraphWriter()
        self._checkpoint = checkpoint
        self._weights = checkpoint.weights
        width = checkpoint.positions.shape[1]
        self._words = self.graph.input("words", ["texts", "tokens", width])
        self._length = self.graph.add("Shape", self._words, start=1, end=2)
        self._attention_bias = self._relative_positions()

    def embeddings(self) -> str:
        table = self._checkpoint.positions[:MOST_TOKENS]
        positions = self.graph.add("Slice", table, np.array([0]), self._length)
        return self._add_and_norm(self._words, positions, "embeddings")

    def layer(self, state: str, name: str) -> str:
        add, weights = self.graph.add, self._weights
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        projected = self._product(state, np.vstack([weights[f"{part}.weight"] for part in parts]))
        attended = add(
            "MultiHeadAttention",
            *self.graph.add_many("Split", 3, projected, axis=-1, num_outputs=3),
            np.concatenate([weights[f"{part}.bias"] for part in parts]),
            *self._attention_bias,
            num_heads=self._checkpoint.heads,
        )
        state = self._output(attended, state, f"{name}.attention.output")
        inner = self._product(state, weights[f"{name}.intermediate.dense.weight"])
        inner = add("BiasGelu", inner, weights[f"{name}.intermediate.dense.bias"])
        return self._output(inner, state, f"{name}.output")

    def without_markers(self, state: str) -> str:
        return self.graph.add("Slice", state, np.array([1]), np.array([-1]), np.array([1]))

    def _output(self, value: str, residual: str, name: str) -> str:
        product = self._product(value, self._weights[f"{name}.dense.weight"])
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

    def _product(self, value: str, weight: Floats) -> str:
        """Each token has a scale of its own. One for the batch would tie a text to the others."""
        add = self.graph.add
        weight_scale = np.maximum(np.abs(weight).max(axis=1), 1e-9) / _WEIGHT_RANGE
        small_weight = np.rint(weight.T / weight_scale).astype(np.int8)
        scale = add("Mul", add("ReduceMax", add("Abs", value), np.array([-1])), np.float32(1 / 127))
        midpoints = add("Expand", _MIDPOINT, add("Shape", scale))
        small = add("QuantizeLinear", value, scale, midpoints, axis=2, block_size=weight.shape[1])
        return add("MatMulIntegerToFloat", small, small_weight, scale, weight_scale, _MIDPOINT)

    def _relative_positions(self) -> list[str]:
        """MPNet's bias for the distance between two tokens, as the attention's last inputs."""
        table = self._weights.get("encoder.relative_attention_bias.weight")
        if table is None:
            return []
        offsets = np.arange(MOST_TOKENS) - np.arange(MOST_TOKENS)[:, None]
        distances = np.abs(offsets)
        far = 8 + (2 * np.log2(np.maximum(distances, 8) / 8)).astype(int)
        buckets = np.where(distances < 8, distances, np.minimum(far, 15)) + 16 * (offsets > 0)
        ends = self.graph.add("Concat", self._length, self._length, axis=0)
        bias = table[buckets].transpose(2, 0, 1)[None]
        return ["", self.graph.add("Slice", bias, np.array([0, 0]), ends, np.array([2, 3]))]
