"""In Python, an error names no command line option, and gives a fix that the caller can apply."""

import pytest

from emotune.core.errors import InputError
from emotune.data.source import ReadOptions, read_rows

TURNS = [{"chat_id": 1, "speaker": name, "text": "Hello"} for name in ("Cy", "Ann")]


@pytest.fixture(autouse=True)
def command_line_messages():
    """Override the fixture of conftest.py, so that messages have their Python wording."""


@pytest.mark.parametrize(
    ("file_name", "content", "options", "expected_fix"),
    [
        ("in.csv", "comment,feedback\nSlow,Rude\n", {}, "Name the right one `text`"),
        ("in.csv", "id,rating\n1,5\n", {}, "Rename one of these columns to `text`: 'id'"),
        ("in.csv", "Zebras upset me,angry\n", {}, "header row in which that column is named `text`"),
        ("in.csv", "id,text\n1,Slow\n", {"text_columns": ("body",)}, "Give text_column one of: 'id'"),
        ("in.csv", "text,text\nSlow,Rude\n", {"text_columns": ("text",)}, "Give text_column the number"),
        ("in.csv", "text,mood\nSlow,sad\n", {}, "Rename one of these columns to `label`"),
        ("in.csv", "text,emotion,gold\nSlow,sad,sad\n", {}, "Name the right one `label`"),
        ("in.csv", "text,label,chat_id,ticket_id\nSlow,sad,1,2\n", {"context": 1}, "one `conversation_id`"),
        ("in.csv", "text,label,chat_id\nSlow,sad,4E+12\n", {"context": 1}, "import that column as text."),
        ("in.csv", "text\nSlow\n", {"replies": "pairs"}, "`conversation_id` and `speaker` columns"),
        ("in.csv", b"text\nCaf\xe9\n", {"encoding": "utf-8"}, "Save it as UTF-8."),
        ("in.json", '{"old": [{"text": "a"}], "new": [{"text": "b"}]}', {}, "json.load"),
        ("in.jsonl", '{"text": ["Slow"], "label": "sad"}', {}, "Give every row a string"),
    ],
)
def test_file_error_has_python_fix(write_file, file_name, content, options, expected_fix):
    path = write_file(content, file_name)
    with pytest.raises(InputError) as error:
        read_rows(path, ReadOptions(**options), need_labels=True)
    message = str(error.value).replace(str(path), "")
    assert expected_fix in message
    assert "--" not in message


def test_ambiguous_sheet_error_suggests_data_frame(write_workbook):
    with pytest.raises(InputError, match=r"'May', 'June'\. Load one with pandas\.read_excel"):
        read_rows(write_workbook(May=[["text"], ["Late"]], June=[["text"], ["Kind"]]))


def test_unknown_customer_error_is_fixed_by_role_column():
    options = ReadOptions(replies="open")
    with pytest.raises(InputError, match=r"'Ann'\. Add a `role` column"):
        read_rows(TURNS, options)
    turns = [turn | {"role": role} for turn, role in zip(TURNS, ("agent", "customer"), strict=True)]
    assert [row.speaker for row in read_rows(turns, options) if not row.aside] == ["customer"]


def test_incomplete_api_response_warns_python_caller(write_file):
    path = write_file('{"tickets": [{"text": "It leaks"}], "next_page": "page2"}', "page.json")
    with pytest.warns(UserWarning, match="is incomplete") as records:
        read_rows(path)
    assert records[0].filename == __file__
