"""Converts a model's safetensors to int8 ONNX graphs, one layer at a time.

Attention has its own graph, since it runs on one sequence at a time. Segment `n` has everything between the
attention of layer `n - 1` and that of layer `n`, and runs on the tokens of all the sequences together.
"""

from pathlib import Path

import ml_dtypes  # noqa: F401 (registers bfloat16 with NumPy)
import numpy as np
from safetensors import safe_open

from emotune.core.progress import show_progress
from emotune.runtime.architecture import Architecture
from emotune.runtime.int8_graph import Int8GraphBuilder, QuantizedInput

_MATRIX: list[int | None] = [None, None]


def convert_model(model_directory: Path, architecture: Architecture, output_directory: Path) -> None:
    converter = _Converter(model_directory, architecture)
    with show_progress("Converting the LM to 8 bits, once", architecture.layer_count + 1) as advance:
        for index in range(architecture.layer_count + 1):
            converter.write_segment(output_directory / f"segment-{index}.onnx", index)
            advance(1)
    converter.write_attention(output_directory / "attention.onnx")
    embeddings = converter.read_tensor("model.embed_tokens.weight")
    head = converter.find_tensor("lm_head.weight")
    np.save(output_directory / "embeddings.npy", embeddings.astype(np.float16))
    if head is not None:
        np.save(output_directory / "head.npy", head.astype(np.float16))
    _write_head(output_directory / "head.onnx", embeddings if head is None else head)


def _write_head(path: Path, weight: np.ndarray) -> None:
    graph = Int8GraphBuilder()
    logits = graph.add_linear(graph.add_quantization("normalized", weight.shape[1]), weight)
    graph.write_model(path, {"normalized": _MATRIX}, {"logits": logits})


class _Converter:
    def __init__(self, directory: Path, architecture: Architecture) -> None:
        self.architecture = architecture
        self._paths: dict[str, Path] = {}
        for path in directory.glob("*.safetensors"):
            with safe_open(path, "numpy") as file:
                self._paths |= dict.fromkeys(file.keys(), path)

    def read_tensor(self, name: str) -> np.ndarray:
        with safe_open(self._paths[name], "numpy") as file:  # closing it releases the mapped pages
            return file.get_tensor(name)

    def find_tensor(self, name: str) -> np.ndarray | None:
        return self.read_tensor(name) if name in self._paths else None

    def write_segment(self, path: Path, index: int) -> None:
        graph, hidden, inputs = Int8GraphBuilder(), "residual", {"residual": _MATRIX}
        if index > 0:
            inputs["attention"] = _MATRIX
            hidden = self._add_feed_forward(graph, f"model.layers.{index - 1}")
        if index == self.architecture.layer_count:
            outputs = {"normalized": self._add_norm(graph, hidden, "model.norm")}
        else:
            inputs |= {name: [1, *_MATRIX] for name in ("cosines", "sines")}
            outputs = self._add_projections(graph, hidden, index)
        graph.write_model(path, inputs, {"hidden": hidden, **outputs})

    def write_attention(self, path: Path) -> None:
        graph, architecture = Int8GraphBuilder(), self.architecture
        key_shape = [1, None, architecture.key_head_count * architecture.head_size]
        past_shape = [1, architecture.key_head_count, None, architecture.head_size]
        inputs = {
            "queries": [1, None, architecture.head_count * architecture.head_size],
            "keys": key_shape,
            "values": key_shape,
            "mask": _MATRIX,
            "past_keys": past_shape,
            "past_values": past_shape,
        }
        outputs = {name: f"new_{name}" for name in ("attention", "all_keys", "all_values")}
        graph.add_node(
            "Attention",
            *inputs,
            outputs=list(outputs.values()),
            q_num_heads=architecture.head_count,
            kv_num_heads=architecture.key_head_count,
            scale=float(architecture.attention_scale),
        )
        graph.write_model(path, inputs, outputs)

    def _add_feed_forward(self, graph: Int8GraphBuilder, layer: str) -> str:
        """Add the attention's output projection and the gated MLP, and return the layer's hidden state."""
        hidden = self._add_residual(graph, "residual", "attention", f"{layer}.self_attn.o_proj")
        normalized = self._add_quantized_norm(graph, hidden, f"{layer}.post_attention_layernorm")
        gate, up = (
            self._add_linear(graph, normalized, f"{layer}.mlp.{name}_proj") for name in ("gate", "up")
        )
        activations = graph.add_node("Mul", graph.add_node("Mul", gate, graph.add_node("Sigmoid", gate)), up)
        return self._add_residual(graph, hidden, activations, f"{layer}.mlp.down_proj")

    def _add_projections(self, graph: Int8GraphBuilder, hidden: str, index: int) -> dict[str, str]:
        layer, architecture = f"model.layers.{index}", self.architecture
        normalized = self._add_quantized_norm(graph, hidden, f"{layer}.input_layernorm")
        outputs = {}
        for name, letter in (("queries", "q"), ("keys", "k")):
            head_count = architecture.head_count if letter == "q" else architecture.key_head_count
            heads = self._add_linear(graph, normalized, f"{layer}.self_attn.{letter}_proj")
            heads = graph.add_reshape(heads, 1, -1, head_count, architecture.head_size)
            if f"{layer}.self_attn.{letter}_norm.weight" in self._paths:
                heads = self._add_norm(graph, heads, f"{layer}.self_attn.{letter}_norm")
            heads = graph.add_reshape(heads, 1, -1, head_count * architecture.head_size)
            if architecture.is_rotary[index]:
                heads = graph.add_node("RotaryEmbedding", heads, "cosines", "sines", num_heads=head_count)
            outputs[name] = heads
        values = self._add_linear(graph, normalized, f"{layer}.self_attn.v_proj")
        return outputs | {"values": graph.add_node("Unsqueeze", values, np.array([0], np.int64))}

    def _add_residual(self, graph: Int8GraphBuilder, residual: str, value: str, name: str) -> str:
        weight = self.read_tensor(f"{name}.weight")
        quantized = graph.add_quantization(value, weight.shape[1])
        update = graph.add_linear(quantized, weight, self.find_tensor(f"{name}.bias"))
        scaled_update = graph.add_node("Mul", update, np.float32(self.architecture.residual_scale))
        return graph.add_node("Add", residual, scaled_update)

    def _add_linear(self, graph: Int8GraphBuilder, value: QuantizedInput, name: str) -> str:
        return graph.add_linear(value, self.read_tensor(f"{name}.weight"), self.find_tensor(f"{name}.bias"))

    def _add_quantized_norm(self, graph: Int8GraphBuilder, value: str, name: str) -> QuantizedInput:
        width = len(self.read_tensor(f"{name}.weight"))
        return graph.add_quantization(self._add_norm(graph, value, name), width)

    def _add_norm(self, graph: Int8GraphBuilder, value: str, name: str) -> str:
        weight = self.read_tensor(f"{name}.weight").astype(np.float32)
        return graph.add_node("RMSNormalization", value, weight, epsilon=self.architecture.norm_epsilon)
