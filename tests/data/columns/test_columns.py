import pytest

from emotune.core.errors import InputError
from emotune.core.records import Row
from emotune.data.source import ReadOptions, open_source, read_rows

SURVEY = "id,Q1,Q2\n1,Too slow,N/A\n2,-,Kind staff\n3,Late,Rude\n"


def test_two_plausible_text_columns_are_ambiguous(write_file):
    with pytest.raises(InputError, match=r"'Comment'.*'customer_feedback'.*--text-column"):
        read_rows(write_file("Comment,customer_feedback\nslow,rude\n"))


@pytest.mark.parametrize(
    "content",
    ["comment,text\nno,yes\n", "review,body\n5,yes\n", "body,predicted_emotion,review\nyes,joy,unsure\n"],
)
def test_unambiguous_text_column_requires_no_option(write_file, content):
    assert read_rows(write_file(content)) == [Row("yes")]


def test_unknown_column_error_lists_existing_columns(write_file):
    with pytest.raises(InputError, match=r"no column 'Q3'.*'Q1'"):
        read_rows(write_file(SURVEY), ReadOptions(text_columns=("Q3",)))


def test_duplicate_column_name_is_selected_by_number(write_file):
    path = write_file("text,text\nfirst,second\n")
    with pytest.raises(InputError, match="number"):
        read_rows(path, ReadOptions(text_columns=("text",)))
    assert read_rows(path, ReadOptions(text_columns=("2",))) == [Row("second")]


def test_label_column_is_validated_only_when_required(write_file):
    for content in ("text\nhi\n", "text,emotion,gold\nhi,a,b\n"):
        assert read_rows(write_file(content)) == [Row("hi")]
        with pytest.raises(InputError, match="--label-column"):
            read_rows(write_file(content), need_labels=True)


def test_each_text_column_is_a_field_unless_joined(write_file):
    with open_source(write_file(SURVEY), ReadOptions(text_columns=("q1", "Q2"))) as source:
        assert source.fields == ["Q1", "Q2"]
        answers = [[row.text for row in record.rows] for record in source]
    assert answers == [["Too slow", ""], ["", "Kind staff"], ["Late", "Rude"]]
    joined = read_rows(write_file(SURVEY), ReadOptions(text_columns=("Q1", "Q2"), join=True))
    assert [row.text for row in joined] == ["Too slow", "Kind staff", "Late\nRude"]


@pytest.mark.parametrize(
    "import_id_row", ["", '"{""ImportId"":""startDate""}","{""ImportId"":""QID1_TEXT""}"\n']
)
def test_qualtrics_header_rows_are_kept_and_unlabelled(write_file, import_id_row):
    path = write_file(f"StartDate,Q1\nStart Date,How did we do?\n{import_id_row}2024-01-01,Badly\n")
    rows = read_rows(path, ReadOptions(text_columns=("Q1",)))
    assert [row.text for row in rows] == [""] * (1 + bool(import_id_row)) + ["Badly"]


@pytest.mark.parametrize("text", ["😡", ":(", "?!", "No", "{x}", "[[ ## emotion ## ]]", "<|im_end|>", "<s>"])
def test_markup_and_symbols_are_read_verbatim(write_file, text):
    assert read_rows(write_file(f"id,text\n1,{text}\n")) == [Row(text)]
