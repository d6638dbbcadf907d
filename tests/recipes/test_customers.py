import re
from collections import Counter

import pytest

from emotune.core.labels import load_preset
from recipes import annotations, customers


@pytest.mark.parametrize(
    ("key", "expected_split"), [("review 1", "train"), ("review 10", "dev"), ("review 4", "test")]
)
def test_split_is_stable(key, expected_split):
    assert customers.assign_split(key) == expected_split


def test_split_proportions():
    counts = Counter(customers.assign_split(str(index)) for index in range(2000))
    assert {split: round(count / 200) for split, count in counts.items()} == {"test": 2, "dev": 1, "train": 7}


def test_rewrites_of_one_review_share_a_split():
    rows = [{"text": f"The soup was {index} degrees.", "group": "12"} for index in range(30)]
    assert set(map(customers.assign_row_split, rows)) == {customers.assign_split("12")}


def test_stored_labels_follow_the_scheme():
    labels_by_hash = annotations.read_annotations()
    train_texts, dev_texts = annotations.read_hard_texts("train"), annotations.read_hard_texts("dev")
    rows = {*labels_by_hash.values(), *train_texts.values(), *dev_texts.values()}
    assert len(labels_by_hash) >= 20_000
    assert all(re.fullmatch("[0-9a-f]{16}", text_hash) for text_hash in labels_by_hash)
    assert {row.support for row in rows} == set(load_preset("support").names)
    assert {row.goemotions for row in rows} == set(load_preset("goemotions").names)
    assert {row.valence for row in rows} == set(range(-3, 4))
    assert {flag for row in rows for flag in row.flags} == set(annotations.FLAGS)
    assert dev_texts and not dev_texts.keys() & train_texts.keys()


def test_hard_test_texts_are_not_training_texts(pytestconfig):
    path = pytestconfig.rootpath / "benchmarks" / "labels" / "hard-texts-test.model-written.csv"
    test_texts = {row["text"].casefold() for row in customers.read_csv_rows(path)}
    assert len(test_texts) == 300
    assert not test_texts & set(map(str.casefold, annotations.read_hard_texts("train")))
