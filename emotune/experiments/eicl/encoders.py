"""E-ICL's auxiliary models. Each is trained on one corpus and evaluated on the others."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from emotune.core.cache import get_or_build_entry
from emotune.core.records import Row
from emotune.core.storage import compute_fingerprint
from emotune.spaces.fitted_space import USER_HEAD
from emotune.spaces.loading import load_space
from emotune.spaces.space import Head, Space
from emotune.training.bases import load_network
from emotune.training.checkpoints import open_checkpoint
from emotune.training.export import write_space
from emotune.training.loop import Schedule, TrainingDataset, fit_network, predict_label_indices
from emotune.training.network import Network, TrainingTask

_SCHEDULE = Schedule(epochs=1, rate=5e-4, head_rate=1e-3)


def train_auxiliary_space(base: str, train_rows: list[Row], dev_rows: list[Row]) -> Space:
    """Train an adapter on the hub model `base`. The result and its checkpoints are cached."""
    labels = sorted({row.labels[0] for row in train_rows})
    dev_rows = [row for row in dev_rows if row.labels[0] in labels]
    key = compute_fingerprint(base, [(row.text, row.labels) for row in train_rows], _SCHEDULE)

    def compute_dev_accuracy(network: Network) -> float:
        predicted_indices = predict_label_indices(network, USER_HEAD, [row.text for row in dev_rows])
        return float(
            np.mean(
                [labels[index] in row.labels for index, row in zip(predicted_indices, dev_rows, strict=True)]
            )
        )

    def build_entry(entry: Path) -> str:
        torch.manual_seed(0)
        network = load_network(
            base, [TrainingTask(USER_HEAD, "single", len(labels), tuple(labels))], adapter=True
        )
        targets = np.eye(len(labels), dtype=np.float32)[[labels.index(row.labels[0]) for row in train_rows]]
        dataset = TrainingDataset([row.text for row in train_rows], {USER_HEAD: targets})
        with open_checkpoint(key) as checkpoint:
            [*_, score] = fit_network(network, dataset, _SCHEDULE, compute_dev_accuracy, checkpoint)
            (directory := entry / "space").mkdir()
            training_checksums = dataset.compute_checksums(network.tasks)
            write_space(
                network, dataset.texts, {}, training_checksums, directory, version=1, english_only=False
            )
        return (
            f"{base} trained on {len(train_rows):,} rows of {len(labels)} labels, "
            f"with dev accuracy {score:.3f}"
        )

    return load_space(get_or_build_entry("spaces", key, None, build_entry) / "space")


def restrict_labels(space: Space, names: dict[str, str]) -> Space:
    """Return `space` with only the labels in `names`, a map from the corpus's names to the space's."""
    head = space.heads[USER_HEAD]
    indices = [list(head.labels).index(name) for name in names.values()]
    return replace(space, heads={USER_HEAD: Head(list(names), head.weight[indices], head.bias[indices])})
