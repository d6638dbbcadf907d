"""The customers' corpora and their train, dev and test splits. Benchmarks import the splits from here."""

import csv
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

type Split = Literal["train", "dev", "test"]

ENGLISH_CORPORA = (
    *("banking77", "cebab", "cfpb", "clothing", "dstc11", "fine-food"),
    *("isarcasm", "nhs", "skytrax", "vader-products", "vader-tweets"),
)
_RATING_COLUMNS = ("valence", "criticality", "sentiment", "stars", "recommended")  # in order of precedence
_CEBAB_TOPICS = ("food", "service", "ambiance", "noise")


@dataclass(frozen=True)
class CustomerText:
    corpus: str
    text: str
    split: Split
    rating: str = ""  # the corpus's own label, such as "stars=4". Empty if it has none


def assign_split(key: str) -> Split:
    """Return the split of `key` by its SHA-256 modulo 10: 0 and 1 are test, 2 is dev, and the rest train."""
    bucket = int(hashlib.sha256(key.encode()).hexdigest(), 16) % 10
    return "test" if bucket < 2 else "dev" if bucket == 2 else "train"


def assign_row_split(row: Mapping[str, str]) -> Split:
    """Return the split of a row of `customers/`. CEBaB's rewrites of one review share a `group`."""
    return assign_split(row.get("group") or row["text"])


def read_customer_texts(data_directory: Path) -> list[CustomerText]:
    """Return each distinct English text. One that occurs in several splits is excluded from train."""
    texts = [
        CustomerText(corpus, row["text"], assign_row_split(row), _format_rating(row))
        for corpus in ENGLISH_CORPORA
        for row in read_csv_rows(data_directory / "customers" / f"{corpus}.csv")
    ]
    texts += [*_read_mams_texts(data_directory), *_read_support_tweets(data_directory)]
    distinct_texts: dict[str, CustomerText] = {}
    for text in sorted(texts, key=lambda text: ("test", "dev", "train").index(text.split)):
        distinct_texts.setdefault(text.text, text)
    return list(distinct_texts.values())


def read_csv_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _format_rating(row: Mapping[str, str]) -> str:
    for column in _RATING_COLUMNS:
        if row.get(column):
            return f"{column}={round(float(row[column]))}"
    return _format_polarities({row[topic] for topic in _CEBAB_TOPICS if row.get(topic)})


def _format_polarities(polarities: set[str]) -> str:
    return f"polarity={'+'.join(sorted(polarities))}" if polarities else ""


def _read_mams_texts(data_directory: Path) -> Iterator[CustomerText]:
    """Yield the sentences of MAMS's own train split."""
    polarities_by_text = defaultdict(set)
    for row in read_csv_rows(data_directory / "mams" / "train.csv"):
        polarities_by_text[row["text"]].add(row["polarity"])
    for text, polarities in polarities_by_text.items():
        yield CustomerText("mams", text, "train", _format_polarities(polarities))


def _read_support_tweets(data_directory: Path) -> Iterator[CustomerText]:
    """Yield customers' tweets from the example pool. The benchmarks' conversations have no stored labels."""
    for conversation in json.loads((data_directory / "twitter-support" / "dev.json").read_bytes()):
        for turn in conversation["dialogContent"]:
            if "client" in turn:
                yield CustomerText("twitter", turn["message"], "train")
