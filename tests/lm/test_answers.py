import pytest

from emotune.lm.parsing.answers import parse_label

LABELS = ["joy", "sad", "sadness", "angry", "not sure", "C++", "very_happy", "a, b"]


@pytest.mark.parametrize(
    ("answer", "label"),
    [
        (" Joy. ", "joy"),
        ("sadness", "sadness"),
        ("Not sure", "not sure"),
        ("Emotion: c++", "C++"),
        ("Emotion: Very happy", "very_happy"),
        ("Emotion: a, b", "a, b"),
        ("-> sad", "sad"),
        ("Emotion: Sad</s><unk>", "sad"),
        ("Emotion: sad.<|eot_id|>!!!!", "sad"),
        ("```Emotion: joy\n```\nThey are not angry at all.", "joy"),
        ("It could be sad or angry, but the insults settle it.\n\n**Emotion: angry**", "angry"),
        ("<think>Emotion: sad? No.</think>\nEmotion: joy", "joy"),
        ("Let me work out the emotion:\nThe parcel came early.\nEmotion: joy", "joy"),
        ("Emotion: sad\nText: We won!\nEmotion: joy", "sad"),
        ("The final answer is: Emotion: angry. [INST] More", "angry"),
        ("The likeliest label is 'sad'. The parcel was lost.", "sad"),
        ("The parcel was lost.\n\nsad", "sad"),
        ("joy (90%)", "joy"),
        ("sad (angry 12%, joy 3%)", "sad"),
        ("sad, because the parcel was lost", "sad"),
        ('{"reasoning": "not joy", "emotion": "sad"}', "sad"),
        ("[[ ## emotion ## ]]\nsad\n\n[[ ## completed ## ]]", "sad"),
        ("<emotion>\nsad\n</emotion>", "sad"),
    ],
)
def test_selected_label_is_parsed(answer, label):
    assert parse_label(answer, LABELS) == label


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "```",
        "Emotion:",
        "Emotion: peckish",
        "Emotion: peckish\nThe closest label is sad.",
        "joyful",
        "sad or angry",
        "Emotion: sad, angry",
        "Emotion: sad; angry",
        "Emotion: sad/angry",
        "Emotion: sad (or angry)",
        "Emotion: sad. Or angry.",
        "Emotion: sad\nEmotion: joy",
        "Emotion: sad\nangry",
        "sad\nangry",
        "It could be one of these:\n- sad\n- angry",
        "sad (angry 50%)",
        "not sad",
        "Emotion: not sad",
        "The emotion is not sad.",
        "I don't think the emotion is sad.",
        "Sad? No.",
        "I am so sad today",
        "<think>Emotion: sad",
        '{"emotion": "sad',
        '{"emotion": ["sad", "joy"]}',
    ],
)
def test_ambiguous_answer_has_no_label(answer):
    assert parse_label(answer, LABELS) is None


def test_truncated_answer_needs_complete_first_line():
    assert parse_label("Emotion: sad", LABELS, is_truncated=True) is None
    assert parse_label("sad", LABELS, is_truncated=True) is None
    assert parse_label("At first the emotion is sad.\nBut then", LABELS, is_truncated=True) is None
    assert parse_label("Emotion: sad\nThe parcel wa", LABELS, is_truncated=True) == "sad"


def test_labels_differing_only_in_case_need_exact_match():
    assert parse_label("OK", ["ok", "OK"]) == "OK"
    assert parse_label("Ok", ["ok", "OK"]) is None
