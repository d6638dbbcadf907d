"""Compares how training recipes generalize: short MiniLM runs with some labels withheld, scored on dev."""

import tempfile
from pathlib import Path

import numpy as np
import torch

import emotune
from benchmarks.corpora import load_corpus, load_labelled_columns, sample_per_label, sample_rows
from benchmarks.measures import predict_emotions, print_row, score_predictions
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.labels import load_preset
from emotune.core.records import Row
from emotune.metrics.intervals import estimate_paired_difference
from emotune.spaces.space import compute_checksums
from emotune.training.bases import load_network
from emotune.training.export import write_space
from emotune.training.loop import Schedule, TrainingDataset, encode_texts, fit_network
from emotune.training.network import TrainingTask

WITHHELD_LABELS = {
    "jealous",
    "lonely",
    "nostalgic",
    "prepared",
    "trusting",
    "embarrassed",
    "proud",
    "disgusted",
    "anxious",
    "grateful",
}
WITHHELD_SYNONYMS = {"embarrassment", "pride", "disgust", "nervousness", "gratitude"}


def train_space(weight: float, directory: Path) -> Path:
    """Train a space. `weight` scales the loss on the base model's vectors; 0 is plain fine-tuning."""
    heads = {
        "goemotions": sample_rows(load_corpus("goemotions", "train"), 14_000),
        "empathetic": load_corpus("edos", "train"),
    }
    training_rows = [
        (head, row)
        for head, rows in heads.items()
        for row in rows
        if row.labels[0] not in WITHHELD_LABELS | WITHHELD_SYNONYMS
    ]
    texts, tasks, targets = (
        [row.text for _, row in training_rows],
        [TrainingTask("meaning", "vector", 384, weight=weight)],
        {},
    )
    for head in heads:
        names = [name for name in load_preset(head).names if name not in WITHHELD_LABELS | WITHHELD_SYNONYMS]
        tasks.append(TrainingTask(head, "single", len(names), tuple(names)))
        targets[head] = np.array(
            [
                [name in row.labels if row_head == head else np.nan for name in names]
                for row_head, row in training_rows
            ]
        )
    torch.manual_seed(0)
    network = load_network(SEMANTIC_MODEL, tasks)
    network.initialize_head("meaning", np.eye(384, dtype=np.float32))
    targets["meaning"] = encode_texts(network, texts).numpy()
    fit_network(
        network,
        TrainingDataset(texts, targets),
        Schedule(epochs=1, rate=1.5e-4),
        lambda _: 0.0,
        directory / "checkpoint",
    )
    (space := directory / "space").mkdir()
    write_space(network, texts, {}, compute_checksums(texts), space, version=1, english_only=True)
    return space


def evaluate_transfer(space: object) -> dict[str, np.ndarray]:
    def load_withheld_rows(split: str) -> list[Row]:
        return [row for row in load_corpus("intents", split) if row.labels[0] in WITHHELD_LABELS]

    def score_rows(rows: list[Row], examples: list[Row] | None, **settings: object) -> np.ndarray:
        example_sets = [sample_per_label(examples, 16, seed) for seed in range(3)] if examples else [None]
        programs = [
            emotune.EICL(example_set, space=space, lm="none", **settings) for example_set in example_sets
        ]
        return np.mean(
            [score_predictions(rows, predict_emotions(program, rows)) for program in programs], axis=0
        )

    epitome = [
        load_labelled_columns(f"epitome/explorations-{split}.csv", "response_post", "level")
        for split in ("train", "dev")
    ]
    return {
        "withheld labels, names alone": score_rows(
            load_withheld_rows("dev"), None, labels=sorted(WITHHELD_LABELS)
        ),
        "withheld labels, 16 examples each": score_rows(
            load_withheld_rows("dev"), load_withheld_rows("train")
        ),
        "EPITOME exploration, 16 examples each": score_rows(epitome[1], epitome[0]),
    }


def main() -> None:
    results = {"untuned": evaluate_transfer(SEMANTIC_MODEL)}
    for name, weight in {"plain fine-tune": 0, "with the base's vectors": 4}.items():
        with tempfile.TemporaryDirectory() as temporary_directory:
            results[name] = evaluate_transfer(train_space(weight, Path(temporary_directory)))
    print_row("dev accuracy", "n", *results, "gain over plain")
    for task, correct in results["with the base's vectors"].items():
        print_row(
            task,
            len(correct),
            *(scores[task].mean() for scores in results.values()),
            estimate_paired_difference(correct, results["plain fine-tune"][task]),
        )


if __name__ == "__main__":
    main()
