"""Writes and runs ONNX graphs."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reach_cli.routing.arrays import Floats

_FUSED = {"MatMulIntegerToFloat", "MultiHeadAttention", "BiasGelu"}
# With eight bits the sums overflow on processors that have only AVX2.
_WEIGHT_RANGE = 63
_MIDPOINT = np.uint8(128)


def rounded(weight: Floats) -> Floats:
    """The rows as `GraphWriter.rough_product` sees them."""
    steps = _steps(weight)[:, None]
    rows: Floats = np.rint(weight / steps) * steps
    return rows


def _steps(weight: Floats) -> Floats:
    steps: Floats = np.maximum(np.abs(weight).max(axis=1), 1e-9) / _WEIGHT_RANGE
    return steps


class GraphWriter:
    """Values are named by strings; anything else given to `add` is a constant."""

    def __init__(self) -> None:
        import onnx

        self._onnx = onnx
        self._graph = onnx.GraphProto(name="reach")
        self._numbers = itertools.count()
        self._midpoints: str | None = None

    def input(self, name: str, shape: list[str | int], dtype: type = np.float32) -> str:
        self._graph.input.append(self._value(name, shape, dtype))
        return name

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.add_many(operator, 1, *inputs, **attributes)[0]

    def add_many(self, operator: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [self._name() for _ in range(count)]
        domain = "com.microsoft" if operator in _FUSED else ""
        node = self._onnx.helper.make_node(operator, names, outputs, domain=domain, **attributes)
        self._graph.node.append(node)
        return outputs

    def rough_product(self, value: str, weight: Floats) -> str:
        """With each row of `weight`, in int8. Every `value` in a graph has the same rows.

        Each row has a scale of its own. One for the batch would tie a text to the others.
        """
        add, steps = self.add, _steps(weight)
        small_weight = np.rint(weight.T / steps).astype(np.int8)
        scale = add("Mul", add("ReduceMax", add("Abs", value), np.array([-1])), np.float32(1 / 127))
        self._midpoints = self._midpoints or add("Expand", _MIDPOINT, add("Shape", scale))
        width = weight.shape[1]
        small = add("QuantizeLinear", value, scale, self._midpoints, axis=-1, block_size=width)
        return add("MatMulIntegerToFloat", small, small_weight, scale, steps, _MIDPOINT)

    def gather(self, count: str, body: Callable[[str], str], axis: int) -> str:
        """What `body` writes for each index below `count`, joined along `axis`."""
        outer, self._graph = self._graph, self._onnx.GraphProto(name=self._name())
        index, going_on = self.input(self._name(), [], np.int64), self.input(self._name(), [], bool)
        parts = self._name()
        listed = self._onnx.helper.make_tensor_sequence_value_info
        self._graph.input.append(listed(parts, self._onnx.TensorProto.FLOAT, None))
        more = self.add("SequenceInsert", parts, body(index))
        self._graph.output.append(self._value(going_on, [], bool))
        self._graph.output.append(listed(more, self._onnx.TensorProto.FLOAT, None))
        inner, self._graph = self._graph, outer
        joined = self.add("Loop", count, "", self.add("SequenceEmpty"), body=inner)
        return self.add("ConcatFromSequence", joined, axis=axis)

    def finish(self, output: str) -> bytes:
        helper = self._onnx.helper
        self._graph.output.append(self._value(output, None, np.float32))
        operators = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(self._graph, opset_imports=operators, ir_version=10)
        serialized: bytes = model.SerializeToString()
        return serialized

    def _name(self) -> str:
        return f"value{next(self._numbers)}"

    def _value(self, name: str, shape: list[str | int] | None, dtype: type) -> Any:
        helper = self._onnx.helper
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, element, shape)

    def _constant(self, value: Any) -> str:
        name = self._name()
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name


class Graph:
    """By default on the calling thread alone, so that batches in parallel never fight for cores."""

    def __init__(self, model: bytes | str, threads: int = 1) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 3
        # The graphs are written fused, and the runtime's SkipLayerNorm is slower than its parts.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def run(self, **inputs: NDArray[Any]) -> Floats:
        output: Floats = self._session.run(None, inputs)[0]
        return output


class Product:
    """Multiplies rows by a fixed matrix. Unlike BLAS, it rounds a row alike in every batch."""

    def __init__(self, compiled: NDArray[np.uint8]) -> None:
        self._graph = Graph(compiled.tobytes())

    @staticmethod
    def compile(matrix: Floats, *, rough: bool = False) -> NDArray[np.uint8]:
        writer = GraphWriter()
        rows = writer.input("rows", ["batch", len(matrix)])
        matrix = np.ascontiguousarray(matrix, np.float32)
        product = (
            writer.rough_product(rows, matrix.T) if rough else writer.add("MatMul", rows, matrix)
        )
        return np.frombuffer(writer.finish(product), np.uint8)

    def __call__(self, rows: Floats) -> Floats:
        return self._graph.run(rows=rows)
