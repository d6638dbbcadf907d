"""Writes the embedded LM's weights as GGUF, since neither llama.cpp's binaries nor Ollama convert Granite."""

import json
import subprocess
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (registers bfloat16 with NumPy)
import numpy as np
from safetensors import safe_open

from emotune.core.cache import get_or_build_entry
from emotune.core.hub import EMBEDDED_MODEL, fetch_model
from emotune.runtime.revision import get_revision, read_config

QUANTIZATIONS = ("Q8_0", "Q4_0")


def export_gguf_files() -> dict[str, Path]:
    """Return a cached file for each of `QUANTIZATIONS`."""

    def build_entry(directory: Path) -> str:
        _write_bfloat16_file(fetch_model(EMBEDDED_MODEL), source := directory / "source.gguf")
        for name in QUANTIZATIONS:
            subprocess.run(
                ["llama-quantize", source, directory / f"{name}.gguf", name], check=True, capture_output=True
            )
        source.unlink()
        return "the embedded LM in GGUF, for a benchmark"

    entry = get_or_build_entry("graphs", "benchmark-gguf", get_revision(EMBEDDED_MODEL), build_entry)
    return {name: entry / f"{name}.gguf" for name in QUANTIZATIONS}


def _write_bfloat16_file(directory: Path, path: Path) -> None:
    config, writer = read_config(directory), gguf.GGUFWriter(path, "granite")
    _add_hyperparameters(writer, config)
    _add_vocabulary(writer, directory, config["vocab_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for shard in sorted(directory.glob("*.safetensors")):
        with safe_open(shard, "numpy") as file:
            for name in file.keys():  # noqa: SIM118 (it is no mapping)
                tensor, gguf_name = file.get_tensor(name), names.get_name(name, (".weight",))
                if name.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp interleaves RoPE's pairs
                    halves = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1])
                    tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
                if tensor.ndim == 1:
                    writer.add_tensor(gguf_name, tensor.astype(np.float32))
                else:
                    writer.add_tensor(
                        gguf_name, tensor.view(np.uint8), raw_dtype=gguf.GGMLQuantizationType.BF16
                    )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_hyperparameters(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _add_vocabulary(writer: gguf.GGUFWriter, directory: Path, size: int) -> None:
    tokenizer = json.loads((directory / "tokenizer.json").read_bytes())
    special_tokens = {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
    tokens = {index: text for text, index in tokenizer["model"]["vocab"].items()} | special_tokens
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("refact")
    writer.add_token_list([tokens[index] for index in range(size)])
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if index in special_tokens else gguf.TokenType.NORMAL
            for index in range(size)
        ]
    )
    gguf.SpecialVocab(directory, load_merges=True).add_to_gguf(writer)
