"""Each case runs in a process with memory and CPU time limits, so that excessive use fails it."""

import gzip
import subprocess
import sys

import openpyxl
import pytest

from emotune.core import limits
from emotune.core.errors import InputError
from emotune.data.source import read_rows

LIMITED_SCRIPT = """
import sys
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from emotune.core.errors import InputError
from emotune.data.source import open_source
try:
    print(sum(1 for _ in open_source(sys.argv[1])), "rows")
except InputError as error:
    print(error)
"""
OVERSIZED_CELL = "a" * (limits.MAX_CELL_CHARACTERS + 1)
OVERSIZED_FILES = {
    "cell.csv": lambda: f"id,text\n1,{OVERSIZED_CELL}",
    "quoted.csv": lambda: 'id,text\n1,"' + "a\n" * limits.MAX_CELL_CHARACTERS,
    "cell.txt": lambda: OVERSIZED_CELL,
    "cell.jsonl": lambda: f'{{"text": "a", "b": ["{OVERSIZED_CELL}"]}}',
    "line.csv.gz": lambda: gzip.compress(b"text\n") + gzip.compress(b"a" * 2**20) * 100,
    "line.json.gz": lambda: gzip.compress(b'[{"text": "') + gzip.compress(b"a" * 2**20) * 100,
    "columns.csv": lambda: "text" + ",a" * limits.MAX_COLUMNS,
    "separators.csv.gz": lambda: gzip.compress(b"text,id\n") + gzip.compress(b"a," * 2**22 + b"\n") * 20,
    "keys.jsonl": lambda: "".join(f'{{"k{index}": 1}}\n' for index in range(limits.MAX_COLUMNS + 1)),
    "deep.jsonl": lambda: '{"text": "a", "b": ' + "[" * 70 + "]" * 70 + "}",
    "deeper.json": lambda: '[{"a":' * 200_000,
}


def read_in_limited_process(path):
    process = subprocess.run(
        [sys.executable, "-c", LIMITED_SCRIPT, path], capture_output=True, text=True, timeout=300
    )
    assert process.returncode == 0, process.stderr[-1000:]
    return process.stdout.strip()


@pytest.mark.parametrize("name", OVERSIZED_FILES)
def test_oversized_file_is_rejected(write_file, name):
    assert "the limit" in read_in_limited_process(write_file(OVERSIZED_FILES[name](), name))


def test_cell_at_maximum_sheet_reference_is_rejected(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "text", "stray"
    book.save(tmp_path / "in.xlsx")
    assert "Delete stray cells" in read_in_limited_process(tmp_path / "in.xlsx")


def test_long_cells_of_repeated_markers_are_read_in_linear_time(write_file):
    markers = [" ", "\n", "On ", "<", "<br ", "<div>", "From: a\n", "Thanks,\n", "> a\n", "-", "1", "&", "a@"]
    markers += ["Am a schrieb ", "-" * 10 + "\n", "This email\n", "<b><p>", "<img "]
    rows = "".join(f'"a\n{marker * (150_000 // len(marker))}:"\n' for marker in markers)
    assert read_in_limited_process(write_file(f"text\n{rows}")) == f"{len(markers)} rows"


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_WORKBOOK_BYTES"])
def test_unpacked_size_is_limited(write_file, write_workbook, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1000)
    gzip_path = write_file(gzip.compress(b"text\n" * 300), "in.csv.gz")
    with pytest.raises(InputError, match="unpacks to more than"):
        read_rows(write_workbook(Data=[["text"]]) if "WORKBOOK" in limit else gzip_path)


def test_oversized_label_is_rejected():
    with pytest.raises(InputError, match=r"row 1.*--label-column"):
        read_rows([{"text": "a", "label": "b" * 201}], need_labels=True)
