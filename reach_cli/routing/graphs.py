"""Writes and runs ONNX graphs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reach_cli.routing.arrays import Floats

_FUSED = {"MatMulIntegerToFloat", "MultiHeadAttention", "BiasGelu"}


class GraphWriter:
    """Values are named by strings; anything else given to `add` is a constant."""

    def __init__(self) -> None:
        import onnx

        self._onnx = onnx
        self._graph = onnx.GraphProto(name="reach")

    def input(self, name: str, shape: list[str | int]) -> str:
        self._graph.input.append(self._value(name, shape))
        return name

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.add_many(operator, 1, *inputs, **attributes)[0]

    def add_many(self, operator: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"value{len(self._graph.node)}_{index}" for index in range(count)]
        domain = "com.microsoft" if operator in _FUSED else ""
        node = self._onnx.helper.make_node(operator, names, outputs, domain=domain, **attributes)
        self._graph.node.append(node)
        return outputs

    def finish(self, output: str) -> bytes:
        helper = self._onnx.helper
        self._graph.output.append(self._value(output, None))
        operators = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(self._graph, opset_imports=operators, ir_version=10)
        serialized: bytes = model.SerializeToString()
        return serialized

    def _value(self, name: str, shape: list[str | int] | None) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._onnx.TensorProto.FLOAT, shape)

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name


class Graph:
    """Runs on the calling thread alone, so that batches in parallel never fight for cores."""

    def __init__(self, model: bytes | str) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # The graphs are written fused, and the runtime's SkipLayerNorm is slower than its parts.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def run(self, **inputs: Floats) -> Floats:
        output: Floats = self._session.run(None, inputs)[0]
        return output


class Product:
    """Multiplies rows by a fixed matrix. Unlike BLAS, it rounds a row alike in every batch."""

    def __init__(self, compiled: NDArray[np.uint8]) -> None:
        self._graph = Graph(compiled.tobytes())

    @staticmethod
    def compile(matrix: Floats) -> NDArray[np.uint8]:
        writer = GraphWriter()
        rows = writer.input("rows", ["batch", len(matrix)])
        product = writer.add("MatMul", rows, np.ascontiguousarray(matrix, np.float32))
        return np.frombuffer(writer.finish(product), np.uint8)

    def __call__(self, rows: Floats) -> Floats:
        return self._graph.run(rows=rows)
