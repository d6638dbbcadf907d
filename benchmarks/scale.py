"""Long jobs: a million rows, each file format, and recovery from SIGKILL at random times."""

import gzip
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from itertools import cycle
from pathlib import Path

from benchmarks import EMOTUNE_COMMAND
from benchmarks.corpora import load_distinct_texts, write_csv
from benchmarks.measures import measure_command, print_row
from emotune.data.source import open_source
from emotune.data.writers.tables import write_table

SMALL_ROW_COUNT, LARGE_ROW_COUNT, KILL_COUNT, KILLED_ROW_COUNT = 100_000, 1_000_000, 50, 9_000
LABEL_COMMAND = [*EMOTUNE_COMMAND, "label", "--lm", "none", "--force"]


def write_input_table(path: Path, row_count: int) -> Path:
    """Write texts of three words and a number, so that I/O is a large share of the job's time.

    The six-digit number makes each text distinct, with the same length in small and large files.
    """
    openings = cycle([" ".join(text.split()[:3]) for text in load_distinct_texts()])
    numbers = (number * 7919 % LARGE_ROW_COUNT for number in range(row_count))
    return write_csv(
        path,
        ["id", "text"],
        ((row_id, f"{text} {row_id:06}") for row_id, text in zip(numbers, openings, strict=False)),
    )


def convert_table(source: Path, suffix: str) -> Path:
    path = source.with_name(f"converted{suffix}")
    if suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(source, source.name)
    elif suffix == ".csv.gz":
        path.write_bytes(gzip.compress(source.read_bytes()))
    else:
        with open_source(source) as rows, path.open("wb") as file:
            if suffix == ".txt":
                file.writelines(f"{record.cells[1]}\n".encode() for record in rows)
            else:
                write_table(file, suffix, rows, [], ((record, []) for record in rows), [])
    return path


def benchmark_sizes(work_directory: Path) -> None:
    small, large = (
        write_input_table(work_directory / "small.csv", SMALL_ROW_COUNT),
        write_input_table(work_directory / "large.csv", LARGE_ROW_COUNT),
    )
    print_row("input and output", "seconds", "peak MB", "times 100,000 rows of CSV")
    baseline = measure_command(*LABEL_COMMAND, small, "-o", work_directory / "out.csv")
    print_row("100,000 rows, CSV", baseline.seconds, round(baseline.megabytes), 1.0)
    measurement = measure_command(*LABEL_COMMAND, large, "-o", work_directory / "out.csv")
    print_row(
        "1,000,000 rows, CSV",
        measurement.seconds,
        round(measurement.megabytes),
        measurement.seconds / baseline.seconds,
    )
    for suffix in (".tsv", ".xlsx", ".json", ".jsonl", ".parquet", ".csv.gz", ".zip", ".txt"):
        output_path = work_directory / f"out{'.csv' if suffix in ('.zip', '.txt') else suffix}"
        measurement = measure_command(*LABEL_COMMAND, convert_table(small, suffix), "-o", output_path)
        print_row(
            f"100,000 rows, {suffix}",
            measurement.seconds,
            round(measurement.megabytes),
            measurement.seconds / baseline.seconds,
        )


def benchmark_recovery(work_directory: Path) -> None:
    """Kill and restart each job at random times until it completes, then compare its output."""
    source, output_path, rng = (
        write_input_table(work_directory / "killed.csv", KILLED_ROW_COUNT),
        work_directory / "out" / "out.csv",
        random.Random(0),
    )
    output_path.parent.mkdir()
    uninterrupted_seconds = measure_command(*LABEL_COMMAND, source, "-o", output_path).seconds
    expected, kill_count, job_count, mismatch_count = output_path.read_bytes(), 0, 0, 0
    output_path.unlink()
    while kill_count < KILL_COUNT or any(output_path.parent.iterdir()):
        job = subprocess.Popen([*LABEL_COMMAND, source, "-o", output_path], stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + rng.uniform(0.2, uninterrupted_seconds)
        while job.poll() is None and (kill_count == KILL_COUNT or time.monotonic() < deadline):
            time.sleep(0.005)
        job.kill()
        if job.wait() < 0:
            kill_count += 1
            mismatch_count += output_path.exists() and output_path.read_bytes() != expected
        else:
            job_count += 1
            mismatch_count += (
                job.returncode
                or output_path.read_bytes() != expected
                or len(list(output_path.parent.iterdir())) > 1
            )
            output_path.unlink()
    print_row(
        f"{kill_count} kills over {job_count} jobs of {KILLED_ROW_COUNT:,} rows",
        f"{mismatch_count} outputs differ or leave a file behind",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        for part in sys.argv[2:] or ("sizes", "kills"):
            {"sizes": benchmark_sizes, "kills": benchmark_recovery}[part](Path(temporary_directory))
