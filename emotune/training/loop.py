"""The training loop: length-sorted batches, early stopping on a dev split, and resumable checkpoints."""

import hashlib
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from emotune.core.device import select_device
from emotune.core.progress import show_progress
from emotune.spaces.space import compute_checksums, compute_pair_checksums
from emotune.training.checkpoints import TrainingState
from emotune.training.network import LoRALinear, Network, TrainingTask


@dataclass
class TrainingDataset:
    """Texts, and for each task name a target per text. A NaN target is excluded from the loss."""

    texts: list[str]
    targets: dict[str, np.ndarray]
    # Returns a variant of the text at an index, for which the same targets hold.
    augment: Callable[[int, str, random.Random], str] = field(default=lambda _index, text, _rng: text)

    def compute_checksums(self, tasks: Sequence[TrainingTask]) -> np.ndarray:
        """Return the checksums of the texts, and of their (text, label) pairs in `tasks`."""
        pair_checksums = [
            compute_pair_checksums(self.texts, task.labels, self.targets[task.name])
            for task in tasks
            if task.kind == "single"
        ]
        return np.concatenate([compute_checksums(self.texts), *pair_checksums])


@dataclass(frozen=True)
class Schedule:
    """Learning rates and batch size. The repr is part of checkpoint fingerprints: do not rename fields."""

    epochs: int
    rate: float
    head_rate: float = 2e-3
    batch: int = 32
    patience: int = 2  # epochs with no better dev score before training stops
    seed: int = 0


def fit_network(
    network: Network,
    dataset: TrainingDataset,
    schedule: Schedule,
    compute_score: Callable[[Network], float],
    checkpoint: Path,
) -> list[float]:
    """Train `network`, restore its best epoch by `compute_score`, and return the score of each epoch."""
    _move_to_device(network)
    parameters = network.get_trainable_parameters()
    rates = {name: schedule.head_rate if name.startswith("heads.") else schedule.rate for name in parameters}
    groups = [
        {
            "params": [parameter for name, parameter in parameters.items() if rates[name] == rate],
            "lr": rate,
            "peak": rate,
        }
        for rate in sorted(set(rates.values()))
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)
    state = TrainingState(
        parameters, optimizer, checkpoint, _compute_run_fingerprint(dataset, schedule, parameters)
    )
    targets = {name: torch.from_numpy(values).float() for name, values in dataset.targets.items()}
    steps_per_epoch = math.ceil(len(dataset.texts) / schedule.batch)
    total_steps = steps_per_epoch * schedule.epochs

    with show_progress("Training", total_steps, initial=state.step) as advance:
        while len(state.scores) < schedule.epochs and state.count_epochs_since_best() < schedule.patience:
            network.train()
            epoch = len(state.scores)
            batches = list(_create_batches(network, dataset, schedule, epoch))
            for indices, tokens in batches[state.step - epoch * steps_per_epoch :]:
                # Seeded per step, so that a resumed run has the same dropout masks.
                torch.manual_seed(schedule.seed * total_steps + state.step)
                warmup_factor = (state.step + 1) / (0.06 * total_steps)
                decay_factor = (total_steps - state.step) / (0.94 * total_steps)
                for group in optimizer.param_groups:
                    group["lr"] = group["peak"] * min(warmup_factor, decay_factor)
                batch_targets = {name: values[indices] for name, values in targets.items()}
                _compute_batch_loss(network, tokens, batch_targets).backward()
                torch.nn.utils.clip_grad_norm_(parameters.values(), 2.0, foreach=True)
                optimizer.step()
                optimizer.zero_grad()
                state.record_step()
                advance(1)
            state.record_score(compute_score(network))
    network.load_state_dict(state.best_parameters, strict=False)
    return state.scores


@torch.no_grad()
def encode_texts(network: Network, texts: Sequence[str]) -> torch.Tensor:
    network.eval()
    tokens = network.tokenize_texts(texts)
    order = torch.tensor([len(text) for text in tokens]).argsort()
    with _create_autocast(network):
        vectors = torch.cat([network([tokens[index] for index in indices]) for indices in order.split(64)])
    return vectors[order.argsort()]


def predict_label_indices(network: Network, head_name: str, texts: Sequence[str]) -> list[int]:
    return list(network.heads[head_name](encode_texts(network, texts)).argmax(1).tolist())


def _move_to_device(network: Network) -> None:
    network.to(select_device())
    if _has_bfloat16(network):
        for module in network.modules():
            if isinstance(module, LoRALinear):
                module.frozen.bfloat16()  # avoids a conversion by autocast at every step


def _has_bfloat16(network: Network) -> bool:
    """Return True only for native bfloat16, since emulation is far slower than float32."""
    if network.encoder.device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return network.encoder.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _create_autocast(network: Network) -> torch.autocast:
    return torch.autocast(network.encoder.device.type, torch.bfloat16, enabled=_has_bfloat16(network))


def _create_batches(
    network: Network, dataset: TrainingDataset, schedule: Schedule, epoch: int
) -> Iterator[tuple[list[int], list[list[int]]]]:
    rng = random.Random(f"{schedule.seed}/{epoch}")
    tokens = network.tokenize_texts(
        [dataset.augment(index, text, rng) for index, text in enumerate(dataset.texts)]
    )
    order = sorted(range(len(tokens)), key=lambda index: len(tokens[index]) + 2 * rng.random())
    batches = [order[start : start + schedule.batch] for start in range(0, len(order), schedule.batch)]
    rng.shuffle(batches)
    return ((indices, [tokens[index] for index in indices]) for indices in batches)


def _compute_batch_loss(
    network: Network, tokens: list[list[int]], targets: dict[str, torch.Tensor]
) -> torch.Tensor:
    with _create_autocast(network):
        hidden, mask = network.compute_hidden_states(tokens)
    return network.compute_loss(hidden, mask, targets) / len(tokens)


def _compute_run_fingerprint(
    dataset: TrainingDataset, schedule: Schedule, parameters: dict[str, torch.Tensor]
) -> str:
    """Hash the dataset, the schedule and the initial parameters."""
    digest = hashlib.sha256(ascii((dataset.texts, schedule)).encode())
    for values in (
        *dataset.targets.values(),
        *(parameter.detach().cpu().numpy() for parameter in parameters.values()),
    ):
        digest.update(np.round(values, 2).tobytes())
    return digest.hexdigest()
