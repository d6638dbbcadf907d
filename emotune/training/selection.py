"""Saves the fine-tuned space or, if that is worse on dev, the frozen space with the head of `examples=`."""

import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save_file

from emotune.core.errors import InputError, format_argument
from emotune.core.records import Row
from emotune.core.storage import MANIFEST, build_directory, has_manifest, read_manifest
from emotune.metrics.classification import ConfusionCounts
from emotune.retrievers.bank import Bank
from emotune.spaces.fitted_space import USER_HEAD
from emotune.spaces.heads.classifier import CONTEXT_PARAMETERS_KEY, Classifier
from emotune.spaces.loading import resolve_space_directory
from emotune.spaces.serialization import open_space, read_heads, write_heads_and_manifest
from emotune.training.export import write_space
from emotune.training.loop import TrainingDataset
from emotune.training.network import Network

_REWRITTEN_FIELDS = ("kind", "format", "identity", "heads", "files")


class Comparison(NamedTuple):
    baseline_accuracy: float
    accuracy: float
    is_fine_tuned: bool


def write_better_space(
    network: Network, dataset: TrainingDataset, bank: Bank, dev_rows: list[Row], directory: Path
) -> Comparison:
    """Export `network` to `directory`, unless its dev accuracy or macro-F1 is below `bank.classifier`'s."""
    base, base_directory = bank.space, resolve_space_directory(bank.space.name)
    checksums = np.concatenate([base.training_checksums, dataset.compute_checksums(network.tasks[:1])])
    fields = {"version": 1, "english_only": base.english_only, "hostile_name": base.hostile_name_threshold}

    def score_classifier(classifier: Classifier) -> ConfusionCounts:
        return count_predictions(classifier.classify_rows(dev_rows)[1].argmax(axis=1), bank, dev_rows)

    with TemporaryDirectory() as name:
        candidate_directory = Path(name)
        write_space(network, dataset.texts, {USER_HEAD: dev_rows}, checksums, candidate_directory, **fields)
        trained = score_classifier(Classifier(open_space(candidate_directory, name), bank.labels))
        baseline = score_classifier(bank.classifier)
        if trained.accuracy >= baseline.accuracy and trained.macro_f1 >= baseline.macro_f1:
            build_directory(directory, lambda target: _copy_files(candidate_directory, target))
            return Comparison(baseline.accuracy, trained.accuracy, is_fine_tuned=True)
    if not has_manifest(base_directory):
        raise InputError(
            f"Fine-tuning {base.name} was worse on dev than its examples alone (accuracy "
            f"{trained.accuracy:.3f} against {baseline.accuracy:.3f}, macro-F1 {trained.macro_f1:.3f} "
            f"against {baseline.macro_f1:.3f}), so no space was saved. Label with "
            f"{format_argument('examples')} and that {format_argument('space')} instead."
        )
    build_directory(
        directory, lambda target: _write_fitted_space(bank.classifier, base_directory, checksums, target)
    )
    return Comparison(baseline.accuracy, baseline.accuracy, is_fine_tuned=False)


def count_predictions(predicted_indices: Iterable[int], bank: Bank, rows: list[Row]) -> ConfusionCounts:
    """Count the predictions. For a row with several gold labels, any of them is correct."""
    predicted_labels = [bank.labels.names[index] for index in predicted_indices]
    return ConfusionCounts(
        ([label] if label in row.labels else row.labels[:1], [label])
        for label, row in zip(predicted_labels, rows, strict=True)
    )


def _copy_files(source: Path, target: Path) -> None:
    for name in (MANIFEST, *read_manifest(source, "space")["files"]):
        shutil.copyfile(source / name, target / name)


def _write_fitted_space(
    classifier: Classifier, base_directory: Path, training_checksums: np.ndarray, directory: Path
) -> None:
    """Copy the space in `base_directory` to `directory`, and add `classifier` as its own head."""
    manifest = read_manifest(base_directory, "space")
    _copy_files(base_directory, directory)
    fields = {name: value for name, value in manifest.items() if name not in _REWRITTEN_FIELDS}
    if classifier.fitted:  # it is not fitted if the base was already trained on every example
        # The base's classifiers remain in the list, since each may be the prior of the next.
        entries = fields.get("classifiers", [])
        file_name = f"classifier-{len(entries)}.safetensors"
        arrays = {**classifier.fitted, CONTEXT_PARAMETERS_KEY: classifier.context_parameters}
        save_file(
            {name: np.asarray(array, order="C") for name, array in arrays.items()}, directory / file_name
        )
        fields["classifiers"] = [
            *entries,
            {"file": file_name, "labels": list(map(asdict, classifier.labels))},
        ]
    write_heads_and_manifest(directory, read_heads(base_directory), training_checksums, **fields)
