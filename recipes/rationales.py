"""A network that predicts each mechanism's rationale tokens, and rates a reply by attending to them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from emotune.metrics.scorer import LEVELS, MECHANISMS
from emotune.training.bases import load_network
from emotune.training.loop import TrainingDataset
from emotune.training.network import MAX_TOKENS, Network, TrainingTask
from recipes.epitome_corpus import RatedReply

_RATIONALE_WEIGHT = 2.0


class RationaleNetwork(Network):
    """Its vector is the mean of the tokens, followed by a rationale-weighted mean for each mechanism."""

    def __init__(self, space: str) -> None:
        base_network = load_network(space, [])
        tasks = [TrainingTask(name, "single", len(LEVELS), LEVELS) for name in MECHANISMS]
        super().__init__(base_network.encoder, base_network.tokenizer, tasks)
        self.base = base_network.base
        self.heads["focus"] = nn.Linear(self.encoder.config.hidden_size, len(MECHANISMS))
        nn.init.constant_(self.heads["focus"].bias, -2.0)  # most tokens are outside any rationale

    @property
    def width(self) -> int:
        return super().width * (1 + len(MECHANISMS))

    def pool_tokens(self, hidden: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        attention = self.heads["focus"](hidden).masked_fill(~mask[..., None], -torch.inf).softmax(dim=1)
        return torch.cat([super().pool_tokens(hidden, mask), (attention.mT @ hidden).flatten(1)], dim=1)

    def compute_loss(
        self, hidden: torch.Tensor, mask: torch.Tensor, targets: dict[str, torch.Tensor]
    ) -> torch.Tensor:
        expected = targets["focus"][:, : hidden.shape[1]].to(hidden.device)
        has_target = ~expected.isnan()
        token_losses = functional.binary_cross_entropy_with_logits(
            self.heads["focus"](hidden), expected.nan_to_num(), reduction="none"
        )
        rationale_loss = ((token_losses * has_target).sum(dim=1) / has_target.sum(dim=1).clamp(min=1)).sum()
        return super().compute_loss(hidden, mask, targets) + _RATIONALE_WEIGHT * rationale_loss

    def build_dataset(self, passages: Sequence[RatedReply]) -> TrainingDataset:
        texts = [passage.reply for passage in passages]
        levels = np.eye(len(LEVELS), dtype=np.float32)[[passage.levels for passage in passages]]
        focus = np.full((len(texts), MAX_TOKENS, len(MECHANISMS)), np.nan, np.float32)
        for token_targets, passage, encoding in zip(
            focus, passages, self.tokenizer.encode_batch(texts), strict=True
        ):
            for token, (start, end) in enumerate(encoding.offsets):
                token_targets[token] = passage.rationale_mask[start:end].any(axis=0)
        return TrainingDataset(
            texts, {**dict(zip(MECHANISMS, levels.swapaxes(0, 1), strict=True)), "focus": focus}
        )
