"""An encoder with a linear head for each training task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import nn
from torch.nn import functional

from emotune.text.normalization import DEFAULT_NORMALIZATION, NORMALIZERS

MAX_TOKENS = 128


@dataclass(frozen=True)
class TrainingTask:
    """One head's objective: single-label or multi-label classification, or another encoder's vector."""

    name: str
    kind: Literal["single", "multi", "vector"]
    size: int
    labels: tuple[str, ...] = ()
    weight: float = 1.0

    def compute_loss(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Return the loss summed over the rows."""
        if self.kind == "single":
            return functional.cross_entropy(outputs, targets, reduction="sum")
        if self.kind == "multi":
            return functional.binary_cross_entropy_with_logits(outputs, targets, reduction="sum")
        return (1 - functional.cosine_similarity(outputs, targets)).sum()


class LoRALinear(nn.Module):
    """A frozen linear layer plus a trained update `up @ down` (LoRA)."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        flat = hidden.flatten(0, 1)
        updated = torch.addmm(self.frozen(flat), flat @ self.down.T, self.up.T)
        return updated.unflatten(0, hidden.shape[:2])


class Network(nn.Module):
    def __init__(self, encoder: nn.Module, tokenizer: Tokenizer, tasks: Sequence[TrainingTask]) -> None:
        super().__init__()
        self.encoder, self.tokenizer, self.heads = encoder, tokenizer, nn.ModuleDict()
        self.tasks: list[TrainingTask] = []
        for task in tasks:
            self.add_task(task)
        self.base: str | None = None  # the hub model under the adapter, if there is one
        self.normalization = DEFAULT_NORMALIZATION
        # Frozen embeddings keep words absent from the training rows close to related words in them.
        encoder.embeddings.requires_grad_(False)
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)

    @property
    def width(self) -> int:
        """The dimension of the vectors that `pool_tokens` returns."""
        return int(self.encoder.config.hidden_size)

    def add_task(self, task: TrainingTask) -> None:
        self.tasks.append(task)
        self.heads[task.name] = nn.Linear(self.width, task.size)

    def add_adapter(self, base: str, rank: int, first_layer: int) -> None:
        """Freeze the encoder, and train low-rank updates to its linear layers from `first_layer` up."""
        self.base = base
        self.encoder.requires_grad_(False)
        for module in self.encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0  # the low rank is enough regularization
        for layer in self.encoder.encoder.layer[first_layer:]:
            for name, module in list(layer.named_modules()):
                if isinstance(module, nn.Linear):
                    layer.set_submodule(name, LoRALinear(module, rank))

    def select_layers(self, layer_indices: Sequence[int]) -> None:
        self.encoder.encoder.layer = nn.ModuleList(
            self.encoder.encoder.layer[index] for index in layer_indices
        )
        self.encoder.config.num_hidden_layers = len(layer_indices)

    def initialize_head(self, name: str, weight: np.ndarray, bias: np.ndarray | float = 0.0) -> None:
        self.heads[name].weight.data[:] = torch.from_numpy(weight)
        self.heads[name].bias.data[:] = torch.as_tensor(bias)

    def tokenize_texts(self, texts: Sequence[str]) -> list[list[int]]:
        normalized_texts = list(map(NORMALIZERS[self.normalization], texts))
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(normalized_texts)]

    def forward(self, texts: Sequence[Sequence[int]]) -> torch.Tensor:
        return self.pool_tokens(*self.compute_hidden_states(texts))

    def compute_hidden_states(self, texts: Sequence[Sequence[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the last hidden layer, and a mask that is False for padding."""
        pad_token_id = self.encoder.config.pad_token_id
        ids = nn.utils.rnn.pad_sequence(
            [torch.tensor(token_ids) for token_ids in texts], batch_first=True, padding_value=pad_token_id
        )
        lengths = torch.tensor([len(text) for text in texts])[:, None]
        mask = (torch.arange(ids.shape[1]) < lengths).to(self.encoder.device)
        hidden = self.encoder(input_ids=ids.to(mask.device), attention_mask=mask).last_hidden_state
        return hidden.float(), mask

    def pool_tokens(self, hidden: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def compute_loss(
        self, hidden: torch.Tensor, mask: torch.Tensor, targets: dict[str, torch.Tensor]
    ) -> torch.Tensor:
        """Return the loss summed over the rows and the tasks."""
        vectors = self.pool_tokens(hidden, mask)
        total = vectors.new_zeros(())
        for task in self.tasks:
            expected = targets[task.name].to(vectors.device)
            has_target = ~expected[:, 0].isnan()
            total = total + task.weight * task.compute_loss(
                self.heads[task.name](vectors[has_target]), expected[has_target]
            )
        return total

    def get_trainable_parameters(self) -> dict[str, torch.Tensor]:
        return {name: values for name, values in self.named_parameters() if values.requires_grad}
