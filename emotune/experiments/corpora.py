"""Reads the public corpora's splits from a data directory."""

import random
from dataclasses import replace
from pathlib import Path

from emotune.core.labels import load_preset
from emotune.core.records import Row
from emotune.data.source import ReadOptions, read_rows
from emotune.experiments.datasets import SPLITS, require_corpus_file

_FILES = {
    "goemotions": ("train.tsv", "dev.tsv", "test.tsv"),
    "edos": ("train.csv", "dev.csv", "test.csv"),
    "empathetic-intents": ("train.txt", "valid.txt", "test.txt"),
    "empathetic-dialogues": ("train.csv", "valid.csv", "test.csv"),
    "meld": ("train_sent_emo.csv", "dev_sent_emo.csv", "test_sent_emo.csv"),
    "emorynlp": ("emotion-detection-trn.json", "emotion-detection-dev.json", "emotion-detection-tst.json"),
    "twitter-support": ("train.json", "dev.json", "test.json"),
}


def get_split_path(data_directory: Path, dataset_name: str, split: str) -> Path:
    return require_corpus_file(data_directory, dataset_name, _FILES[dataset_name][SPLITS.index(split)])


def read_labelled_rows(
    data_directory: Path, dataset_name: str, split: str, multi_label: bool = False
) -> list[Row]:
    """Return the rows with exactly one label, or with at least one if `multi_label` is set."""
    rows = read_rows(get_split_path(data_directory, dataset_name, split), need_labels=True)
    return [row for row in rows if len(row.labels) == 1 or (multi_label and row.labels)]


def read_turns(path: Path, context: int, labels: str | None = "four", column: str | None = None) -> list[Row]:
    """Return the turns that have a label in the preset `labels`, each with `context` earlier turns."""
    rows = read_rows(path, ReadOptions((column,) if column else (), context=context), need_labels=True)
    rows = (
        [replace(row, labels=load_preset(labels).map_gold_labels(row.labels)) for row in rows]
        if labels
        else rows
    )
    return [row for row in rows if row.labels]


def read_reply_pairs(path: Path) -> list[Row]:
    """Return the Twitter conversations that pass the support style paper's filter."""
    return [row for row in read_rows(path, ReadOptions(replies="pairs")) if row.reply and not row.aside]


def sample_rows[Item](rows: list[Item], sample_size: int | None, seed: int) -> list[Item]:
    """Return a prefix of one shuffle, so that a run with a larger sample reuses a smaller one's answers."""
    return random.Random(seed).sample(rows, len(rows))[:sample_size]
