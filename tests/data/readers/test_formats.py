import datetime
import gzip
import io
import json
import sys
import zipfile

import pytest

from emotune.core.errors import InputError
from emotune.core.records import Row
from emotune.data.cells import MISSING
from emotune.data.source import ReadOptions, open_source, read_rows

ITEMS = [{"id": 1, "source": {"body": "Late"}, "tags": [{"a": 1}]}, {"id": 2.5, "source": {"body": "Kind"}}]
ROWS = [Row("Late"), Row("Kind")]
LINES = "\n\n".join(map(json.dumps, ITEMS))


def build_zip(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize("block_size", [1, 7, 1 << 16])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ITEMS, indent=2),
        LINES,
        json.dumps({"n": 12.5, "tickets": ITEMS, "errors": []}),
        '["Late", "Kind"]',
    ],
)
def test_json_structures_give_same_rows_at_any_block_size(write_file, monkeypatch, content, block_size):
    monkeypatch.setattr("emotune.data.readers.json_scanner._BLOCK_CHARACTERS", block_size)
    assert read_rows(write_file(content, "in.json")) == ROWS


def test_dotted_path_is_found_after_sampled_rows(write_file):
    path = write_file('{"a": null}\n' * 300 + '{"a": {"b": [{"c": "Late"}]}}', "in.jsonl")
    assert read_rows(path, ReadOptions(text_columns=("a.b.0.c",)))[-2:] == [Row(""), Row("Late")]


def test_several_json_lists_require_sheet_option(write_file):
    path = write_file(json.dumps({"users": [{"name": "A"}], "tickets": ITEMS}), "in.json")
    with pytest.raises(InputError, match="--sheet"):
        read_rows(path)
    assert read_rows(path, ReadOptions(sheet="tickets")) == ROWS


def test_invalid_json_error_names_line(write_file):
    with pytest.raises(InputError, match="line 2") as error:
        read_rows(write_file('{"text": "a"}\n{"text": secret}\n', "in.jsonl"))
    assert "secret" not in str(error.value)


def test_lone_surrogate_is_replaced(write_file):
    assert read_rows(write_file(r'{"text": "cut \ud83d"}', "in.jsonl")) == [Row("cut \ufffd")]


def test_workbook_retains_types_and_row_numbers(write_workbook):
    day = datetime.date(2024, 3, 1)
    rows = [[], [None, "March"], [None, "id", "Text", "label", "on"], [None, "007", "Late", 1.0, day], []]
    with open_source(write_workbook(Notes=[["About"]], Data=[*rows, [None, 8, "Kind", 2.5]])) as source:
        assert "sheet 'Data'" in source.format_summary()
        first, second = source
    assert (first.number, first.cells[-4:], first.rows) == (
        4,
        ["007", "Late", 1, day],
        (Row("Late", ("1",)),),
    )
    assert (second.number, second.rows) == (6, (Row("Kind", ("2.5",)),))


def test_ambiguous_sheets_require_sheet_option(write_workbook):
    path = write_workbook(May=[["text"], ["Late"]], June=[["text"], ["Kind"]], Empty=[])
    with pytest.raises(InputError, match=r"'May', 'June'.*--sheet"):
        read_rows(path)
    assert read_rows(path, ReadOptions(sheet="june")) == [Row("Kind")]
    with pytest.raises(InputError, match="no such sheet"):
        read_rows(path, ReadOptions(sheet="July"))


def test_excel_error_values_are_retained(write_workbook):
    with open_source(write_workbook(Data=[[], [None, "text", "team"], [None, "#N/A", "#REF!"]])) as source:
        assert [(record.cells, record.rows) for record in source] == [(["#N/A", "#REF!"], (Row(""),))]


def test_unnamed_column_is_retained(write_workbook):
    with open_source(write_workbook(Data=[["id", "text"], [1, "Late", "note"], [2, "Kind"]])) as source:
        assert [record.cells for record in source] == [[1, "Late", "note"], [2, "Kind", ""]]


@pytest.mark.parametrize("container", ["directory", "zip"])
def test_files_in_container_are_concatenated(write_file, write_workbook, container):
    members = {
        "part2.csv": b"id,text\n1,Late\n",
        "part10.jsonl.gz": gzip.compress(b'{"Text": "Kind", "team": "B"}'),
        "z/last.xlsx": write_workbook(Data=[["text"], ["Fine"]]).read_bytes(),
        "README.txt": b"About",
        "__MACOSX/._part2.csv": b"\0\5",
    }
    paths = [write_file(content, f"all/{name}") for name, content in members.items()]
    with open_source(
        write_file(build_zip(members), "all.zip") if container == "zip" else paths[0].parent
    ) as source:
        assert source.header == ["id", "text", "team", "source_file"]
        assert [record.rows[0].text for record in source] == ["Late", "Kind", "Fine"]
        assert list(source)[1].cells == [MISSING, "Kind", "B", "part10.jsonl.gz"]
        assert "not read: README.txt" in source.format_summary()


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lambda data: build_zip({"a.txt": data})])
@pytest.mark.parametrize("content", ["Late\nKind\n", "text\nLate\nKind\n", "id,text\n1,Late\n2,Kind", LINES])
def test_standard_input_format_is_detected_and_supports_concurrent_iteration(monkeypatch, content, compress):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(compress(content.encode()))))
    with open_source("-") as source:
        assert [
            (first_record.rows[0], second_record.rows[0])
            for first_record, second_record in zip(source, source, strict=True)
        ] == [(row, row) for row in ROWS]


def test_workbook_is_detected_regardless_of_suffix(write_file, write_workbook):
    assert read_rows(write_file(write_workbook(Data=[["text"], ["Late"]]).read_bytes(), "in.csv")) == [
        Row("Late")
    ]


@pytest.mark.parametrize(
    "name, content",
    [
        ("in.csv.gz", gzip.compress(b"text\n" + b"a\n" * 99)[:-9]),
        ("in.zip", build_zip({"a.csv": "text\na"})[:-9]),
        ("in.zip", build_zip({"a.png": ""})),
        ("in.xlsx", b"text\na"),
        ("in.xlsx", build_zip({"xl/workbook.xml": "<"})),
        ("in.xls", b"\xd0\xcf\x11\xe0\xa1\xb1"),
        ("in.parquet", b"PAR1 and no more"),
        ("in.png", bytes(range(256)) * 4),
        ("in.json", b"[[1]]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_file_error_is_one_line_with_file_name(write_file, name, content):
    with pytest.raises(InputError, match=name) as error:
        read_rows(write_file(content, name))
    assert "\n" not in str(error.value)


def test_text_passed_as_path_is_not_quoted_in_error(tmp_path):
    with pytest.raises(InputError, match="gone"):
        read_rows(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="No file") as error:
        read_rows("My secret is out.")
    assert "secret" not in str(error.value)
