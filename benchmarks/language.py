"""Both error rates of the language check. Pass `dev` after the data directory to choose thresholds.

Files without a split of their own use the rows whose text has an even SHA-256 as dev, and the rest as test.
"""

import csv
import hashlib
import sys
from collections.abc import Sequence

import numpy as np

from benchmarks.corpora import get_corpus_directory
from benchmarks.measures import print_row
from emotune.metrics.intervals import estimate_proportion
from emotune.text.language import detect_foreign_language

XED_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt")


def read_texts(name: str, split: str) -> list[str]:
    with (get_corpus_directory() / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    return [text for text in texts if hashlib.sha256(text.encode()).digest()[-1] % 2 == (split == "test")]


def filter_by_word_count(texts: Sequence[str], min_words: int, max_words: int = sys.maxsize) -> list[str]:
    return [text for text in texts if min_words <= len(text.split()) <= max_words]


def print_foreign_share(name: str, texts: Sequence[str]) -> None:
    is_foreign = np.array([detect_foreign_language(text) is not None for text in texts])
    print_row(
        name,
        f"{is_foreign.sum():,} of {len(texts):,}",
        f"{is_foreign.mean():.2%}",
        estimate_proportion(is_foreign),
    )


def main(split: str = "test") -> None:
    print_row("rows", "detected as foreign", "share", "95% interval")
    tsv_lines = (
        (get_corpus_directory() / "goemotions" / f"{split}.tsv").read_text(encoding="utf-8").splitlines()
    )
    print_foreign_share("GoEmotions", [tsv_line.split("\t")[0] for tsv_line in tsv_lines])
    print_foreign_share("NHS comments", read_texts("customers/nhs", split))
    for name in ("customers/nhs", "customers/vader-products", "xed/en"):
        print_foreign_share(f"{name}, 1 to 4 words", filter_by_word_count(read_texts(name, split), 1, 4))
    # These reviews are unfiltered, so some of the detections are correct.
    app_reviews = [text for text in read_texts("unseen/ride-app", split) if text.isascii()]
    print_foreign_share("app reviews in ASCII, 1 to 4 words", filter_by_word_count(app_reviews, 1, 4))
    translations = [text for language in XED_LANGUAGES for text in read_texts(f"xed/{language}", split)]
    print_foreign_share("XED translations, 2 to 4 words", filter_by_word_count(translations, 2, 4))
    print_foreign_share("XED translations, 5 words or more", filter_by_word_count(translations, 5))


if __name__ == "__main__":
    main(*sys.argv[2:])
