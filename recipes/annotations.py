"""The model's labels for customers' texts and for model-written texts. labels/README.md has the scheme."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from recipes.customers import Split, assign_split, read_csv_rows

FLAGS = ("complaint", "churn_risk", "urgent")
MAX_VALENCE = 3
LABELS_PATH = Path(__file__).with_name("labels") / "customers.model-labelled.csv"
HARD_TEXT_DIRECTORY = Path(__file__).with_name("texts") / "hard"


@dataclass(frozen=True)
class Annotation:
    support: str
    goemotions: str
    valence: int
    flags: frozenset[str]

    @property
    def sentiment(self) -> str:
        return convert_to_sentiment(self.valence)


def convert_to_sentiment(valence: int) -> str:
    return "negative" if valence < 0 else "positive" if valence > 0 else "neutral"


def compute_text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def read_annotations() -> dict[str, Annotation]:
    """Return the labels of customers' texts, keyed by `compute_text_hash`."""
    return {row["hash"]: _parse_annotation(row) for row in read_csv_rows(LABELS_PATH)}


def read_hard_texts(split: Split) -> dict[str, Annotation]:
    """Return the model-written texts in `split`. A tenth are dev; the test texts are in benchmarks/labels."""
    return {
        row["text"]: _parse_annotation(row)
        for path in sorted(HARD_TEXT_DIRECTORY.glob("*.csv"))
        for row in read_csv_rows(path)
        if split == ("dev" if assign_split(row["text"]) == "dev" else "train")
    }


def _parse_annotation(row: Mapping[str, str]) -> Annotation:
    return Annotation(row["support"], row["goemotions"], int(row["valence"]), frozenset(row["flags"].split()))
