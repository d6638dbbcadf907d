"""The Llama-style architectures that are converted to ONNX, as a model's `config.json` describes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

ROTATION_SIZE = 64
_MODEL_TYPES = ("granite", "llama", "mistral", "qwen2", "qwen3", "smollm3")


@dataclass(frozen=True)
class Architecture:
    layer_count: int
    head_count: int
    key_head_count: int
    head_size: int
    norm_epsilon: float
    rotary_frequencies: np.ndarray
    is_rotary: list[bool]  # for each layer
    attention_scale: float
    embedding_scale: float
    residual_scale: float
    logit_scale: float


def parse_architecture(config: dict[str, Any]) -> Architecture | None:
    """Return None if the model uses anything that the converted graphs do not compute."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    has_window = config.get("sliding_window") and config.get("use_sliding_window", True)
    if (
        config.get("model_type") not in _MODEL_TYPES
        or config.get("hidden_act", "silu") != "silu"
        or rope.get("rope_type", rope.get("type", "default")) not in ("default", "llama3")
        or has_window
        or "quantization_config" in config
    ):
        return None
    head_count, layer_count = config["num_attention_heads"], config["num_hidden_layers"]
    head_size = config.get("head_dim") or config["hidden_size"] // head_count
    widths = (config["hidden_size"], config["intermediate_size"], head_count * head_size)
    if any(width % ROTATION_SIZE for width in widths):
        return None
    theta = rope.get("rope_theta") or config.get("rope_theta", 10_000)
    return Architecture(
        layer_count,
        head_count,
        config.get("num_key_value_heads") or head_count,
        head_size,
        config["rms_norm_eps"],
        _scale_frequencies(theta ** (-np.arange(0, head_size, 2) / head_size), rope),
        list(map(bool, config.get("no_rope_layers") or [1] * layer_count)),  # 1 means that a layer has RoPE
        attention_scale=config.get("attention_multiplier", head_size**-0.5),
        embedding_scale=config.get("embedding_multiplier", 1.0),
        residual_scale=config.get("residual_multiplier", 1.0),
        logit_scale=1 / config.get("logits_scaling", 1.0),
    )


def _scale_frequencies(frequencies: np.ndarray, rope: dict[str, Any]) -> np.ndarray:
    """Llama 3 divides its low frequencies by `factor`, and interpolates between those and the high ones."""
    if rope.get("rope_type") != "llama3":
        return frequencies
    period_counts = rope["original_max_position_embeddings"] * frequencies / (2 * np.pi)
    bounds = rope["low_freq_factor"], rope["high_freq_factor"]
    return frequencies * np.interp(period_counts, bounds, (1 / rope["factor"], 1))
