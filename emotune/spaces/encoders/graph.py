"""A BERT or RoBERTa encoder as an int8 or float ONNX graph, from token ids to the last layer's mean.

Activation scales are static or computed per token. ONNX Runtime's dynamic quantization computes one scale
per batch, which would make a text's vector depend on the other texts.
There is no attention mask, because all sequences in a batch have the same length.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Weights = Mapping[str, np.ndarray]
MODEL_TYPES = ("bert", "roberta", "xlm-roberta")
_MICROSOFT_DOMAIN = "com.microsoft"
# Seven bits: with eight, AVX2's byte products overflow, and results would differ between processors.
_MAX_QUANTIZED_WEIGHT = 63


def write_graph(weights: Weights, config: Mapping[str, Any], path: Path, quantized: bool = True) -> None:
    """Write the graph of `weights` to `path`.

    `weights` uses transformers' parameter names. If `quantized`, each linear layer also needs `peaks`: the
    maximum magnitude of each input channel on calibration texts.
    Each row of an optional `focus.weight` appends an attention-weighted mean to the output.
    """
    graph = (_Int8GraphBuilder if quantized else _FloatGraphBuilder)(weights, config)
    hidden = graph.add_embeddings("ids")
    for layer_index in range(config["num_hidden_layers"]):
        hidden = graph.add_encoder_layer(hidden, f"encoder.layer.{layer_index}")
    width = graph.add_pooling(hidden, "vector")
    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "encoder",
            [helper.make_tensor_value_info("ids", TensorProto.INT64, ["texts", "tokens"])],
            [helper.make_tensor_value_info("vector", TensorProto.FLOAT, ["texts", width])],
            list(graph.initializers.values()),
        ),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT_DOMAIN, 1)],
        ir_version=8,
    )
    onnx.save(model, path)


def read_weights(path: Path) -> dict[str, np.ndarray]:
    """Return the dequantized weights of a graph from `write_graph`, to initialize training."""
    initializers = {
        tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer
    }
    weights = {}
    for name, values in initializers.items():
        if f"{name}.scale" in initializers:
            values = values * initializers[f"{name}.scale"]
            smoothing = initializers.get(f"{name.rsplit('.', 2)[0]}.smoothing")
            values = values if smoothing is None else values * smoothing[:, None]
        if name.endswith((".weight", ".bias")):
            weights[name] = np.array(values.T if name.startswith("encoder.") else values)
    return weights


class _Int8GraphBuilder:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self.weights, self.config = weights, config
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: dict[str, TensorProto] = {}

    def add_node(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        output = f"{op_type}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, inputs, [output], **attributes))
        return output

    def add_initializer(self, name: str, values: Any = None) -> str:
        values = self.weights[name].astype(np.float32) if values is None else np.asarray(values)
        self.initializers[name] = numpy_helper.from_array(values, name)
        return name

    def add_quantized_weight(self, name: str, values: np.ndarray, axis: int, limit: int) -> tuple[str, str]:
        scale = (np.abs(values).max(axis=axis, keepdims=axis == 1).clip(1e-8) / limit).astype(np.float32)
        return self.add_initializer(name, np.rint(values / scale).astype(np.int8)), self.add_initializer(
            f"{name}.scale", scale
        )

    def add_word_embeddings(self, ids: str, name: str) -> str:
        table, scales = self.add_quantized_weight(name, self.weights[name], axis=1, limit=127)
        words = self.add_node("Cast", self.add_node("Gather", table, ids), to=TensorProto.FLOAT)
        return self.add_node("Mul", words, self.add_node("Gather", scales, ids))

    def add_embeddings(self, ids: str) -> str:
        words = self.add_word_embeddings(ids, "embeddings.word_embeddings.weight")
        # RoBERTa starts its position ids after the padding token's id.
        first_position = 0 if self.config["model_type"] == "bert" else self.config["pad_token_id"] + 1
        start = self.add_initializer("first_position", [first_position])
        end = self.add_node("Add", start, self.add_node("Shape", ids, start=1))
        positions = self.add_node(
            "Slice", self.add_initializer("embeddings.position_embeddings.weight"), start, end
        )
        token_type = self.add_node(
            "Gather",
            self.add_initializer("embeddings.token_type_embeddings.weight"),
            self.add_initializer("zero", 0),
        )
        return self.add_layer_norm(self.add_node("Add", words, positions), "embeddings", token_type)

    def add_layer_norm(self, hidden: str, name: str, residual: str) -> str:
        scale = self.add_initializer(f"{name}.LayerNorm.weight")
        shift = self.add_initializer(f"{name}.LayerNorm.bias")
        summed = self.add_node("Add", hidden, residual)
        return self.add_node(
            "LayerNormalization", summed, scale, shift, epsilon=self.config["layer_norm_eps"]
        )

    def add_integer_matmul(
        self, codes: str, step: float, zero: int, name: str, weight: np.ndarray, *bias: str
    ) -> str:
        values, scale = self.add_quantized_weight(f"{name}.weight", weight, 0, _MAX_QUANTIZED_WEIGHT)
        input_scale = self.add_initializer(f"{name}.step", np.float32(step))
        zero_point = self.add_initializer(f"zero_{zero}", np.uint8(zero))
        weight_zero_point = self.add_initializer("weight_zero", np.int8(0))
        inputs = (codes, values, input_scale, scale, zero_point, weight_zero_point, *bias)
        return self.add_node("MatMulIntegerToFloat", *inputs, domain=_MICROSOFT_DOMAIN)

    def quantize_activations(self, hidden: str, step: float, zero: int) -> str:
        scale = self.add_initializer(f"step_{len(self.nodes)}", np.float32(step))
        return self.add_node(
            "QuantizeLinear", hidden, scale, self.add_initializer(f"zero_{zero}", np.uint8(zero))
        )

    def add_static_linear_layers(self, hidden: str, block: str, *layers: str) -> list[str]:
        """Add `layers` on one input. Half of each channel's range moves into the weights (SmoothQuant)."""
        names = [f"{block}.{layer}" for layer in layers]
        weights = [self.weights[f"{name}.weight"].T for name in names]
        peaks = self.weights[f"{names[0]}.peaks"].clip(1e-3)
        smoothing = np.sqrt(np.abs(np.hstack(weights)).max(axis=1).clip(1e-3) / peaks).astype(np.float32)
        step = (peaks * smoothing).max() / 127
        codes = self.quantize_activations(
            self.add_node("Mul", hidden, self.add_initializer(f"{block}.smoothing", smoothing)), step, 128
        )
        return [
            self.add_integer_matmul(
                codes, step, 128, name, weight / smoothing[:, None], self.add_initializer(f"{name}.bias")
            )
            for name, weight in zip(names, weights, strict=True)
        ]

    def add_per_token_linear_layer(self, hidden: str, name: str) -> str:
        """Add a linear layer on GELU's output, which is at least -0.17 and has rare, large outliers."""
        step, zero = 1 / 239, 16
        peak = self.add_node(
            "Max",
            self.add_node("ReduceMax", hidden, axes=[-1]),
            self.add_initializer("floor", np.float32(2.6)),
        )
        codes = self.quantize_activations(
            self.add_node("Mul", hidden, self.add_node("Reciprocal", peak)), step, zero
        )
        product = self.add_integer_matmul(codes, step, zero, name, self.weights[f"{name}.weight"].T)
        return self.add_node("Add", self.add_node("Mul", product, peak), self.add_initializer(f"{name}.bias"))

    def add_encoder_layer(self, hidden: str, name: str) -> str:
        projections = self.add_static_linear_layers(hidden, f"{name}.attention.self", "query", "key", "value")
        head_count = self.config["num_attention_heads"]
        attended = self.add_node(
            "MultiHeadAttention", *projections, num_heads=head_count, domain=_MICROSOFT_DOMAIN
        )
        [attended] = self.add_static_linear_layers(attended, f"{name}.attention.output", "dense")
        hidden = self.add_layer_norm(attended, f"{name}.attention.output", hidden)
        [intermediate] = self.add_static_linear_layers(hidden, f"{name}.intermediate", "dense")
        projected = self.add_per_token_linear_layer(
            self.add_node("Gelu", intermediate, domain=_MICROSOFT_DOMAIN), f"{name}.output.dense"
        )
        return self.add_layer_norm(projected, f"{name}.output", hidden)

    def add_pooling(self, hidden: str, output: str) -> int:
        """Add the pooling nodes, and return the width of `output`.

        A query of zeros attends to all tokens uniformly, which gives the mean. `ReduceMean` sums in another
        order for a batch of size 1, which would change the last bits of a vector.
        """
        width = int(self.config["hidden_size"])
        queries = np.vstack([np.zeros(width), *self.weights.get("focus.weight", ())]).astype(np.float32)
        scores = self.add_node(
            "MatMul",
            self.add_initializer("focus", queries),
            self.add_node("Transpose", hidden, perm=[0, 2, 1]),
        )
        means = self.add_node("MatMul", self.add_node("Softmax", scores), hidden)
        self.nodes.append(helper.make_node("Flatten", [means], [output]))
        return width * len(queries)


class _FloatGraphBuilder(_Int8GraphBuilder):
    def add_word_embeddings(self, ids: str, name: str) -> str:
        return self.add_node("Gather", self.add_initializer(name), ids)

    def add_static_linear_layers(self, hidden: str, block: str, *layers: str) -> list[str]:
        return [self.add_per_token_linear_layer(hidden, f"{block}.{layer}") for layer in layers]

    def add_per_token_linear_layer(self, hidden: str, name: str) -> str:
        weight = self.add_initializer(f"{name}.weight", self.weights[f"{name}.weight"].T)
        return self.add_node(
            "Add", self.add_node("MatMul", hidden, weight), self.add_initializer(f"{name}.bias")
        )
