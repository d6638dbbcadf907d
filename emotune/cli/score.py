"""`emotune score`"""

from pathlib import Path
from typing import Any

import click

from emotune.cli import options as shared
from emotune.cli.engine import (
    engine_options,
    open_runner,
    resolve_rows_per_file,
    rows_per_file_option,
    validate_engine_options,
)
from emotune.cli.printing import print_summary


@click.command()
@click.argument("file", required=False)
@click.option("--text", help="A message. With --reply, score a single pair and print the result as JSON.")
@click.option("--reply", help="The reply to --text.")
@shared.output_options
@rows_per_file_option
@click.option("--text-column", metavar="NAME", help="The column of messages, or a dotted path in JSON.")
@click.option("--reply-column", metavar="NAME", help="The column of replies; draft_reply, or else reply.")
@click.option("--conversation-column", metavar="NAME", help="The column of conversation ids.")
@click.option("--speaker-column", metavar="NAME", help="The column of speakers.")
@shared.agents_option
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--encoding", metavar="NAME", help="The file's encoding, if detection fails.")
@click.option("--raw", is_flag=True, help="Do not strip HTML, quoted history and signatures.")
@shared.private_rows_option
@engine_options
def score(
    file: str | None, text: str | None, reply: str | None, output: Path | None, force: bool, **options: Any
) -> int:
    """Add the empathy, length and diversity of each reply in FILE.

    FILE contains messages and replies, or conversations. emotional_reaction, interpretation and exploration
    each range from 0 to 2. The model was trained on mental-health forums, and is for research.
    """
    if not (file is None) == (text is not None) == (reply is not None):
        raise click.UsageError('Pass either a FILE, or both --text "..." and --reply "...".')
    validate_engine_options(options, is_single_text=file is None)
    rows_per_file = resolve_rows_per_file(options, output)
    engine_settings = {
        name: options.pop(name) for name in ("engine", "workers", "ray_address", "rows_per_file")
    }
    if file is None and any(value for name, value in options.items() if name != "raw"):
        raise click.UsageError("--text reads no file, so it accepts no column, sheet or encoding option.")
    from emotune.cli import jobs
    from emotune.data.source import ReadOptions
    from emotune.jobs.scoring import ReplyStatistics, ScoringTask

    text_column = options.pop("text_column")
    read_options = ReadOptions(() if text_column is None else (text_column,), replies="pairs", **options)
    with jobs.open_input(file, {"text": text, "reply": reply}, read_options, output, rows_per_file) as source:
        statistics = ReplyStatistics()
        with open_runner(ScoringTask(), engine_settings, statistics.add_record) as runner:
            jobs.write_output(runner, source, output, force, rows_per_file=rows_per_file)
        print_summary(runner.summary, statistics.format_notes(), has_lm=False)
    return jobs.report_exit_status(runner, output)
