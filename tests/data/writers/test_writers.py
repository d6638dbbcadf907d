import csv
import datetime
import gzip
import io
import json
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from emotune.core.errors import InputError
from emotune.data.cells import format_cell
from emotune.data.source import ReadOptions, open_source
from emotune.data.writers.tables import build_result_column_names, check_output, write_table

SUFFIXES = [".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet", ".csv.gz"]
seeded_settings = settings(
    max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
EDGE_CASE_CELLS = [
    "007",
    "NA",
    "None",
    "=1+1",
    "-5",
    "1e5",
    "text",
    "_x0041_",
    '"',
    "\r\n",
    "\t",
    ";",
    ",",
    " ",
    "<r>a</r>",
]
cells = st.lists(
    st.sampled_from(EDGE_CASE_CELLS) | st.text(st.characters(codec="utf-8"), max_size=6), max_size=3
).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | cells,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=5,
)


def write_labelled_table(source_input, suffix):
    stream = io.BytesIO()
    with open_source(source_input) as source:
        result_columns = build_result_column_names(source, ["predicted_emotion", "confidence"])
        write_table(
            stream,
            suffix,
            source,
            result_columns,
            ((record, ["joy", 0.5]) for record in source),
            [str, float],
        )
    return stream.getvalue()


def parse_csv(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("suffix", SUFFIXES)
@seeded_settings
@given(table=st.lists(st.tuples(cells, cells), min_size=1, max_size=5), separator=st.sampled_from(",;\t"))
def test_all_cells_survive_round_trip(write_file, suffix, table, separator):
    rows = [[str(index), *row] for index, row in enumerate(table)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["id", "text", "note"], *rows])
    with open_source(
        write_file(write_labelled_table(write_file(text.getvalue()), suffix), f"out{suffix}")
    ) as source:
        assert source.header == ["id", "text", "note", "predicted_emotion", "confidence"]
        output = [list(map(format_cell, record.cells)) for record in source]
    for row, output_row in zip(rows, output, strict=True):
        for cell, output_cell in zip([*row, "joy", "0.5"], output_row, strict=True):
            guarded = "sv" in suffix and cell.lstrip().startswith(tuple("=+-@"))
            assert output_cell == cell or (guarded and output_cell == f"'{cell}")


@seeded_settings
@given(
    items=st.lists(st.fixed_dictionaries({"text": cells}, optional={"a": values, "b": values}), max_size=4)
)
def test_json_retains_nesting_and_missing_keys(write_file, items):
    output = json.loads(write_labelled_table(write_file(json.dumps(items), "in.json"), ".json"))
    assert output == [{**item, "predicted_emotion": "joy", "confidence": 0.5} for item in items]


@pytest.mark.parametrize("suffix", SUFFIXES)
@seeded_settings
@given(items=st.lists(st.fixed_dictionaries({"text": st.just("hi"), "a": values}), max_size=4))
def test_mixed_values_are_writable_in_every_format(write_file, suffix, items):
    with open_source(write_file(write_labelled_table(items, suffix), f"out{suffix}")) as source:
        assert [record.rows[0].text for record in source] == ["hi"] * len(items)


def test_json_numbers_keep_their_digits(write_file):
    line = '{"text": "a", "price": 1.10, "id": 12345678901234567890123, "x": [0.12345678901234567890123]'
    assert write_labelled_table(write_file(line + "}", "in.jsonl"), ".jsonl").decode().startswith(line)


def test_csv_has_byte_order_mark_and_guards_formulas():
    unguarded = ["-5", "+1.5e3", "-1,5", "-", "a=b", "'=x"]
    guarded = ["=1+1", "+cmd", "-2+3", "@ann", "\t=1", "- late"]
    data = write_labelled_table([{"text": cell, "=head": ""} for cell in unguarded + guarded], ".csv")
    header, *rows = parse_csv(data)
    assert data.startswith(b"\xef\xbb\xbf") and header[1] == "'=head"
    assert [row[0] for row in rows] == unguarded + [f"'{cell}" for cell in guarded]


