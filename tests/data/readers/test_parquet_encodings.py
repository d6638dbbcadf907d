"""Parquet's compact encodings: dictionaries, prefix compression and INT96 timestamps."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from emotune.core import limits
from emotune.core.errors import InputError
from emotune.data.source import open_source

LONG_TEXT = "Slow " * 2000
DELTA = {"use_dictionary": False, "column_encoding": {"extra": "DELTA_BYTE_ARRAY"}}


def read_column(path, values, arrow_type=None, **options):
    pq.write_table(
        pa.table({"text": ["Late"] * len(values), "extra": pa.array(values, arrow_type)}), path, **options
    )
    with open_source(path) as source:
        return [record.cells[1] for record in source]


def test_int96_timestamps_outside_the_nanosecond_range(tmp_path):
    timestamps = [datetime.datetime.max, datetime.datetime.min, datetime.datetime(2024, 5, 1, 9, 30), None]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    assert read_column(tmp_path / "in.parquet", timestamps, **options) == timestamps


@pytest.mark.parametrize(
    ("value", "arrow_type", "options"),
    [
        (LONG_TEXT, pa.string(), {}),
        (LONG_TEXT, pa.string(), {"row_group_size": 10}),
        (LONG_TEXT, pa.string(), DELTA),
        (LONG_TEXT, pa.large_string(), {}),
        (LONG_TEXT, pa.string_view(), {}),
        (LONG_TEXT, pa.json_(), {}),
        (LONG_TEXT, pa.dictionary(pa.int8(), pa.string()), {}),
        (LONG_TEXT.encode(), pa.binary(len(LONG_TEXT)), {}),
        (["Slow " * 20] * 100, None, {}),
        ({"id": 1, "parts": [{"body": LONG_TEXT}]}, None, {}),
        ([("body", LONG_TEXT)], pa.map_(pa.string(), pa.string()), {}),
    ],
    ids=lambda parameter: str(parameter)[:20],
)
def test_repeated_value_counts_once_for_each_cell(tmp_path, monkeypatch, value, arrow_type, options):
    values = [value] * 50 + [None]
    assert read_column(tmp_path / "in.parquet", values, arrow_type, **options) == values
    monkeypatch.setattr(limits, "MAX_REPEATED_BYTES", 100_000)
    with pytest.raises(InputError, match=r"repeats long values.*the limit.*'extra"):
        read_column(tmp_path / "in.parquet", values, arrow_type, **options)


@pytest.mark.parametrize(
    "values",
    [["Leeds"] * 500, [f"{index} {LONG_TEXT}" for index in range(20)], [None] * 3],
    ids=["short", "distinct", "null"],
)
def test_short_or_distinct_values_are_not_repetitions(tmp_path, monkeypatch, values):
    monkeypatch.setattr(limits, "MAX_REPEATED_BYTES", 0)
    assert read_column(tmp_path / "in.parquet", values, pa.string()) == values


def test_unpacked_size_counts_short_repeated_values(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_column(tmp_path / "in.parquet", ["Slow " * 20] * 500)
