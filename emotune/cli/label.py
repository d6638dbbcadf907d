"""`emotune label`"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emotune.cli import options as shared
from emotune.cli.engine import (
    engine_options,
    open_runner,
    resolve_rows_per_file,
    rows_per_file_option,
    validate_engine_options,
)
from emotune.cli.printing import format_labelling_notes, print_message, print_summary
from emotune.cli.providers import connect_lms, lm_options

if TYPE_CHECKING:
    from emotune.jobs.metadata_recorder import MetadataRecorder


@click.command()
@click.argument("file", required=False)
@click.option("--text", help="Label a single text, and print the result as JSON.")
@shared.output_options
@rows_per_file_option
@click.option("--explain", is_flag=True, help="Add each row's candidates and retrieved examples.")
@click.option("--arcs", type=Path, metavar="FILE", help="Also write a row for each conversation and speaker.")
@shared.program_options
@lm_options
@shared.input_options
@engine_options
def label(
    file: str | None, text: str | None, output: Path | None, force: bool, explain: bool, **options: Any
) -> int:
    """Add an emotion label to each row of FILE.

    FILE is a table, a file of lines, a zip archive or directory of them, or - for standard input. Without -o,
    CSV is written to standard output. With -o, an interrupted job resumes when you rerun it.
    """
    if (file is None) == (text is None):
        raise click.UsageError('Pass either a FILE or --text "...".')
    if (arcs_path := options["arcs"]) and output and arcs_path.resolve() == output.resolve():
        raise click.UsageError("--arcs and -o are the same path. Change one of them.")
    validate_engine_options(options, is_single_text=file is None)
    rows_per_file = resolve_rows_per_file(options, output)
    from emotune.cli import jobs
    from emotune.cli.setup import build_program, build_read_options, merge_saved_options, read_examples
    from emotune.data.source import ReadOptions, Record
    from emotune.jobs.arcs import ArcWriter
    from emotune.jobs.labelling import LabellingTask
    from emotune.jobs.metadata_recorder import MetadataRecorder
    from emotune.jobs.task import Answer

    options = merge_saved_options(options)
    read_options = build_read_options(options)
    if file is None:
        inline_options = ReadOptions(
            raw=read_options.raw, multi_label=read_options.multi_label, context=read_options.context
        )
        if not options["examples"] and read_options != inline_options:
            raise click.UsageError("--text reads no file, so it accepts no column, sheet or encoding option.")
        read_options = inline_options
    elif options["examples"]:
        read_options = replace(read_options, label_column=None)  # it refers to the examples' file
    with (
        connect_lms(options) as lms,
        jobs.open_input(file, text, read_options, output, rows_per_file) as source,
    ):
        examples, example_files = read_examples(options, source)
        program = build_program(options, examples, source, lms)
        recorder = MetadataRecorder(program, source, build_read_options(options)) if output else None
        arc_writer = None
        if arcs_path:
            if not source.is_conversational or len(source.fields) > 1:
                raise click.UsageError(
                    "--arcs requires conversations with one text per turn. Add --conversation-column."
                )
            arc_writer = ArcWriter(program.bank, arcs_path, [*source.paths, *example_files], force)

        def observe_record(record: Record, answers: list[Answer]) -> None:
            for observer in (recorder, arc_writer):
                if observer:
                    observer.add_record(record, answers)

        with open_runner(LabellingTask(program, explain), options, observe_record) as runner:
            jobs.write_output(runner, source, output, force, example_files, rows_per_file)
        if recorder and output:
            _save_metadata(recorder, output)
        if arc_writer and not runner.summary.error_counts and not options["dry_run"]:
            arc_writer.write(source)
        print_summary(runner.summary, format_labelling_notes(program, runner.summary))
    return jobs.report_exit_status(runner, output)


def _save_metadata(recorder: MetadataRecorder, output_path: Path) -> None:
    """The output is complete and usable without its metadata, so a failed write does not fail the job."""
    from emotune.jobs.metadata import write_metadata

    try:
        write_metadata(recorder.build_metadata(), output_path)
    except OSError as error:
        print_message(
            f"No metadata was written for {output_path}: {error.strerror}. `report` may need --text-column."
        )
