import random
from collections import Counter

import numpy as np
import pytest

from emotune.training.noise import ASRNoiseAugmenter
from recipes.annotations import Annotation
from recipes.customers import CustomerText
from recipes.version2 import noise, swaps, targets
from recipes.version2.corpus import group_rated_examples, sample_evenly


@pytest.mark.parametrize("valence", targets.VALENCES)
def test_annotation_gives_normalized_targets(valence):
    annotation = Annotation("angry", "anger", valence, frozenset({"churn_risk"}))
    row = targets.convert_annotation(annotation)
    for task in targets.create_tasks():
        if task.name != "role" or valence:
            assert targets.build_target_array(task, [row]).sum() == pytest.approx(1)
    assert row["sentiment"][annotation.sentiment] == pytest.approx(1)
    assert (row["churn_risk"], row["urgent"]) == ({"yes": 1}, {"no": 1})


def test_missing_target_is_excluded_from_loss():
    assert np.isnan(targets.build_target_array(targets.create_tasks()[0], [{}])).all()


@pytest.mark.parametrize(
    ("row", "expected_sentiment"),
    [
        ({"goemotions": {"joy": 0.5, "love": 0.5}}, "positive"),
        ({"empathetic": {"terrified": 1}}, "negative"),
        ({"goemotions": {"joy": 0.5, "grief": 0.5}}, None),
        ({"support": {"neutral": 1}}, None),
    ],
)
def test_valence_is_inferred_only_from_agreeing_labels(row, expected_sentiment):
    expected = targets.convert_sentiment(expected_sentiment) if expected_sentiment else {}
    assert targets.infer_valence(row) == expected


def test_rated_examples_exclude_ambiguous_ratings_and_held_out_rows():
    rows, annotations = [], {}
    for rating, valences in {"stars=1": [-2] * 30, "stars=3": [-1, 1] * 15}.items():
        for index, valence in enumerate(valences):
            rows.append(CustomerText("shop", f"{rating} {index}", "train", rating))
            annotations[rows[-1].text] = Annotation("neutral", "neutral", valence, frozenset())
        rows += [
            CustomerText("shop", f"{rating} {split}", split, rating) for split in ("train", "dev", "test")
        ]
    [[example]] = group_rated_examples(rows, annotations)
    assert (example.text, example.targets["valence"]) == ("stars=1 train", {"-2": 1})


def test_sampling_repeats_items_evenly():
    assert sorted(Counter(sample_evenly(list("abc"), 7, random.Random(0))).values()) == [2, 2, 3]


@pytest.mark.parametrize("text", ["The stay was what I would call 2/10", "so that is my order gone then :("])
def test_noise_preserves_ratings_and_emoticons(text):
    rng, add_word_errors = random.Random(0), ASRNoiseAugmenter([text])
    variants = {noise.add_noise(text, rng, 0.5, add_word_errors) for _ in range(100)}
    assert len(variants) > 10
    assert all(variant.endswith(text.split()[-1]) for variant in variants)


def test_punctuation_removal_keeps_contractions_whole():
    assert noise.remove_punctuation("No, it didn't work!", random.Random(0)) == "no it didnt work"


def test_swaps_replace_only_whole_terms():
    rng = random.Random(0)
    variants = {swaps.swap_terms("Jack lost my black Jacket.", rng) for _ in range(20)}
    assert len(variants) > 10
    assert all(variant.endswith(" lost my black Jacket.") for variant in variants)
