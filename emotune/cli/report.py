"""`emotune report`"""

import io
import sys
from contextlib import ExitStack
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emotune.cli import options as shared
from emotune.cli.printing import format_labelling_notes, print_message, print_summary
from emotune.cli.providers import connect_lms, lm_options

if TYPE_CHECKING:
    from emotune.data.source import ReadOptions
    from emotune.reports.labelled_file import ReportInput
    from emotune.reports.report import Report, ReportOptions


@click.command()
@click.argument("file")
@click.option("-o", "--output", metavar="OUT", help="The output .html file.")
@click.option("--force", is_flag=True, help="Replace OUT if it exists.")
@click.option("--by", multiple=True, metavar="NAME", help="A column to group rows by. Repeatable.")
@click.option("--date-column", metavar="NAME", help="The column of dates, for the timeline.")
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy", "ymd"]),
    help="The field order of dates such as 03/04/24.",
)
@click.option("--no-text", is_flag=True, help="Omit the texts from the page.")
@shared.input_options
@shared.program_options
@lm_options
def report(file: str, output: str | None, force: bool, **options: Any) -> int:
    """Render the emotions in FILE as one HTML page.

    FILE is an output of `emotune label`. Any other file is labelled first, with that command's options.
    """
    output_path = None if output in (None, "-") else Path(str(output))
    if (
        output_path.suffix.lower() not in (".html", ".htm")
        if output_path
        else output is None and sys.stdout.isatty()
    ):
        raise click.UsageError("The output must be an HTML file. Pass -o report.html.")
    if options["date_order"] and options["date_column"] is None:
        raise click.UsageError("--date-order requires --date-column. Add that, or remove --date-order.")
    from emotune.data.source import ReadOptions
    from emotune.jobs.output import OutputFile
    from emotune.reports.labelled_file import ReportInput
    from emotune.reports.page import render_page
    from emotune.reports.report import ReportOptions

    report_options = ReportOptions(**{field.name: options.pop(field.name) for field in fields(ReportOptions)})
    read_option_names = {field.name for field in fields(ReadOptions)} & options.keys() - {"context"}
    read_options = ReadOptions(**{name: options[name] for name in read_option_names})
    with ExitStack() as stack:
        report_input = ReportInput(file, read_options, stack)
        output_file = output_path and OutputFile(output_path, report_input.paths, "report", force)
        if output_file:
            output_file.validate_replaceable(())
        if report_input.result_columns:
            applicable_names = read_option_names | ({"lm"} if options["lm"] == "none" else set())
            if unused_option := shared.find_explicit_option(
                options, [name for name in options if name not in applicable_names]
            ):
                raise click.UsageError(
                    f"{file} is already labelled, so {unused_option} has no effect. "
                    "Remove it, or label the file again."
                )
            report_data = _read_labelled_file(report_input, read_options, report_options, stack)
        else:
            report_data = _label_input(report_input, options, report_options, stack)
        is_raw = read_options.raw or bool(report_data.metadata and report_data.metadata.raw)
        content = render_page(
            report_data, clean_emails=bool(report_input.result_columns) and not is_raw
        ).encode()
    for notice in report_data.notices:
        print_message(notice)
    if output_file:
        output_file.validate_replaceable(())
        output_file.write_atomically(io.BytesIO(content))
        print_message(f"Wrote {output_path}.")
    else:
        sys.stdout.buffer.write(content)
    return int(
        not report_input.result_columns
        and any(statistics.failed_count for statistics in report_data.column_statistics)
    )


def _read_labelled_file(
    report_input: ReportInput, read_options: ReadOptions, report_options: ReportOptions, stack: ExitStack
) -> Report:
    from emotune.reports.labelled_file import LabelledFile, read_saved_answers
    from emotune.reports.report import Report

    labelled_file = LabelledFile(report_input, read_options, needs_text=not report_options.no_text)
    source, metadata = labelled_file.source, labelled_file.metadata
    emotion_columns = " and ".join(repr(source.header[columns.emotion]) for columns in labelled_file.results)
    print_message(f"Reading {source.format_summary()}, emotions from {emotion_columns}")
    report_data = Report(source, labelled_file.options, report_options, stack, labelled_file.private_columns)
    report_data.metadata = metadata
    report_data.notices += labelled_file.notices
    report_data.add_records(
        read_saved_answers(source, labelled_file.results),
        metadata.get_label_set() if metadata else None,
        labelled_file.create_example_filter(),
        compute_scores=labelled_file.has_gold_column,
    )
    return report_data


def _label_input(
    report_input: ReportInput, options: dict[str, Any], report_options: ReportOptions, stack: ExitStack
) -> Report:
    from emotune.cli.setup import build_program, build_read_options, merge_saved_options, read_examples
    from emotune.jobs.evaluate import ExampleTracker
    from emotune.jobs.journal import Journal
    from emotune.jobs.labelling import LabellingTask
    from emotune.jobs.metadata_recorder import find_label_column
    from emotune.jobs.runner import Runner
    from emotune.reports.report import Report

    options = merge_saved_options(options)
    read_options = build_read_options(options)
    if options["examples"] and not find_label_column(report_input.tables[0], read_options):
        read_options = replace(read_options, label_column=None)  # it refers to the examples' file
    source = report_input.create_source(read_options)
    print_message(f"Reading {source.format_summary()}")
    report_data = Report(source, read_options, report_options, stack)
    print_message(
        "It has no predicted_emotion column, so it is labelled first. `emotune label` would keep the labels."
    )
    with connect_lms(options) as lms, Journal(None) as journal:
        program = build_program(options, read_examples(options, source)[0], source, lms)
        runner = Runner(LabellingTask(program))
        example_tracker = ExampleTracker(program.bank)
        answered_records = runner.iter_answers(example_tracker.scan_records(source), source, journal)
        report_data.add_records(answered_records, program.bank.labels, example_tracker.is_example)
        print_summary(runner.summary, format_labelling_notes(program, runner.summary))
    return report_data
