"""`emotune reply`"""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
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
from emotune.cli.printing import print_message, print_summary
from emotune.cli.providers import connect_lms, lm_options
from emotune.core.errors import InputError
from emotune.core.limits import DEFAULT_REPLY_TURNS

if TYPE_CHECKING:
    from emotune.core.records import Row
    from emotune.programs.replies.support_reply import SupportReply

_PROGRAM_ARGUMENTS = ("style", "shots", "opening", "max_words", "seed", "paper")

drafting_options = shared.combine_options(
    click.option("--examples", multiple=True, metavar="FILE",
                 help="Past messages and replies, or conversations. Repeat it for several files."),
    shared.examples_file_options,
    shared.agents_option,
    click.option("--reply-column", metavar="NAME", help="The examples' column of replies."),
    click.option("--style-column", "label_column", metavar="NAME", help="The examples' column of styles."),
    click.option("--style", type=click.Choice(["auto", "emotional", "informational", "all"]),
                 help="The examples' style. auto, the default, selects it by the customer's emotion."),
    click.option("--shots", type=click.IntRange(0), metavar="N", help="Examples per prompt; 3 by default."),
    click.option("--guidelines", type=Path, metavar="FILE", help="A text file of the team's tone and facts."),
    click.option("--opening", is_flag=True, default=None, help="Draft only the opening sentence."),
    click.option("--max-words", type=int, metavar="N", help="The word limit; by default, from the examples."),
    click.option("--seed", type=click.IntRange(0), metavar="N", help="The random seed for sampling drafts."),
    click.option("--paper", is_flag=True, default=None, help="Use the published method, with safety checks."),
)  # fmt: skip

input_options = shared.combine_options(shared.text_options, shared.conversation_options)


@click.command()
@click.argument("file", required=False)
@click.option("--text", help="Draft a reply to a single message, and print the result as JSON.")
@shared.output_options
@rows_per_file_option
@click.option("--explain", is_flag=True, help="Add each row's style, emotions and examples.")
@shared.saved_program_option
@drafting_options
@lm_options
@input_options
@engine_options
def reply(
    file: str | None, text: str | None, output: Path | None, force: bool, explain: bool, **options: Any
) -> int:
    """Draft a reply to each message in FILE.

    In a conversation, only a final customer message gets a draft. If there is no safe draft, or a message
    requires a person, `review` has the reason. With -o, an interrupted job resumes when you rerun it.
    """
    if (file is None) == (text is None):
        raise click.UsageError('Pass either a FILE or --text "...".')
    validate_engine_options(options, is_single_text=file is None)
    rows_per_file = resolve_rows_per_file(options, output)
    from emotune.cli import jobs
    from emotune.cli.setup import build_read_options, merge_saved_options, read_examples
    from emotune.data.source import ReadOptions
    from emotune.jobs.drafting import DraftingTask

    options = merge_saved_options(options, replies=True)
    if not options["examples"] and (options["reply_column"] or options["label_column"]):
        raise click.UsageError(
            "--reply-column and --style-column require --examples. Add that, or remove them."
        )
    read_options = replace(build_read_options(options), reply_column=None, label_column=None)
    if file is None:
        if not options["examples"] and read_options != ReadOptions(raw=read_options.raw):
            raise click.UsageError(
                "--text reads no file, so it accepts no column, sheet, encoding or context option."
            )
        read_options = ReadOptions(raw=read_options.raw)
    context = DEFAULT_REPLY_TURNS if options["context"] is None else options["context"]
    read_options = replace(read_options, replies="open", context=context)
    with (
        connect_lms(options) as lms,
        jobs.open_input(file, text, read_options, output, rows_per_file) as source,
    ):
        examples, extra_input_paths = read_examples({**options, "replies": "pairs"}, source)
        program = build_reply_program(options, examples, lms)
        extra_input_paths += filter(None, [options["guidelines"]])
        with open_runner(DraftingTask(program, explain), options) as runner:
            jobs.write_output(runner, source, output, force, extra_input_paths, rows_per_file)
        print_summary(
            runner.summary, _format_notes(program, runner.summary.label_counts), label_heading="Drafts"
        )
    return jobs.report_exit_status(runner, output)


def build_reply_program(
    options: dict[str, Any], examples: list[Row] | None, lms: dict[str, Any]
) -> SupportReply:
    from emotune.cli.setup import get_auxiliary_lm
    from emotune.cli.store_config import open_program_store
    from emotune.programs.replies.support_reply import SupportReply
    from emotune.programs.serialization.loading import load

    settings = {name: options[name] for name in _PROGRAM_ARGUMENTS if options[name] is not None}
    settings |= {"lm": lms["reply"], "style_lm": get_auxiliary_lm(lms, "style", "reply")}
    settings["store"] = open_program_store(options, lms, replies=True)
    if options["guidelines"]:
        settings["guidelines"] = _read_guidelines(options["guidelines"])
    if options.get("program"):
        return load(options["program"], **settings)
    program = SupportReply(examples, **settings)
    if examples is not None or settings["store"] is not None:
        print_message(f"{program.retriever.pool.total_count:,} distinct example replies.")
    elif program.shots:
        print_message(
            "The examples are emotune's own, model-written. Give past replies for your team's voice."
        )
    return program


def _read_guidelines(path: Path) -> str:
    from emotune.data.readers.decoding import TextFile
    from emotune.data.readers.files import ByteSource

    try:
        with ByteSource(str(path), path.suffix, partial(path.open, "rb")).open() as stream:
            content = stream.read()  # read once, since it may be a pipe
    except InputError as error:
        raise InputError(f"--guidelines: {error} Pass a text file.") from None
    try:
        text = "".join(
            TextFile(ByteSource(str(path), path.suffix, partial(io.BytesIO, content)), None).iter_lines()
        )
    except InputError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"--guidelines: {path} is not plain text. Save it as text, in UTF-8.")
    if not text.strip():
        raise InputError(f"--guidelines: {path} is empty. Write the guidelines in it, or remove the option.")
    return text.strip()


def _format_notes(program: SupportReply, styles_used: Iterable[str]) -> Iterator[str]:
    from emotune.lm.providers.lm_properties import is_embedded

    for style in styles_used:
        if style != "all" and (count := program.cached_styles.count(style)) < program.shots:
            yield f"Only {count} of the example replies are {style}, so drafts saw fewer examples."
    if not is_embedded(program.language_model):
        yield from ["The seed reaches only the embedded LM."] * bool(program.seed)
    elif program.guidelines:
        yield "The embedded LM quotes facts from the guidelines. To have their tone followed, name an --lm."
