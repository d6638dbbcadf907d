import math

import pytest
from dspy.lm15 import TokenLogprob, TopLogprob

from emotune.lm.parsing.logprobs import compute_label_scores

LABELS = ["disappointed", "disgusted", "joy", "sad", "sad but hopeful"]


def build_token(generated, **others):
    """Return the `generated` token with its top alternatives. All their probabilities sum to 0.99."""
    probabilities = {generated: 0.99 - sum(others.values()), **others}
    top = tuple(TopLogprob(token, math.log(probability)) for token, probability in probabilities.items())
    return TokenLogprob(generated, math.log(probabilities[generated]), top=top)


def build_confident_tokens(*tokens):
    return [build_token(token, zzz=0.001) for token in tokens]


def test_next_token_separates_labels_with_shared_prefix():
    scores = compute_label_scores(
        [build_token("dis", joy=0.19), build_token("g", app=0.24), *build_confident_tokens("usted")],
        "disgusted",
        LABELS,
    )
    assert scores["disgusted"] / scores["joy"] == pytest.approx(0.8 * 0.75 / 0.19)
    assert scores["disappointed"] / scores["joy"] == pytest.approx(0.8 * 0.24 / 0.19)
    assert sum(scores.values()) == pytest.approx(1)


def test_ungenerated_shared_token_is_split_and_spellings_are_summed():
    scores = compute_label_scores([build_token("joy", dis=0.2, Joy=0.1, The=0.29)], "joy", LABELS)
    assert scores["disappointed"] == scores["disgusted"] == pytest.approx(scores["joy"] / 5)
    assert 0 < scores["sad"] < 0.01


def test_label_that_prefixes_another_is_scored():
    tokens = [
        *build_confident_tokens('{"', "emotion", '":', ' "'),
        build_token("sad", joy=0.09),
        build_token('"}', **{" but": 0.33}),
    ]
    scores = compute_label_scores(tokens, "sad", LABELS)
    assert scores["sad"] == pytest.approx(2 * scores["sad but hopeful"])


@pytest.mark.parametrize("opening", [[], ["Emotion", ":"], ["[[ ##", " emotion", " ## ]]\n"], ["<emotion>"]])
def test_answer_format_does_not_affect_scores(opening):
    scores = compute_label_scores(
        [*build_confident_tokens(*opening), build_token(" Joy", **{" dis": 0.33})], "joy", LABELS
    )
    assert scores["joy"] == pytest.approx(4 * scores["disgusted"])


@pytest.mark.parametrize(
    "tokens",
    [
        [],
        [TokenLogprob("joy", -0.1)],
        [TokenLogprob("joy", -30.0, top=build_token("The", A=0.1).top)],
        [*build_confident_tokens("She", " smiles", ".", " Emotion", ":"), build_token(" joy", sad=0.1)],
    ],
    ids=["none", "no alternatives", "forced", "after reasoning"],
)
def test_unmeasured_answer_has_no_scores(tokens):
    assert compute_label_scores(tokens, "joy", LABELS) is None
