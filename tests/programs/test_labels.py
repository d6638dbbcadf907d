"""The user's own labels, with the real encoder and no LM."""

import pytest

import emotune
from emotune.core.errors import InputError
from emotune.core.records import Row
from emotune.core.starter_rows import starter_rows

CROSS, GLAD, SCARED = (
    "I am livid, you have lied to me again!",
    "Oh this is lovely, I'm thrilled.",
    "I'm frightened to open it.",
)


def predict_emotions(texts=(CROSS, GLAD, SCARED), **settings):
    return [result.emotion for result in emotune.EICL(lm="none", **settings).predict_many(texts)]


def test_examples_define_labels(examples):
    assert predict_emotions(examples=examples) == ["cross", "glad", "scared"]


def test_numeric_labels_work_with_one_example_each(examples):
    rows = [{"text": row["text"], "label": number} for number, row in enumerate(examples[::4])]
    assert predict_emotions(examples=rows) == ["0", "1", "2"]


def test_label_without_examples_is_predicted(examples):
    assert predict_emotions(examples=examples[:8], labels=["cross", "glad", "scared"]) == [
        "cross",
        "glad",
        "scared",
    ]


def test_rare_label_is_predicted_despite_imbalance(examples):
    common = [{"text": f"Order {number} arrived and I am so pleased.", "label": "B"} for number in range(300)]
    rare = [{"text": row["text"], "label": "A"} for row in examples[:2]]
    assert predict_emotions([CROSS, GLAD], examples=common + rare) == ["A", "B"]


def test_unseen_label_names_are_predicted():
    texts = ["Ugh, the same error yet again. I've had it with this.", GLAD, "Wait, what does this even mean?"]
    assert predict_emotions(texts, labels=["fed up", "grinning ear to ear", "no clue"]) == [
        "fed up",
        "grinning ear to ear",
        "no clue",
    ]


def test_descriptions_define_label_codes():
    labels = {"1": "Angry and hostile.", "2": {"synonyms": ["happy"]}, "Très inquiet": "Afraid of a danger."}
    assert predict_emotions(labels=labels) == ["1", "2", "Très inquiet"]


def test_meaningless_label_codes_are_rejected():
    with pytest.raises(InputError, match="do not say what they mean"):
        emotune.EICL(labels=["1", "2", "class_3"])


@pytest.mark.parametrize(
    ("preset", "expected"),
    [("ekman", ["anger", "joy", "fear"]), ("sentiment", ["negative", "positive", "negative"])],
)
def test_presets_predict_expected_labels(preset, expected):
    assert predict_emotions(labels=preset) == expected


def test_blank_labels_are_dropped_and_spellings_merged(examples):
    extra = [
        {"text": "I could scream at you.", "label": " CROSS"},
        {"text": "Not sorted yet.", "label": None},
    ]
    recognize = emotune.EICL(examples + extra, lm="none")
    assert (recognize.labels, len(recognize.bank), recognize.bank.unlabelled_count) == (
        ["cross", "glad", "scared"],
        13,
        1,
    )


def test_calibration_requires_holdout_examples(examples):
    programs = [
        emotune.EICL(),
        emotune.EICL(examples),
        emotune.EICL(examples[::4]),
        emotune.EICL(labels="a bit sad,ok"),
    ]
    assert [program.classifier.is_calibrated for program in programs] == [True, True, False, False]


def test_multi_label_returns_all_labels_above_threshold():
    text = "Thank you so much, this is absolutely beautiful!"
    assert {"gratitude", "admiration"} <= set(emotune.EICL(multi_label=True)(text=text).emotions)
    assert len(emotune.EICL()(text=text).emotions) == 1


def test_min_confidence_marks_row_for_review():
    confident, unconfident = emotune.EICL(lm="none", min_confidence=0.8).predict_many(
        ["Thank you!", "Oh, that again."]
    )
    assert (confident.emotion, confident.review) == ("gratitude", None)
    assert (unconfident.emotion, unconfident.error) == (None, None)
    assert "under 0.8" in unconfident.review


def test_spreadsheet_label_spellings_are_normalized(examples):
    spellings = ["1", "1.0", "2", "2.0", "1; 2", "NA", "-", "N/A"]
    rows = [{"text": row["text"], "label": label} for row, label in zip(examples, spellings, strict=False)]
    recognize = emotune.EICL(rows, lm="none")
    assert (recognize.labels, recognize.bank.unlabelled_count) == (["1", "2"], 3)


def test_relabelled_training_texts_override_space():
    swap = {"angry": "happy", "happy": "angry"}
    rows = [Row(row.text, (swap.get(row.labels[0], row.labels[0]),)) for row in starter_rows("support")]
    assert predict_emotions([CROSS, GLAD], examples=starter_rows("support")) == ["angry", "happy"]
    assert predict_emotions([CROSS, GLAD], examples=rows) == ["happy", "angry"]
