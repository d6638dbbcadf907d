import subprocess
import sys

import pytest

from emotune.core.errors import InputError
from emotune.core.records import Row, Turn
from emotune.data.source import read_rows

COLUMNS = {"text": ["Late", None, "Kind"], "emotion": [1.0, 2.0, float("nan")]}
ROWS = [Row("Late", ("1",)), Row("", ("2",)), Row("Kind")]


def test_pandas_frame_series_and_array_are_read():
    import pandas

    frame = pandas.DataFrame(COLUMNS, index=[9, 9, "x"])
    assert read_rows(frame) == read_rows(frame.convert_dtypes()) == ROWS
    assert read_rows(frame["text"]) == read_rows(frame["text"].to_numpy()) == [Row(row.text) for row in ROWS]


def test_polars_frame_and_series_are_read():
    import polars

    frame = polars.DataFrame(COLUMNS)
    assert read_rows(frame) == read_rows(frame.lazy()) == ROWS
    assert read_rows(frame["text"]) == [Row(row.text) for row in ROWS]


def test_dataset_label_ids_are_mapped_to_class_names(tmp_path):
    import datasets

    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=["sad", "glad"])
    )
    dataset = datasets.Dataset.from_dict({"text": ["Kind", "Hm"], "label": [1, -1]}, features)
    dataset.to_parquet(tmp_path / "in.parquet")
    expected = [Row("Kind", ("glad",)), Row("Hm")]
    assert read_rows(dataset) == read_rows(tmp_path / "in.parquet") == expected
    assert read_rows(dataset.to_iterable_dataset()) == expected


def test_mixed_item_types_are_read():
    import dspy

    prebuilt_row = Row(" <b>N/A</b> ", ("a,b",))
    items = ["Hi ", {"text": "Late", "label": ["a", "b"], "context": "Well?"}, prebuilt_row]
    items.append(dspy.Example(text="Kind", label=" c ", context=["One", "Two"]).with_inputs("text"))
    expected = [
        Row("Hi"),
        Row("Late", ("a", "b"), (Turn("", "Well?"),)),
        prebuilt_row,
        Row("Kind", ("c",), (Turn("", "One"), Turn("", "Two"))),
    ]
    assert read_rows(iter(items)) == expected


def test_row_object_does_not_affect_label_column_of_dicts():
    rows = read_rows([Row("a", ("x",)), {"text": "b", "emotion": "y"}], need_labels=True)
    assert rows == [Row("a", ("x",)), Row("b", ("y",))]


@pytest.mark.parametrize("text", ["", "text", "42", "Start Date"])
def test_one_text_is_one_row(text):
    assert read_rows([text]) == read_rows([{"text": text}]) == [Row(text)]


@pytest.mark.parametrize(
    "source", [5, {"text": ["a"]}, [("a", "b")], [{"text": "a"}, {"txt": "b"}], [{"text": ["a"]}]]
)
def test_unsupported_input_types_are_rejected(source):
    with pytest.raises(InputError):
        read_rows(source)


def test_plain_input_imports_no_optional_library(write_file):
    heavy_libraries = {
        "pandas",
        "pyarrow",
        "numpy",
        "dspy",
        "lxml",
        "quotequail",
        "python_calamine",
        "chardet",
    }
    code = (
        "import sys, emotune.data.writers.tables; from emotune.data.source import read_rows;"
        "read_rows(['hi']); read_rows(sys.argv[1]); print(*sys.modules)"
    )
    process = subprocess.run(
        [sys.executable, "-c", code, write_file("text\nhi\n")], capture_output=True, check=True
    )
    assert not heavy_libraries & set(process.stdout.decode().split())


def test_text_in_list_is_never_a_header():
    texts = ["Hello", '{"ImportId":"QID1"}']
    assert [row.text for row in read_rows(texts)] == texts
