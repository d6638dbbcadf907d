"""The semantic encoder as an ONNX graph, for CPUs, since importing torch takes seconds."""

import json
from pathlib import Path

from safetensors.numpy import load_file

from emotune.core.cache import get_or_build_entry
from emotune.core.hub import SEMANTIC_MODEL
from emotune.spaces.encoders.encoder import Encoder, load_onnx_encoder
from emotune.spaces.encoders.files import CONFIG_FILE, GRAPH_FILE, GRAPH_VERSION, TOKENIZER_FILE


def load_semantic_encoder(directory: Path, identity: str) -> Encoder:
    """Return an unquantized encoder, whose vectors equal sentence-transformers' once they are normalized."""

    def build_entry(entry_directory: Path) -> str:
        from emotune.spaces.encoders.graph import write_graph

        config = json.loads((directory / CONFIG_FILE).read_bytes())
        weights = load_file(directory / "model.safetensors")
        write_graph(weights, config, entry_directory / GRAPH_FILE, quantized=False)
        return f"{SEMANTIC_MODEL} as ONNX"

    entry_directory = get_or_build_entry("graphs", identity, GRAPH_VERSION, build_entry)
    return load_onnx_encoder(entry_directory / GRAPH_FILE, directory / TOKENIZER_FILE)
