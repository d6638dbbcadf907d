"""A decoder on transformers, for a GPU and for the architectures that are not converted to ONNX.

Each sequence has its own pass, since the last bits of a floating-point product depend on its batch.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AutoModelForCausalLM
from transformers.utils import logging as transformers_logging

from emotune.runtime.sequence import DecoderOutput, InputSequence, KVCache

ATTENTION = "emotune_tree"


class _AttentionState:
    """A sequence's attention mask and positions, and the keys and values of its pass."""

    def __init__(self, sequence: InputSequence, device: torch.device) -> None:
        self.sequence = sequence
        self.cache: KVCache = {}
        self.mask = torch.from_numpy(sequence.build_attention_mask()).to(device)
        self.positions = self.mask.sum(1) - 1
        past_positions = torch.arange(self.mask.shape[1] - len(sequence), device=device)
        self.distances = self.positions[:, None] - torch.cat([past_positions, self.positions])


def _compute_attention(
    module: Any, query: Any, key: Any, value: Any, mask: None, *, state: _AttentionState, **options: Any
) -> tuple[torch.Tensor, None]:
    if past := state.sequence.past.get(module.layer_idx):
        key, value = torch.cat([past[0], key], 2), torch.cat([past[1], value], 2)
    if state.sequence.returns_cache:
        state.cache[module.layer_idx] = key, value
    window = options.get("sliding_window")
    visible = state.mask & (state.distances < window) if window else state.mask
    scale = options.get("scaling")
    output = scaled_dot_product_attention(query, key, value, visible, scale=scale, enable_gqa=True)
    return output.transpose(1, 2), None


AttentionInterface.register(ATTENTION, _compute_attention)


class TorchDecoder:
    def __init__(self, network: Any) -> None:
        self._network = network

    def __call__(self, sequences: list[InputSequence], layer_count: int | None = None) -> list[DecoderOutput]:
        return list(map(self._run_sequence, sequences))

    @torch.inference_mode()
    def _run_sequence(self, sequence: InputSequence) -> DecoderOutput:
        device, token_count = self._network.device, len(sequence.tokens)
        state = _AttentionState(sequence, device)
        output_indices = [token_count + index for index in sequence.output_indices]
        output = self._network(
            input_ids=torch.tensor([sequence.tokens + sequence.branches], device=device),
            position_ids=state.positions[None],
            logits_to_keep=torch.tensor(output_indices, dtype=torch.long, device=device),
            output_hidden_states=bool(sequence.hidden_layers),
            use_cache=False,
            state=state,
        )
        logits = output.logits[0] if sequence.vocabulary is None else output.logits[0][:, sequence.vocabulary]
        hidden_states = [output.hidden_states[layer][0, token_count - 1] for layer in sequence.hidden_layers]
        return DecoderOutput(_convert_tensor(logits), state.cache, list(map(_convert_tensor, hidden_states)))

    def has_only_attention_state(self) -> bool:
        """Return False if tokens also interact outside attention, as in a recurrent layer."""
        [prefix] = self([InputSequence((10, 11), {}, returns_cache=True)])
        return len(prefix.cache) == self._network.config.get_text_config().num_hidden_layers


def load_torch_decoder(directory: Path, device: str) -> TorchDecoder:
    with _hide_progress_bar():
        network = AutoModelForCausalLM.from_pretrained(
            directory,
            dtype=torch.float32 if device == "cpu" else torch.bfloat16,
            attn_implementation=ATTENTION,
            use_safetensors=True,
            local_files_only=True,
            trust_remote_code=False,
        )
    decoder = TorchDecoder(network.to(device).eval())
    if not network._supports_sdpa or not decoder.has_only_attention_state():
        raise ValueError(f"the embedded engine does not run {network.config.model_type} models")
    return decoder


def _convert_tensor(tensor: torch.Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()


@contextmanager
def _hide_progress_bar() -> Iterator[None]:
    was_enabled = transformers_logging.is_progress_bar_enabled()
    if was_enabled:
        transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        if was_enabled:
            transformers_logging.enable_progress_bar()
