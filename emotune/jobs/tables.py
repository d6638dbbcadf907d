"""Runs a job over a source, and writes the source's columns followed by the result columns."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from emotune.core.storage import compute_fingerprint
from emotune.data.source import TableSource
from emotune.data.writers.tables import build_result_column_names, get_output_suffix, write_table
from emotune.jobs.journal import Journal
from emotune.jobs.output import OutputFile
from emotune.jobs.parts import OutputDirectory, PartitionSpec
from emotune.jobs.runner import Runner
from emotune.lm.rehearsal import get_dry_run


def write_to_file(
    runner: Runner,
    source: TableSource,
    path: Path | PartitionSpec,
    force: bool,
    extra_input_paths: Sequence[Path] = (),
) -> int:
    """Write the job's output to `path`, and return the number of cells that the formula guard changed.

    The job resumes from the progress file beside `path`, which is deleted once every row has succeeded.
    """
    job_id = compute_fingerprint(
        runner.task.identity, [input_path.resolve() for input_path in source.paths], source.fields
    )
    output_arguments = ([*source.paths, *extra_input_paths], job_id, force)
    output, suffix = (
        (OutputDirectory(path, *output_arguments), path.suffix)
        if isinstance(path, PartitionSpec)
        else (OutputFile(path, *output_arguments), get_output_suffix(path))
    )
    if not source.paths:
        output.restrict_to_owner()
    output.validate_lock_support()
    if get_dry_run():
        _perform_dry_run(runner, source, output.progress_path)
    with Journal(output.progress_path) as journal:
        try:
            output.validate_replaceable(journal.get_output_signatures())
            output.remove_temporary_files()
            # The file is anonymous, so a killed job leaves no text on disk.
            with tempfile.TemporaryFile(dir=output.path.parent) as file:
                guarded_cell_count = _write_results(runner, source, journal, file, suffix)
                output.validate_replaceable(journal.get_output_signatures())
                journal.record_output(output.compute_signature(file))
                output.write_atomically(file)
        except BaseException:
            if journal.is_empty():
                journal.delete()
            raise
        if not runner.summary.error_counts:
            journal.delete()
    return guarded_cell_count


def write_to_stream(runner: Runner, source: TableSource, stream: BinaryIO, suffix: str) -> int:
    """Write the job's output to `stream`, and return the number of cells that the formula guard changed."""
    with Journal(None) as journal, tempfile.TemporaryFile() as file:
        guarded_cell_count = _write_results(runner, source, journal, file, suffix)
        file.seek(0)
        shutil.copyfileobj(file, stream)
        stream.flush()
    return guarded_cell_count


def _perform_dry_run(runner: Runner, source: TableSource, progress_path: Path) -> None:
    """Process the rows that a real run has not finished. The runner then raises DryRunComplete."""
    with (
        Journal(progress_path if progress_path.exists() else None) as saved_journal,
        saved_journal.create_temporary_copy() as journal,
    ):
        for _ in runner.iter_answers(source, source, journal):
            pass


def _write_results(
    runner: Runner, source: TableSource, journal: Journal, stream: BinaryIO, suffix: str
) -> int:
    columns = runner.task.columns
    rows = (
        (record, [cell for answer in answers for cell in runner.task.get_cells(answer)])
        for record, answers in runner.iter_answers(source, source, journal)
    )
    types = [*columns.values()] * len(source.fields)
    return write_table(stream, suffix, source, build_result_column_names(source, list(columns)), rows, types)
