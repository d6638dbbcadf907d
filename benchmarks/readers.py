"""Each reader's time and peak memory at two sizes, and on small files that expand. No model is loaded.

python -m benchmarks.readers DATA [ROW_COUNT]. The inputs are generated, so DATA is not read.
"""

import gzip
import json
import random
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.corpora import write_csv
from benchmarks.measures import measure_command, print_row
from emotune.data.source import open_source
from emotune.data.writers.tables import write_table

DEFAULT_ROW_COUNT = 10_000
HEADER = ["id", "branch", "text"]
WORDS = ["parcel", "refund", "late", "lovely", "broken", "driver", "again", "helpful", "the", "was", "my"]
READ_SCRIPT = """
import sys
from pathlib import Path
from emotune.core.errors import InputError
from emotune.data.source import open_source
try:
    with open_source(sys.argv[1]) as source:
        outcome = f"{sum(1 for _ in source):,} read"
except InputError as error:
    if "the limit" not in str(error):
        raise
    outcome = "refused"
Path(sys.argv[2]).write_text(outcome)
"""


def write_workbook(path: Path, rows: Iterable[tuple[int, Sequence[object]]]) -> Path:
    """Write numbered `rows` with shared strings, as Excel does. A cell that is None is omitted."""
    namespace = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    string_indices: dict[object, int] = {}

    def format_cell(reference: str, value: object) -> str:
        if not isinstance(value, str):
            return "" if value is None else f'<c r="{reference}"><v>{value}</v></c>'
        return f'<c r="{reference}" t="s"><v>{string_indices.setdefault(value, len(string_indices))}</v></c>'

    sheet_xml = "".join(
        f'<row r="{number}">'
        + "".join(format_cell(f"{chr(ord('A') + index)}{number}", cell) for index, cell in enumerate(cells))
        + "</row>"
        for number, cells in rows
    )
    strings_xml = "".join(f'<si><t xml:space="preserve">{text}</t></si>' for text in string_indices)
    with open_source([]) as source, path.open("wb") as file:
        write_table(file, ".xlsx", source, [], [], [])
    with zipfile.ZipFile(path) as archive:
        parts: dict[str, bytes | str] = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/worksheets/sheet1.xml"] = (
        f"<worksheet {namespace}><sheetData>{sheet_xml}</sheetData></worksheet>"
    )
    parts["xl/sharedStrings.xml"] = f"<sst {namespace}>{strings_xml}</sst>"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def generate_inputs(directory: Path, row_count: int) -> Iterator[Path]:
    """Yield the same `row_count` texts in each format."""
    directory.mkdir()
    rng = random.Random(0)
    rows = [
        (index, rng.choice(["Bath", "Hull"]), f"{' '.join(rng.choices(WORDS, k=15))} {index}.")
        for index in range(row_count)
    ]
    yield (csv_path := write_csv(directory / "table.csv", HEADER, rows))
    for suffix in (".tsv", ".json", ".jsonl", ".parquet"):
        with open_source(csv_path) as source, (path := directory / f"table{suffix}").open("wb") as file:
            write_table(file, suffix, source, [], ((record, []) for record in source), [])
        yield path
    yield write_workbook(directory / "table.xlsx", enumerate(chain([HEADER], rows), 1))
    (path := directory / "table.csv.gz").write_bytes(gzip.compress(csv_path.read_bytes(), 1))
    yield path
    with zipfile.ZipFile(path := directory / "table.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(csv_path, csv_path.name)
    yield path
    (path := directory / "directory").mkdir()
    for index, batch in enumerate(batched(rows, 1000, strict=False)):
        write_csv(path / f"part{index}.csv", HEADER, batch)
    yield path
    for name, content in format_texts([text for _, _, text in rows]).items():
        (path := directory / name).write_text(content, encoding="utf-8")
        yield path


def format_texts(texts: list[str]) -> dict[str, str]:
    """Return the content of each format that is not a table, by file name."""
    times = [f"{index // 3600:02}:{index // 60 % 60:02}:{index % 60:02}" for index in range(len(texts))]
    cues = [f"{time}.000 --> {time}.900\nAnn: {text}\n\n" for time, text in zip(times, texts, strict=True)]
    chats = (
        [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(batch)]
        for batch in batched(texts, 10, strict=False)
    )
    return {
        "lines.txt": "\n".join(texts),
        "chats.jsonl": "\n".join(json.dumps({"messages": messages}) for messages in chats),
        "captions.vtt": "WEBVTT\n\n" + "".join(cues),
        "captions.srt": "".join(
            f"{number}\n{cue.replace('.', ',', 2)}" for number, cue in enumerate(cues, 1)
        ),
    }


def generate_expanding_inputs(directory: Path) -> Iterator[Path]:
    """Yield two files that expand to 3.2 GB, and a sheet of one row that spans 27 million cells."""
    long_text, row_count = "late " * 6400, 100_000
    yield write_workbook(
        directory / "shared-string.xlsx", enumerate([["text"], *[[long_text]] * row_count], 1)
    )
    column = pa.DictionaryArray.from_arrays(pa.array([0] * row_count), [long_text])
    pq.write_table(pa.table({"text": column}), path := directory / "dictionary.parquet", store_schema=False)
    yield path
    rows = [(1, ["text"]), (2, ["Late again"]), (1_048_576, [*[None] * 25, " "])]
    yield write_workbook(directory / "stray-cell.xlsx", rows)


def measure_read(path: Path) -> tuple[str, float, int]:
    """Return the outcome, seconds and peak megabytes of a process that reads every record of `path`."""
    outcome_path = path.with_name("outcome")
    measurement = measure_command(sys.executable, "-c", READ_SCRIPT, path, outcome_path)
    return outcome_path.read_text(), measurement.seconds, round(measurement.megabytes)


def run_benchmark(directory: Path, row_count: int) -> None:
    print_row("input", *["rows", "seconds", "peak MB"] * 2, "time ratio")
    small_paths = generate_inputs(directory / "small", row_count)
    large_paths = generate_inputs(directory / "large", 10 * row_count)
    for small_path, large_path in zip(small_paths, large_paths, strict=True):
        small, large = measure_read(small_path), measure_read(large_path)
        print_row(small_path.name, *small, *large, large[1] / small[1])
    print()
    print_row("input", "KB", "rows", "seconds", "peak MB")
    for path in generate_expanding_inputs(directory):
        print_row(path.name, round(path.stat().st_size / 1000), *measure_read(path))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmark(Path(temporary_directory), int(sys.argv[2]) if sys.argv[2:] else DEFAULT_ROW_COUNT)
