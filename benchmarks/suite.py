"""The evaluation suite: five tasks that no shipped space was trained on. Its score is their mean macro-F1."""

import csv
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.corpora import get_corpus_directory, load_corpus, sample_per_label, sample_rows
from emotune.core.records import Row
from emotune.experiments.corpora import get_split_path
from emotune.experiments.datasets import SPLITS

EXAMPLES_PER_LABEL = 16
ROW_COUNTS = {"dev": 160, "test": 240}
_DIALOGUE_LABELS = ("angry", "afraid", "sad", "joyful", "guilty", "surprised", "disappointed", "grateful")
_BOOTSTRAP_COUNT = 1000


@dataclass(frozen=True)
class SuiteTask:
    name: str
    labels: list[str] | str
    examples: list[Row]
    rows: dict[str, list[Row]]  # by split. No example is among them


@cache
def load_suite() -> list[SuiteTask]:
    star_labels = {"1": "negative", "5": "positive"}
    ride_rows = [
        Row(row["text"], (star_labels[row["stars"]],))
        for row in read_unseen_file("ride-app")
        if row["stars"] in star_labels
    ]
    return [
        load_unseen_task("app-emotions"),
        load_unseen_task("emoevent-en"),
        _split_by_hash("ride-app", ride_rows),
        _create_task("meld", "four", *(load_corpus("meld", split) for split in SPLITS)),
        _create_task("dialogues", list(_DIALOGUE_LABELS), *map(_read_opening_turns, SPLITS)),
    ]


def load_unseen_task(name: str) -> SuiteTask:
    rows = [Row(row["text"], (row["label"],)) for row in read_unseen_file(name) if ";" not in row["label"]]
    return _split_by_hash(name, rows)


def read_unseen_file(name: str) -> list[dict[str, str]]:
    with (get_corpus_directory() / "unseen" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def is_dev_text(text: str) -> bool:
    return hashlib.sha256(text.encode()).digest()[-1] % 2 == 0


def _split_by_hash(name: str, rows: list[Row]) -> SuiteTask:
    dev_rows = [row for row in rows if is_dev_text(row.text)]
    test_rows = [row for row in rows if not is_dev_text(row.text)]
    return _create_task(name, sorted({row.labels[0] for row in rows}), dev_rows, dev_rows, test_rows)


def _create_task(
    name: str, labels: list[str] | str, train_rows: list[Row], dev_rows: list[Row], test_rows: list[Row]
) -> SuiteTask:
    examples = sample_per_label(train_rows, EXAMPLES_PER_LABEL)
    example_texts = {row.text for row in examples}
    rows = {
        split: sample_rows([row for row in split_rows if row.text not in example_texts], ROW_COUNTS[split])
        for split, split_rows in (("dev", dev_rows), ("test", test_rows))
    }
    return SuiteTask(name, labels, examples, rows)


def _read_opening_turns(split: str) -> list[Row]:
    path = get_split_path(get_corpus_directory(), "empathetic-dialogues", split)
    with path.open(encoding="utf-8", newline="") as file:
        return [
            Row(row["utterance"], (row["context"],))
            for row in csv.DictReader(file)
            if row["utterance_idx"] == "1" and row["context"] in _DIALOGUE_LABELS
        ]


class TaskResult:
    """The predictions for one task's rows. A row with no prediction is wrong."""

    def __init__(self, rows: Sequence[Row], predictions: Sequence[str | None]) -> None:
        names = np.array(sorted({row.labels[0] for row in rows}))
        self.gold = np.array([row.labels[0] for row in rows])[:, None] == names
        self.predicted = np.array([prediction or "" for prediction in predictions])[:, None] == names
        self.is_correct = (self.gold & self.predicted).any(axis=1)

    def compute_macro_f1(self, indices: np.ndarray | slice = slice(None)) -> float:
        gold, predicted = self.gold[indices], self.predicted[indices]
        f1 = 2 * (gold & predicted).sum(axis=0) / (gold.sum(axis=0) + predicted.sum(axis=0)).clip(1)
        return float(f1[gold.any(axis=0)].mean())


def compute_suite_score(results: Sequence[TaskResult]) -> float:
    return float(np.mean([result.compute_macro_f1() for result in results]))


def format_gain(results: Sequence[TaskResult], baselines: Sequence[TaskResult]) -> str:
    """Return the difference of the suite scores in points, with a 95% paired bootstrap interval."""
    generator, gains = np.random.default_rng(0), np.zeros(_BOOTSTRAP_COUNT)
    for result, baseline in zip(results, baselines, strict=True):
        samples = generator.integers(len(result.gold), size=(_BOOTSTRAP_COUNT, len(result.gold)))
        gains += [result.compute_macro_f1(sample) - baseline.compute_macro_f1(sample) for sample in samples]
    low, high = 100 * np.percentile(gains / len(results), (2.5, 97.5))
    gain = 100 * (compute_suite_score(results) - compute_suite_score(baselines))
    return f"{gain:+.1f} ({low:+.1f} to {high:+.1f})"
