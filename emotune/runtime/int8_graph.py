"""An ONNX graph builder whose linear layers use 8-bit integers.

Each token has its own scale and integer sums are exact, so a row's result does not depend on its batch.
A few channels of a language model are hundreds of times larger than the rest, and would use up the 8 bits.
Rotating the inputs and the weights alike spreads those channels out, and leaves the product unchanged.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save_model

from emotune.runtime.architecture import ROTATION_SIZE

_INDICES = np.arange(ROTATION_SIZE)
_HADAMARD = np.float32((-1.0) ** np.bitwise_count(_INDICES[:, None] & _INDICES) / ROTATION_SIZE**0.5)
_ZERO_POINT = np.uint8(128)  # the x86 kernels are fast only for unsigned inputs
_WEIGHT_BATCH_SIZE = 4096


class QuantizedInput(NamedTuple):
    integers: str
    scales: str


class Int8GraphBuilder:
    """A node's input is either the name of a value, or an array that becomes an initializer."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._initializers: list[TensorProto] = []

    def add_node(
        self, operator: str, *inputs: Any, outputs: list[str] | None = None, **attributes: Any
    ) -> str:
        """Return the name of the node's first output."""
        names = [value if isinstance(value, str) else self._add_initializer(value) for value in inputs]
        outputs = outputs or [f"value_{len(self._nodes)}"]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs[0]

    def add_reshape(self, value: str, *shape: int) -> str:
        return self.add_node("Reshape", value, np.array(shape, np.int64))

    def add_quantization(self, value: str, width: int) -> QuantizedInput:
        blocks = self.add_node("MatMul", self.add_reshape(value, -1, ROTATION_SIZE), _HADAMARD)
        rotated = self.add_reshape(blocks, -1, width)
        maxima = self.add_node("ReduceMax", self.add_node("Abs", rotated), np.array([1], np.int64))
        scales = self.add_node("Add", self.add_node("Div", maxima, np.float32(127)), np.float32(1e-20))
        scaled = self.add_node("Div", rotated, scales)
        return QuantizedInput(self.add_node("QuantizeLinear", scaled, np.float32(1), _ZERO_POINT), scales)

    def add_linear(self, value: QuantizedInput, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
        """`weight` has the shape (outputs, inputs)."""
        integers, scales = _quantize_weight(weight)
        inputs = value.integers, integers, np.float32(1), scales, _ZERO_POINT
        product = self.add_node("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
        output = self.add_node("Mul", product, value.scales)
        return output if bias is None else self.add_node("Add", output, bias.astype(np.float32))

    def write_model(self, path: Path, inputs: dict[str, list[int | None]], outputs: dict[str, str]) -> None:
        """`inputs` has each input's shape, and `outputs` has the value of each output."""
        for name, value in outputs.items():
            self.add_node("Identity", value, outputs=[name])
        graph = helper.make_graph(
            self._nodes,
            "decoder",
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, inputs[name]) for name in inputs],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._initializers,
        )
        operator_sets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operator_sets, ir_version=11)
        # ONNX Runtime maps external weights, whereas it would copy embedded ones twice.
        save_model(model, path, save_as_external_data=True, location=f"{path.stem}.weights")

    def _add_initializer(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._initializers)}"
        self._initializers.append(numpy_helper.from_array(np.asarray(array), name))
        return name


def _quantize_weight(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return integers of shape (inputs, outputs), and each output's scale."""
    integers, scales = np.empty(weight.shape[::-1], np.int8), np.empty(len(weight), np.float32)
    for start in range(0, len(weight), _WEIGHT_BATCH_SIZE):
        rows = slice(start, start + _WEIGHT_BATCH_SIZE)
        blocks = weight[rows].astype(np.float32).reshape(-1, ROTATION_SIZE) @ _HADAMARD
        rotated = blocks.reshape(-1, weight.shape[1])
        # With AVX2 alone, adjacent products are added in 16 bits, so each pair's sum must also fit in 8.
        pair_sums = rotated[:, ::2] + rotated[:, 1::2]
        scales[rows] = np.maximum(abs(rotated).max(axis=1), abs(pair_sums).max(axis=1)).clip(1e-20) / 127
        integers[:, rows] = np.rint(rotated / scales[rows, None]).astype(np.int8).T
    return integers, scales
