"""The empathy scorer on EPITOME's test split, and its speed: python -m benchmarks.empathy DATA [PART ...]."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks import EMOTUNE_COMMAND
from benchmarks.corpora import get_corpus_directory, sample_rows, write_csv
from benchmarks.measures import measure_command, print_row
from emotune.core.hub import fetch_model
from emotune.metrics.classification import ConfusionCounts
from emotune.metrics.empathy import score_pairs
from emotune.metrics.scorer import MECHANISMS
from emotune.spaces.encoders.pretrained import suppress_loading_output
from recipes.epitome_corpus import read_split, read_training_pairs

RESAMPLE_COUNT, PEER_PAIR_COUNT = 1000, 128


def benchmark_accuracy() -> None:
    """Score the test split. A reply that the scorer flags for review counts as level 0."""
    train, test = read_training_pairs(get_corpus_directory()), read_split(get_corpus_directory(), "test")
    shared_messages = {pair.message for pair in train} & {pair.message for pair in test}
    print(f"{len(train)} training pairs, which share {len(shared_messages)} posts with the test split.\n")
    gold = np.array([pair.levels for pair in test])
    replies, messages = [pair.reply for pair in test], [pair.message for pair in test]
    predicted, mismatched = (
        np.array(
            [
                [level or 0 for level in scores[:3]]
                for scores in score_pairs(zip(paired_messages, replies, strict=True))
            ]
        )
        for paired_messages in (messages, messages[1:] + messages[:1])
    )
    resamples = np.random.default_rng(0).integers(len(test), size=(RESAMPLE_COUNT, len(test)))
    print_row(
        "mechanism", "n", "macro-F1", "accuracy", "F1 (n) of levels 0, 1, 2", "macro-F1, wrong messages"
    )
    for name, expected, predictions, mismatched_predictions in zip(
        MECHANISMS, gold.T, predicted.T, mismatched.T, strict=True
    ):
        confusion_counts = build_confusion_counts(expected, predictions)
        low, high = np.quantile(
            [
                build_confusion_counts(expected[indices], predictions[indices]).macro_f1
                for indices in resamples
            ],
            [0.025, 0.975],
        )
        levels = ", ".join(
            f"{confusion_counts.compute_f1(level):.2f} ({confusion_counts.gold[level]})" for level in range(3)
        )
        f1 = f"{confusion_counts.macro_f1:.3f} ({low:.3f} to {high:.3f})"
        print_row(
            name,
            confusion_counts.row_count,
            f1,
            confusion_counts.accuracy,
            levels,
            build_confusion_counts(expected, mismatched_predictions).macro_f1,
        )


def build_confusion_counts(gold: np.ndarray, predictions: np.ndarray) -> ConfusionCounts:
    return ConfusionCounts(zip(gold[:, None].tolist(), predictions[:, None].tolist(), strict=True))


def benchmark_speed() -> None:
    pairs = [
        (pair.message, pair.reply)
        for split in ("train", "dev", "test")
        for pair in read_split(get_corpus_directory(), split)
    ]
    with tempfile.TemporaryDirectory() as temporary_directory:
        input_path = write_csv(Path(temporary_directory, "pairs.csv"), ["text", "reply"], pairs)
        measurement = measure_command(
            *EMOTUNE_COMMAND, "score", input_path, "-o", Path(temporary_directory, "scores.csv")
        )
    throughput, peer_throughput = (
        len(pairs) / measurement.seconds,
        measure_roberta_throughput(sample_rows(pairs, PEER_PAIR_COUNT)),
    )
    print_row("scorer", "n", "pairs a second", "peak MB", "times roberta-base")
    print_row(
        "emotune score, with start-up",
        len(pairs),
        round(throughput),
        round(measurement.megabytes),
        f"{throughput / peer_throughput:.1f}",
    )
    print_row("roberta-base, without start-up", PEER_PAIR_COUNT, f"{peer_throughput:.1f}", "", "")


@torch.inference_mode()
def measure_roberta_throughput(pairs: list[tuple[str, str]]) -> float:
    """Return the pairs per second of one pass for all three mechanisms. EPITOME's model needs six passes.

    Inputs are truncated to 128 tokens, and batched in order of length.
    """
    model_directory = fetch_model("FacebookAI/roberta-base")
    with suppress_loading_output():
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            model_directory, num_labels=9
        ).eval()
        tokenize = transformers.AutoTokenizer.from_pretrained(model_directory)
    pairs = sorted(pairs, key=lambda pair: sum(map(len, pair)))
    start_time = time.perf_counter()
    for start in range(0, len(pairs), 16):
        model(
            **tokenize(
                pairs[start : start + 16], padding=True, truncation=True, max_length=128, return_tensors="pt"
            )
        )
    return len(pairs) / (time.perf_counter() - start_time)


if __name__ == "__main__":
    for part in sys.argv[2:] or ("accuracy", "speed"):
        {"accuracy": benchmark_accuracy, "speed": benchmark_speed}[part]()