def test_openpyxl_reads_same_values_from_xlsx():
    timestamp = datetime.datetime(2024, 3, 1, 9, 30)
    row = [
        "=1+1",
        "007",
        7,
        1.5,
        True,
        timestamp,
        timestamp.time(),
        datetime.timedelta(hours=30),
        "a\r\n<b> ",
    ]
    item = dict(zip(["text", *"abcdefghi"], [*row, 12345678901234567], strict=True))
    sheet = openpyxl.load_workbook(io.BytesIO(write_labelled_table([item], ".xlsx"))).active
    assert [cell.value for cell in sheet[2]] == [*row, "12345678901234567", "joy", 0.5]
    assert sheet["A2"].data_type == "s"


def test_parquet_keeps_its_types(tmp_path):
    table = pa.table(
        {
            "text": pa.array(["Late", None], pa.large_string()),
            "small": pa.array([1, None], pa.int8()),
            "single": pa.array([0.1, None], pa.float32()),
            "price": pa.array([Decimal("1.10"), None], pa.decimal128(5, 2)),
            "at": pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns", "Europe/Paris")),
            "wait": pa.array([1, None], pa.duration("ns")),
            "team": pa.array(["A", "B"]).dictionary_encode(),
            "nested": [{"tags": ["a"], "n": 1}, None],
            "bytes": [b"\xff", b""],
            "nothing": [None, None],
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    output = pq.read_table(io.BytesIO(write_labelled_table(tmp_path / "in.parquet", ".parquet")))
    assert output.select(table.column_names).equals(pq.read_table(tmp_path / "in.parquet"))
    assert output.schema.types[-2:] == [pa.string(), pa.float64()]
    assert parse_csv(write_labelled_table(tmp_path / "in.parquet", ".csv"))[1][1:4] == ["1", "0.1", "1.10"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_output_is_deterministic(monkeypatch, suffix):
    first = write_labelled_table(["Late"], suffix)
    monkeypatch.setattr("time.time", lambda: 2e9)
    assert write_labelled_table(["Late"], suffix) == first


def test_duplicate_and_colliding_column_names_are_retained(write_file):
    path = write_file("text,a,a,Confidence,confidence_2\nhi,1,2,3,4\n")
    assert parse_csv(write_labelled_table(path, ".csv"))[0][1:] == [
        *("a", "a", "Confidence", "confidence_2", "predicted_emotion", "confidence_3")
    ]
    item = json.loads(gzip.decompress(write_labelled_table(path, ".jsonl.gz")))
    assert list(item.values()) == ["hi", "1", "2", "3", "4", "joy", 0.5]


def test_each_field_gets_prefixed_columns(write_file):
    with open_source(write_file("Q1,Q2\na,b\n"), ReadOptions(text_columns=("Q1", "Q2"))) as source:
        assert build_result_column_names(source, ["x", "y"]) == ["Q1_x", "Q1_y", "Q2_x", "Q2_y"]


def test_output_format_is_validated_before_writing(tmp_path, write_workbook, monkeypatch):
    with open_source(["ok", "😡" * 17_000]) as source:
        assert check_output(None, source) == check_output(tmp_path / "out.CSV", source) == []
        with pytest.raises(InputError, match="unknown"):
            check_output(tmp_path / "out.doc", source)
        with pytest.raises(InputError, match=r"row 2.*32,767"):
            check_output(tmp_path / "out.xlsx", source)
    with open_source(write_workbook(Data=[["text"], ["a"], ["b"]])) as source:
        assert "formulas" in check_output(tmp_path / "out.xlsx", source)[0]
        monkeypatch.setattr("emotune.data.writers.xlsx.EXCEL_ROWS", 2)
        with pytest.raises(InputError, match="more rows"):
            check_output(tmp_path / "out.xlsx", source)
