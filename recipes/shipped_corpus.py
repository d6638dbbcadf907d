"""The training data of the shipped spaces: GoEmotions, EDOS and model-written texts."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emotune.core.labels import load_preset
from emotune.core.records import Row
from emotune.core.starter_rows import starter_rows, written_rows
from emotune.data.source import open_source, read_rows
from emotune.training.loop import TrainingDataset
from emotune.training.network import TrainingTask
from recipes.augmentation import augment_text

_TEXT_DIRECTORY = Path(__file__).with_name("texts")
_DEV_FILES = {"goemotions": "goemotions/dev.tsv", "empathetic": "edos/dev.csv"}
ROLES = ("filler", "complaint", "other")
_COMPLAINT_LABELS = {
    "anger",
    "annoyance",
    "confusion",
    "disappointment",
    "disapproval",
    "disgust",
    "fear",
    "sadness",
}
_POSITIVE_LABELS = {
    "admiration",
    "amusement",
    "approval",
    "excitement",
    "gratitude",
    "joy",
    "love",
    "optimism",
    "relief",
}
_EDOS_SPACING = re.compile(r" (?=[.,!?:;]|'[a-z])")


@dataclass(frozen=True)
class _TrainingExample:
    text: str
    votes: dict[str, Sequence[str]]  # for each head, the labels among which its target is divided evenly
    augmentation_rate: float = 0.0  # the rate of added greetings, thanks and filler


def create_label_tasks() -> list[TrainingTask]:
    names = {name: tuple(load_preset(name).names) for name in ("goemotions", "empathetic", "support")}
    return [
        *(TrainingTask(name, "single", len(labels), labels) for name, labels in names.items()),
        TrainingTask("goemotions_multi", "multi", 28, names["goemotions"], weight=0.5),
        TrainingTask("role", "single", len(ROLES), ROLES, weight=0.3),
    ]


def read_dev_rows(data_directory: Path) -> dict[str, list[Row]]:
    """Return the labelled rows of the public dev splits, by head name."""
    return {
        head: [row for row in read_rows(data_directory / file, need_labels=True) if row.labels]
        for head, file in _DEV_FILES.items()
    }


def build_shipped_dataset(
    data_directory: Path, edos_repeats: int, extra_repeats: int, for_distillation: bool = False
) -> TrainingDataset:
    """Build the dataset, with `edos_repeats` copies of EDOS and `extra_repeats` of the texts in `texts/`.

    `for_distillation` adds idioms, emoji and unlabelled EDOS turns.
    """
    edos = data_directory / "edos" / "train.csv"
    rows = [
        *_read_goemotions(data_directory),
        *list(_read_edos(edos)) * edos_repeats,
        *_read_starter_examples(),
        *_generate_label_phrases(),
    ]
    rows += list(_read_extra_examples()) * extra_repeats
    if for_distillation:
        rows += list(_read_idioms()) * 3
        turns = dict.fromkeys(turn for row in read_rows(edos) for turn in row.context)
        rows += [_TrainingExample(turn.text, {}) for turn in turns if len(turn) < 200]

    def augment_example(index: int, text: str, rng: random.Random) -> str:
        if rng.random() < 0.6:
            text = _EDOS_SPACING.sub("", text)  # EDOS writes "I 'm here ." and people do not
        return augment_text(
            text, rng, rows[index].votes.get("role") == ["complaint"], rows[index].augmentation_rate
        )

    return TrainingDataset(
        [row.text for row in rows],
        {task.name: _build_targets(task, rows) for task in create_label_tasks()},
        augment_example,
    )


def _build_targets(task: TrainingTask, rows: list[_TrainingExample]) -> np.ndarray:
    targets = np.full((len(rows), task.size), np.nan, np.float32)
    for target, row in zip(targets, rows, strict=True):
        if votes := row.votes.get(task.name):
            target[:] = [votes.count(label) for label in task.labels]
            target /= len(votes) if task.kind == "single" else 1
    return targets


def _read_goemotions(data_directory: Path) -> Iterator[_TrainingExample]:
    for row in (
        *read_rows(data_directory / "goemotions" / "train.tsv", need_labels=True),
        *starter_rows("goemotions"),
    ):
        votes: dict[str, Sequence[str]] = {"goemotions": row.labels, "goemotions_multi": row.labels}
        if set(row.labels) <= _COMPLAINT_LABELS:
            votes["role"] = ["complaint"]
        elif set(row.labels) <= _POSITIVE_LABELS:
            votes["role"] = ["other"]
        elif row.labels == ("neutral",):
            votes["role"] = ["filler", "other"]
        yield _TrainingExample(row.text, votes, augmentation_rate=0.06)


def _read_edos(path: Path) -> Iterator[_TrainingExample]:
    """Count each worker's label once and the agreed label twice more, to use rows with no agreement too."""
    with open_source(path, need_labels=True) as source:
        worker_columns = [source.header.index(f"Worker {number} answer") for number in (1, 2, 3)]
        for _, cells, [row] in source:
            answers = [*(str(cells[index]).lower() for index in worker_columns), *row.labels * 2]
            if known_labels := [answer for answer in answers if answer in load_preset("empathetic").names]:
                yield _TrainingExample(row.text, {"empathetic": known_labels}, augmentation_rate=0.03)


def _read_starter_examples() -> Iterator[_TrainingExample]:
    for row in starter_rows("empathetic"):
        yield _TrainingExample(row.text, {"empathetic": row.labels})
    yield from map(_create_support_example, starter_rows("support") * 3)
    for row in starter_rows("filler") * 2:
        yield _TrainingExample(
            row.text, {"role": ["filler"], "goemotions": ["neutral"], "support": ["neutral"]}
        )


def _read_extra_examples() -> Iterator[_TrainingExample]:
    """Yield accounts of events and support requests, which Reddit and film subtitles lack."""
    for path in sorted(_TEXT_DIRECTORY.glob("*.yaml")):
        for row in written_rows(path):
            story = _TrainingExample(row.text, {"empathetic": row.labels}, augmentation_rate=0.03)
            yield _create_support_example(row) if path.name.startswith("support") else story


def _read_idioms() -> Iterator[_TrainingExample]:
    for row in written_rows(_TEXT_DIRECTORY / "distilling" / "idioms.yaml"):
        for text in (row.text, f"I am {row.text}."):
            yield _TrainingExample(text, {"goemotions": row.labels})


def _create_support_example(row: Row) -> _TrainingExample:
    role = ["other" if row.labels == ("happy",) else "complaint"]
    return _TrainingExample(row.text, {"support": row.labels, "role": role}, augmentation_rate=0.3)


def _generate_label_phrases() -> Iterator[_TrainingExample]:
    """Yield label names, synonyms and descriptions, so that a user's label name embeds near its rows."""
    for head in ("goemotions", "empathetic", "support"):
        for label in load_preset(head):
            words = (label.name, *label.synonyms)
            for text in (label.description, *words, *(f"I feel {word}." for word in words)):
                yield _TrainingExample(text, {head: [label.name]})
