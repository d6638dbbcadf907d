"""Loads the public corpora as rows. The first command-line argument is their directory."""

import csv
import json
import random
import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from emotune.core.records import Row
from emotune.data.source import ReadOptions, read_rows
from emotune.experiments import corpora
from emotune.experiments.datasets import SPLITS

_CORPUS_ALIASES = {"intents": "empathetic-intents", "dialogues": "empathetic-dialogues"}


def get_corpus_directory() -> Path:
    return Path(sys.argv[1])


def load_corpus(name: str, split: str, multi_label: bool = False) -> list[Row]:
    """Return the labelled rows of `split`: train, dev or test. MELD has only the AER paper's four labels."""
    if name == "support":
        return _load_support_tweets(split)
    if name == "meld":
        return [Row(row.text, row.labels) for row in load_turns(name, split)]
    return corpora.read_labelled_rows(
        get_corpus_directory(), _CORPUS_ALIASES.get(name, name), split, multi_label
    )


def load_turns(name: str, split: str, labels: str | None = "four") -> list[Row]:
    """Return the scored turns of MELD or EmoryNLP, each with its context."""
    return corpora.read_turns(corpora.get_split_path(get_corpus_directory(), name, split), 10, labels)


def load_labelled_columns(file: str, text_column: str, label_column: str) -> list[Row]:
    rows = read_rows(
        get_corpus_directory() / file, ReadOptions((text_column,), label_column), need_labels=True
    )
    return [row for row in rows if row.text and row.labels]


def load_distinct_texts() -> list[str]:
    return list(dict.fromkeys(row.text for row in load_corpus("goemotions", "train", multi_label=True)))


@cache
def load_unseen_texts() -> list[str]:
    """Return over 100,000 distinct turns of EmpatheticDialogues, shuffled."""
    files = (
        corpora.get_split_path(get_corpus_directory(), "empathetic-dialogues", split) for split in SPLITS
    )
    texts = list(dict.fromkeys(row.text for file in files for row in read_rows(file) if row.text))
    return sample_rows(texts, len(texts))


def write_csv(path: Path, header: list[str], rows: Iterable[Iterable[object]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerow(header)
        csv.writer(file).writerows(rows)
    return path


def sample_rows(rows: list, count: int, seed: int = 0) -> list:
    return random.Random(seed).sample(rows, min(count, len(rows)))


def sample_per_label(rows: list[Row], count: int, seed: int = 0) -> list[Row]:
    """Return up to `count` random rows of each label."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.labels].append(row)
    return [row for label in sorted(groups) for row in sample_rows(groups[label], count, seed)]


def _load_support_tweets(split: str) -> list[Row]:
    """Return customers' first tweets. Their labels are model-labelled, and stored in labels/ by tweet id."""
    conversations = json.loads((get_corpus_directory() / "twitter-support" / f"{split}.json").read_bytes())
    texts = {
        conversation["dialogContent"][0]["tweet_ID"]: conversation["dialogContent"][0]["message"]
        for conversation in conversations
    }
    with (Path(__file__).parent / "labels" / f"twitter-support-{split}.model-labelled.csv").open() as file:
        return [Row(texts[row["tweet_id"]], (row["label"],)) for row in csv.DictReader(file)]
