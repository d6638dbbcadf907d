"""A decoder's input and output for one sequence."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

type Tokens = tuple[int, ...]
type KVCache = dict[int, tuple[Any, Any]]  # each layer's keys and values, of shape (1, heads, tokens, size)


def count_cached_tokens(cache: KVCache) -> int:
    return int(next(iter(cache.values()))[0].shape[2]) if cache else 0


@dataclass
class InputSequence:
    """Tokens that follow `past`, and then `branches`, each after its parent (-1: the last token)."""

    tokens: Tokens
    past: KVCache
    branches: Tokens = ()
    parents: Tokens = ()
    output_indices: list[int] = field(default_factory=lambda: [-1])  # indexed like `parents`
    vocabulary: list[int] | None = None  # the tokens whose logits are returned; None for all
    returns_cache: bool = False
    hidden_layers: Tokens = ()  # the last of `tokens` has its hidden state returned after each of these

    def __len__(self) -> int:
        return len(self.tokens) + len(self.branches)

    def build_attention_mask(self) -> np.ndarray:
        """Return, for each token and branch, whether it attends to each token of `past` and of this input."""
        past_length = count_cached_tokens(self.past)
        mask = np.tri(len(self), past_length + len(self), past_length, dtype=bool)
        for index, parent in enumerate(self.parents, len(self.tokens)):
            mask[index] = mask[len(self.tokens) + parent]
            mask[index, past_length + index] = True
        return mask


class DecoderOutput(NamedTuple):
    logits: np.ndarray  # a row for each of the sequence's `output_indices`
    cache: KVCache  # empty unless `returns_cache`
    hidden_states: list[np.ndarray]


class Decoder(Protocol):
    def __call__(self, sequences: list[InputSequence], layer_count: int | None = None) -> list[DecoderOutput]:
        """Each output is independent of the other `sequences`. With `layer_count`, it has no logits."""
