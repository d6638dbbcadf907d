"""Rebuilds the shipped spaces: `python -m recipes.shipped DATA`, or `make weights`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch

from emotune.core.hub import ROBERTA_MODEL, SEMANTIC_MODEL
from emotune.core.labels import load_preset
from emotune.core.records import Row
from emotune.core.storage import build_directory
from emotune.spaces.loading import WEIGHTS_DIRECTORY, load_space
from emotune.spaces.space import Space
from emotune.training.bases import load_network
from emotune.training.export import write_space
from emotune.training.loop import Schedule, TrainingDataset, encode_texts, fit_network, predict_label_indices
from emotune.training.network import Network, TrainingTask
from recipes.shipped_corpus import build_shipped_dataset, create_label_tasks, read_dev_rows
from recipes.vector_cache import encode_with_cache

VERSION = 1
# The pretrained MiniLM's vector, as an auxiliary target that preserves transfer to unseen labels.
_SEMANTIC_TASK = TrainingTask("meaning", "vector", 384, weight=4)
_TEACHER_WEIGHT = 0.5
_TINY_LAYERS = (0, 5)
_TINY_HOSTILE_NAME_THRESHOLD = 0.045  # tiny gives harmless names higher hostility scores
_RARE_LABEL_BOOST = {"tiny": 0.0, "mini": 0.1, "roberta": 0.0}  # chosen on dev
# Fitted on the 150 model-labelled dev messages in benchmarks/labels.
_SUPPORT_INVERSE_TEMPERATURE = {"tiny": 0.9, "mini": 0.5, "roberta": 0.5}


class SpaceBuilder:
    """Trains on the corpora in `data_directory`, and resumes from checkpoints in `work_directory`."""

    def __init__(self, data_directory: Path, work_directory: Path) -> None:
        self.data_directory, self.work_directory = data_directory, work_directory
        self.dev_rows = read_dev_rows(data_directory)

    def build_roberta(self) -> None:
        torch.manual_seed(0)
        network = load_network(ROBERTA_MODEL, [*create_label_tasks(), _SEMANTIC_TASK], adapter=True)
        stages = {
            "roberta-1": (3, 0, Schedule(epochs=2, rate=5e-4, head_rate=1e-3)),
            "roberta-2": (1, 3, Schedule(epochs=1, rate=3e-4, head_rate=5e-4, seed=1)),
        }
        for name, (edos_repeats, extra_repeats, schedule) in stages.items():
            dataset = self._build_dataset(edos_repeats, extra_repeats)
            fit_network(network, dataset, schedule, self._compute_dev_accuracy, self.work_directory / name)
        training_checksums = dataset.compute_checksums(network.tasks)
        self._write_space(self.work_directory / "teacher", network, dataset, training_checksums)
        self._write_shipped_space("roberta", network, dataset, training_checksums)

    def build_mini(self) -> None:
        """Distil `roberta`: its soft targets for every head and text, and its vectors."""
        dataset = self._build_dataset(edos_repeats=2, extra_repeats=2, for_distillation=True)
        training_checksums = dataset.compute_checksums(create_label_tasks())
        vectors = self._apply_teacher(load_space(self.work_directory / "teacher"), dataset)
        dataset.targets["teacher"] = vectors - vectors.mean(axis=0)
        torch.manual_seed(0)
        network = load_network(
            SEMANTIC_MODEL,
            [*create_label_tasks(), _SEMANTIC_TASK, TrainingTask("teacher", "vector", 768, weight=3)],
        )
        network.initialize_head("meaning", np.eye(_SEMANTIC_TASK.size, dtype=np.float32))
        fit_network(
            network,
            dataset,
            Schedule(epochs=4, rate=2e-4, patience=4),
            self._compute_dev_accuracy,
            self.work_directory / "mini",
        )
        self._write_shipped_space("mini", network, dataset, training_checksums)

    def build_tiny(self) -> None:
        """Distil `mini`'s predictions and vectors into two of its layers."""
        dataset = build_shipped_dataset(
            self.data_directory, edos_repeats=2, extra_repeats=2, for_distillation=True
        )
        training_checksums, teacher = dataset.compute_checksums(create_label_tasks()), load_space("mini")
        dataset.targets["meaning"] = self._apply_teacher(teacher, dataset)
        torch.manual_seed(0)
        network = load_network("mini", [*create_label_tasks(), replace(_SEMANTIC_TASK, weight=10)])
        network.select_layers(_TINY_LAYERS)
        network.initialize_head("meaning", np.eye(_SEMANTIC_TASK.size, dtype=np.float32))
        for name, head in teacher.heads.items():
            network.initialize_head(name, head.weight, head.bias)
        schedule = Schedule(epochs=2, rate=4e-4, head_rate=1e-3, batch=64)
        fit_network(network, dataset, schedule, self._compute_dev_accuracy, self.work_directory / "tiny")
        self._write_shipped_space(
            "tiny", network, dataset, training_checksums, hostile_name=_TINY_HOSTILE_NAME_THRESHOLD
        )

    def _apply_teacher(self, teacher: Space, dataset: TrainingDataset) -> np.ndarray:
        """Add the soft targets of `teacher` to `dataset`, and return the teacher's vectors."""
        vectors = encode_with_cache(
            self.work_directory, f"teacher-{teacher.identity}", dataset.texts, teacher.encode
        )
        _add_teacher_targets(dataset, teacher, vectors)
        return vectors

    def _build_dataset(
        self, edos_repeats: int, extra_repeats: int, for_distillation: bool = False
    ) -> TrainingDataset:
        dataset = build_shipped_dataset(self.data_directory, edos_repeats, extra_repeats, for_distillation)
        dataset.targets["meaning"] = encode_with_cache(
            self.work_directory,
            "meanings",
            dataset.texts,
            lambda texts: encode_texts(load_network(SEMANTIC_MODEL, []), texts).numpy(),
        )
        return dataset

    def _compute_dev_accuracy(self, network: Network) -> float:
        accuracies = {}
        for head, all_rows in self.dev_rows.items():
            rows = [row for row in all_rows if len(row.labels) == 1]
            predicted_indices = predict_label_indices(network, head, [row.text for row in rows])
            is_correct = [
                load_preset(head).names[index] in row.labels
                for index, row in zip(predicted_indices, rows, strict=True)
            ]
            accuracies[head] = round(float(np.mean(is_correct)), 4)
        click.echo(f"dev accuracy: {accuracies}", err=True)
        return float(
            np.average(list(accuracies.values()), weights=[len(rows) for rows in self.dev_rows.values()])
        )

    def _write_shipped_space(
        self,
        name: str,
        network: Network,
        dataset: TrainingDataset,
        training_checksums: np.ndarray,
        **fields: float,
    ) -> None:
        _adjust_heads(
            network, self.dev_rows["goemotions"], _RARE_LABEL_BOOST[name], _SUPPORT_INVERSE_TEMPERATURE[name]
        )
        self._write_space(WEIGHTS_DIRECTORY / name, network, dataset, training_checksums, **fields)

    def _write_space(
        self,
        directory: Path,
        network: Network,
        dataset: TrainingDataset,
        training_checksums: np.ndarray,
        **extra_fields: float,
    ) -> None:
        fields = {"version": VERSION, "english_only": True, **extra_fields}
        build_directory(
            directory,
            lambda temporary_directory: write_space(
                network, dataset.texts, self.dev_rows, training_checksums, temporary_directory, **fields
            ),
        )


