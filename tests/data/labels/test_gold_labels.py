import json

import pytest

from emotune.core.errors import InputError
from emotune.data.source import ReadOptions, open_source, read_rows
from emotune.retrievers.examples import open_bank


def create_rows(*labels):
    return [{"text": f"Message {index}", "label": label} for index, label in enumerate(labels)]


def read_labels(source, **options):
    return [row.labels for row in read_rows(source, ReadOptions(**options), need_labels=True)]


@pytest.mark.parametrize(
    "cell",
    [
        "['joy', 'pride']",
        "['joy' 'pride']",
        '["joy","pride"]',
        "('joy', 'pride')",
        "{joy,pride}",
        '{joy,"pride"}',
        "joy/pride",
        "joy + pride",
        '{"choices": ["joy", "pride"]}',
        "{'choices': ['joy', 'pride']}",
        {"choices": ["joy", "pride"]},
    ],
)
def test_list_cell_gives_its_labels(cell):
    assert read_labels(create_rows("joy", cell, "[]")) == [("joy",), ("joy", "pride"), ()]


@pytest.mark.parametrize("cell", ["joy, pride", "joy;pride", "joy|pride", "joy#pride"])
def test_reader_splits_joined_cell_only_with_multi_label(cell):
    assert read_labels(create_rows(cell), multi_label=True) == [("joy", "pride")]
    assert read_labels(create_rows(cell)) == [(cell,)]


@pytest.mark.parametrize(
    ("cells", "expected_names"),
    [
        (["angry", "sad", "angry#sad"], ["angry", "sad"]),
        (["angry", "angry#worried"], ["angry", "worried"]),
        (["food#price", "food#taste", "C#"], ["food#price", "food#taste", "C#"]),
        (["Yes", "Yes, but late"], ["Yes", "Yes, but late"]),
    ],
)
def test_bank_splits_joined_cell_where_a_part_is_a_label(cells, expected_names):
    assert open_bank(create_rows(*cells), None, "tiny").labels.names == expected_names


def test_minus_is_a_label_beside_plus_or_when_named():
    assert read_labels(create_rows("-", "--", "?", "+")) == [("-",), ("--",), (), ("+",)]
    assert read_labels(create_rows("-", "good")) == [(), ("good",)]
    assert open_bank(create_rows("-", "good"), "-,good", "tiny").total_count == 2


def test_unknown_object_is_not_a_label():
    with pytest.raises(InputError, match="row 1: expected a label"):
        read_labels(create_rows('{"name": "joy"}'))


def test_prodigy_rejections_have_no_label_and_are_counted(write_file):
    answers = ["accept", "reject", "ignore"]
    tasks = [json.dumps({"text": "Thanks!", "label": "GLAD", "answer": answer}) for answer in answers]
    with open_source(write_file("\n".join(tasks), "tasks.jsonl"), need_labels=True) as source:
        assert [record.rows[0].labels for record in source] == [("GLAD",), (), ()]
        assert "rejected or skipped in Prodigy: 2" in source.format_summary()


def test_prodigy_choices_are_read():
    options = [{"id": 0, "text": "glad"}, {"id": "CROSS", "text": "Cross with us"}]
    choices = [([0], "accept"), (["CROSS"], "accept"), (["CROSS"], "reject")]
    tasks = [{"text": "Hm", "options": options, "accept": ids, "answer": answer} for ids, answer in choices]
    assert read_labels(tasks) == [("glad",), ("CROSS",), ()]


def test_ticket_status_is_not_an_annotation():
    assert read_labels([{"text": "Why not?", "label": "angry", "status": "discarded"}]) == [("angry",)]


def create_annotation(was_cancelled=False, **choices):
    result = [
        {"from_name": name, "type": "choices", "value": {"choices": [choice]}}
        for name, choice in choices.items()
    ]
    return {"result": result, "was_cancelled": was_cancelled}


def test_label_studio_majority_of_submitted_annotations_is_read(write_file):
    annotations = [
        [create_annotation(tone=choice) for choice in ("sad", "angry", "angry")],
        [create_annotation(was_cancelled=True, tone="sad")],
        [],
    ]
    tasks = [{"id": 1, "data": {"text": "It broke"}, "annotations": items} for items in annotations]
    with open_source(write_file(json.dumps(tasks), "project.json"), need_labels=True) as source:
        assert [record.rows[0].labels for record in source] == [("angry",), (), ()]
        assert "Label Studio: 1" in source.format_summary()


def test_label_studio_questions_require_a_choice():
    tasks = [{"data": {"text": "It broke"}, "annotations": [create_annotation(tone="sad", topic="lamp")]}]
    with pytest.raises(InputError, match=r"'tone', 'topic'\. Choose one with --label-column"):
        read_labels(tasks)
    assert read_labels(tasks, label_column="topic") == [("lamp",)]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"tone.responses": ["sad", "glad"], "tone.responses.status": ["discarded", "submitted"]}, ("glad",)),
        ({"tone.responses": "['sad']", "tone.responses.status": "['draft']"}, ()),
        ({"fields": {}, "responses": {"tone": [{"value": ["sad"], "user_id": "u"}]}}, ("sad",)),
        ({"label": [{"user_id": "u", "value": "sad", "status": "discarded"}]}, ()),
        ({"annotation": "sad", "annotation_agent": "Ann", "status": "Validated"}, ("sad",)),
        ({"annotation": "sad", "annotation_agent": "Ann", "status": "Discarded"}, ()),
    ],
    ids=["flat", "flat csv", "nested", "feedback dataset", "version 1", "version 1 discarded"],
)
def test_argilla_submitted_responses_are_read(fields, expected):
    assert read_labels([{"text": "It came", **fields}]) == [expected]


def test_container_with_one_or_no_label():
    rows = create_rows("('joy',)", "{joy}", "()", "{}", "(Other)")
    assert read_labels(rows) == [("joy",), ("joy",), (), (), ("(Other)",)]


def test_joined_label_is_split_only_if_its_parts_are_labels():
    whole_labels = ["billing", "late", "billing/payments", "fear/anxiety", "4", "5", "4/5"]
    rows = create_rows(*whole_labels, "Billing & late")
    assert read_labels(rows) == [*((label,) for label in whole_labels), ("Billing", "late")]
    assert read_labels(rows, label_names=("billing & late",))[-1] == ("Billing & late",)


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        ("status", ["approved", "Rejected"], ()),
        ("Review Decision", ["ok", "reject"], ()),
        ("is_rejected", [False, True], ()),
        ("status", ["solved", "rejected"], ("angry",)),
        ("refund_status", ["approved", "rejected"], ("angry",)),
    ],
)
def test_status_column_rejects_labels(column, values, expected):
    rows = [row | {column: value} for row, value in zip(create_rows("joy", "angry"), values, strict=True)]
    assert read_labels(rows) == [("joy",), expected]
    with open_source(rows, need_labels=True) as source:
        assert (f"rejected or skipped in {column!r}: 1" in source.format_summary()) == (not expected)
