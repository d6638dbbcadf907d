"""Loads the initial network for training, from a saved space or a Hugging Face encoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel

from emotune.core.errors import InputError, format_argument
from emotune.core.storage import has_manifest, read_manifest
from emotune.spaces.encoders.files import ADAPTER_FILE, GRAPH_FILE, TOKENIZER_FILE
from emotune.spaces.encoders.graph import MODEL_TYPES, read_weights
from emotune.spaces.encoders.pretrained import suppress_loading_output
from emotune.spaces.loading import resolve_space_directory
from emotune.spaces.serialization import get_normalization
from emotune.training.network import Network, TrainingTask

ADAPTER_RANK = 32
FIRST_ADAPTED_LAYER = 2


def load_network(name: str, tasks: Sequence[TrainingTask], adapter: bool = False) -> Network:
    """Load the space or hub model `name`, with a new head for each of `tasks`.

    With `adapter`, a hub model is frozen and gets a LoRA adapter. A saved space has one only if it was
    trained with one.
    """
    directory = resolve_space_directory(name)
    if not has_manifest(directory):
        network = _create_network(_load_pretrained_encoder(directory), directory, tasks)
        if adapter:
            network.add_adapter(name, ADAPTER_RANK, FIRST_ADAPTED_LAYER)
        return network
    manifest = read_manifest(directory, "space")
    if base := manifest["base"]:
        network = load_network(base, tasks, adapter=True)
        network.encoder.load_state_dict(load_file(directory / ADAPTER_FILE), strict=False)
    else:
        encoder = AutoModel.from_config(_load_config(directory), add_pooling_layer=False)
        encoder.load_state_dict(
            {name: torch.from_numpy(weight) for name, weight in read_weights(directory / GRAPH_FILE).items()}
        )
        network = _create_network(encoder, directory, tasks)
    network.normalization = get_normalization(manifest)
    return network


def _create_network(encoder: Any, directory: Path, tasks: Sequence[TrainingTask]) -> Network:
    return Network(encoder, Tokenizer.from_file(str(directory / TOKENIZER_FILE)), tasks)


def _load_pretrained_encoder(directory: Path) -> Any:
    with suppress_loading_output():
        return AutoModel.from_pretrained(
            directory,
            config=_load_config(directory),
            use_safetensors=True,
            add_pooling_layer=False,
            dtype=torch.float32,
        )


def _load_config(directory: Path) -> Any:
    # On short texts, eager attention has the faster backward pass, and attention dropout has no benefit.
    config = AutoConfig.from_pretrained(
        directory, attn_implementation="eager", attention_probs_dropout_prob=0.0
    )
    if (
        config.model_type not in MODEL_TYPES
        or config.hidden_act != "gelu"
        or not (directory / TOKENIZER_FILE).exists()
    ):
        raise InputError(
            f"The base model must be tiny, mini, roberta, or a model of type {', '.join(MODEL_TYPES)} "
            f"with a {TOKENIZER_FILE}, got {config.model_type}. Change {format_argument('space')}."
        )
    return config