@torch.no_grad()
def _adjust_heads(network: Network, dev_rows: list[Row], boost: float, inverse_temperature: float) -> None:
    """Average GoEmotions' two layers, which scores better, and boost rare labels for a higher macro-F1."""
    heads, counts = network.heads, Counter(label for row in dev_rows for label in row.labels)
    for single, multi in zip(
        heads["goemotions"].parameters(), heads["goemotions_multi"].parameters(), strict=True
    ):
        single.lerp_(multi, 0.5)
    bias = heads["goemotions"].bias
    bias -= boost * bias.new_tensor([counts[name] + 1 for name in load_preset("goemotions").names]).log()
    for values in heads["support"].parameters():
        values *= inverse_temperature


def _add_teacher_targets(dataset: TrainingDataset, teacher: Space, vectors: np.ndarray) -> None:
    """Mix the teacher's probabilities into each target. A missing single-label target gets only those."""
    for name, head in teacher.heads.items():
        dataset.targets[name] = (1 - _TEACHER_WEIGHT) * np.nan_to_num(dataset.targets[name])
        dataset.targets[name] += _TEACHER_WEIGHT * head(vectors)
    gold, probabilities = (
        dataset.targets["goemotions_multi"],
        teacher.heads["goemotions"].compute_multi_label_probabilities(vectors),
    )
    gold += _TEACHER_WEIGHT * (probabilities - gold)


@click.command()
@click.argument(
    "data_directory", metavar="DATA", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--work", "work_directory", type=Path, default="runs", help="The directory for checkpoints.")
def main(data_directory: Path, work_directory: Path) -> None:
    """Rebuild the shipped weights from DATA/goemotions and DATA/edos."""
    builder = SpaceBuilder(data_directory, work_directory)
    builder.build_roberta()
    builder.build_mini()
    builder.build_tiny()


if __name__ == "__main__":
    main()
