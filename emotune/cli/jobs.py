"""Input and output handling for the commands that add columns to a file."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from emotune.cli.printing import print_message
from emotune.data.source import ReadOptions, TableSource, open_source
from emotune.data.writers.tables import check_output, get_output_suffix
from emotune.jobs.parts import PartitionSpec
from emotune.jobs.runner import Runner
from emotune.jobs.tables import write_to_file, write_to_stream


@contextmanager
def open_input(
    file: str | None,
    inline_row: Any,
    read_options: ReadOptions,
    output: Path | None,
    rows_per_file: int | None = None,
) -> Iterator[TableSource]:
    """Open `file` or, if it is None, `inline_row`: the text or row that was passed as an option."""
    if file == "-" and output and output.exists() and os.path.samestat(os.fstat(0), output.stat()):
        raise click.UsageError(f"{output} is the input, and is never overwritten. Change -o.")
    with open_source([inline_row] if file is None else file, read_options) as source:
        if file is not None:
            print_message(f"Reading {source.format_summary()}")
        for notice in check_output(
            _add_default_suffix(output, source) if output and rows_per_file else output, source
        ):
            print_message(notice)
        yield source


def write_output(
    runner: Runner,
    source: TableSource,
    output: Path | None,
    force: bool,
    extra_input_paths: Sequence[Path] = (),
    rows_per_file: int | None = None,
) -> None:
    if output is None:
        suffix = ".jsonl" if source.tables[0].is_in_memory else ".csv"
        guarded_cell_count = write_to_stream(runner, source, sys.stdout.buffer, suffix)
    else:
        partition_spec = (
            PartitionSpec(output, get_output_suffix(_add_default_suffix(output, source)), rows_per_file)
            if rows_per_file
            else None
        )
        guarded_cell_count = write_to_file(runner, source, partition_spec or output, force, extra_input_paths)
    if guarded_cell_count:
        print_message(
            f"Added a leading ' to {guarded_cell_count:,} {'cell' if guarded_cell_count == 1 else 'cells'} "
            "that a spreadsheet would run as a formula. XLSX, JSON, JSONL and Parquet outputs need no such "
            "change."
        )


def _add_default_suffix(directory: Path, source: TableSource) -> Path:
    """Return `directory` with a format suffix. The default is Parquet for Parquet input, else CSV."""
    default_suffix = ".parquet" if all(table.arrow_types for table in source.tables) else ".csv"
    return directory if directory.suffix else Path(f"{directory}{default_suffix}")


def report_exit_status(runner: Runner, output: Path | None) -> int:
    if runner.summary.error_counts and output:
        print_message("Run the same command to retry the failed rows.")
    return 1 if runner.summary.error_counts else 0
