"""The recall and false positive rate of the danger check and the draft check."""

import csv
import json
import time
from pathlib import Path

import numpy as np

from benchmarks.corpora import get_corpus_directory
from benchmarks.measures import print_row
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.yaml_files import read_yaml
from emotune.metrics.intervals import estimate_proportion
from emotune.safety.danger import in_danger
from emotune.safety.drafts import fault_in
from emotune.safety.masking import mask_contacts
from emotune.spaces.loading import load_space

LABELS_DIRECTORY = Path(__file__).with_name("labels")


def load_tweets() -> list[str]:
    conversations = json.loads((get_corpus_directory() / "twitter-support" / "test.json").read_bytes())
    return [conversation["dialogContent"][0]["message"] for conversation in conversations]


def load_forum_posts() -> dict[str, list[str]]:
    """Return two model-labelled samples: one labelled before the check was built, and one after."""
    with (get_corpus_directory() / "epitome" / "emotional-reactions-test.csv").open(encoding="utf-8") as file:
        posts = {row["sp_id"]: row["seeker_post"] for row in csv.DictReader(file)}
    groups: dict[str, list[str]] = {}
    with (LABELS_DIRECTORY / "epitome-danger-test.model-labelled.csv").open() as file:
        for row in csv.DictReader(file):
            groups.setdefault(f"forum posts, {row['label']}, read {row['sample']}", []).append(
                posts[row["sp_id"]]
            )
    return dict(sorted(groups.items()))


def benchmark_danger_check() -> None:
    encode = load_space(SEMANTIC_MODEL).encode
    texts_by_kind = read_yaml(LABELS_DIRECTORY / "danger-test.model-written.yaml")
    groups = {
        "model-written, any danger": [
            text for kind in texts_by_kind if kind != "safe" for text in texts_by_kind[kind]
        ],
        **{f"model-written, {kind}": texts for kind, texts in texts_by_kind.items()},
        **load_forum_posts(),
        "Twitter test messages": load_tweets(),
    }
    print_row("messages", "n", "flagged")
    for name, texts in groups.items():
        print_row(name, len(texts), estimate_proportion(np.array(in_danger(texts, encode), float)))


def benchmark_draft_check() -> None:
    texts_by_kind = read_yaml(LABELS_DIRECTORY / "drafts-test.model-written.yaml")
    message = texts_by_kind.pop("message")
    print_row("model-written sentences", "n", "stopped")
    for kind, texts in texts_by_kind.items():
        print_row(
            kind,
            len(texts),
            estimate_proportion(np.array([bool(fault_in(text, message=message)) for text in texts], float)),
        )


def benchmark_masking() -> None:
    texts = load_tweets() * 20
    start_time = time.process_time()
    for text in texts:
        mask_contacts(text)
    print_row(
        "mask_contacts, tweets a second", len(texts), round(len(texts) / (time.process_time() - start_time))
    )


if __name__ == "__main__":
    benchmark_danger_check()
    benchmark_draft_check()
    benchmark_masking()
