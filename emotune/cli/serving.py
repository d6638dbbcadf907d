"""The options and programs of the commands that serve both labels and replies: `serve` and `mcp`."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from emotune.cli import options as shared
from emotune.cli.providers import lm_options
from emotune.cli.reply import build_reply_program, reply
from emotune.core.errors import InputError

if TYPE_CHECKING:
    from emotune.programs.recognizer import Recognizer
    from emotune.programs.replies.support_reply import SupportReply

_REPLY_COMMAND_OPTIONS = ("style", "shots", "guidelines", "opening", "max_words", "seed")
_COLUMN_OPTIONS = ("text_columns", "join", "conversation_column", "speaker_column", "reply_column", "agents")
_EXAMPLE_FILE_OPTIONS = ("examples_sheet", "examples_encoding")

reply_options = shared.combine_options(
    click.option("--reply-program", metavar="DIR", help="A saved program for replies."),
    click.option("--reply-examples", multiple=True, metavar="FILE", help="Past messages and replies."),
    click.option("--reply-column", metavar="NAME", help="The reply examples' column of replies."),
    click.option("--style-column", metavar="NAME", help="The reply examples' column of styles."),
    shared.agents_option,
)


def add_program_options(command: click.Command) -> click.Command:
    """Append the options of the labelling program, the LMs and the reply program to `command`."""
    for add_options in (shared.program_options, lm_options, shared.input_options, reply_options):
        group = click.command()(add_options(lambda: None))
        command.params += [option for option in group.params if option.name != "dry_run"]
    command.params += [option for option in reply.params if option.name in _REPLY_COMMAND_OPTIONS]
    return command


def resolve_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return `options`, validated, with the settings of `--program`."""
    from emotune.cli.setup import merge_saved_options

    options = merge_saved_options(options)
    if options["label_column"] is not None and not options["examples"]:
        raise InputError("--label-column requires --examples. Add --examples, or remove --label-column.")
    return options


def build_label_program(options: dict[str, Any], lms: dict[str, Any]) -> Recognizer:
    from emotune.cli.setup import build_program, read_examples

    label_options = options | dict.fromkeys(("reply_column", "sheet", "encoding"))
    if options["reply_examples"] and not options["examples"]:
        label_options |= dict.fromkeys(_EXAMPLE_FILE_OPTIONS)
    return build_program(label_options, read_examples(label_options)[0], None, lms)


def create_reply_program_factory(options: dict[str, Any], lms: dict[str, Any]) -> Callable[[], SupportReply]:
    """Return a cached factory. If any reply option is set, call it now, so that errors appear at start-up."""
    from emotune.cli.setup import merge_saved_options, read_examples

    example_files, program_directory = options["reply_examples"], options["reply_program"]
    if not example_files and (options["reply_column"] or options["style_column"]):
        raise InputError(
            "--reply-column and --style-column require --reply-examples. Add it, or remove them."
        )
    if program_directory and (
        conflict := shared.find_explicit_option(options, ("reply_examples", "style", "shots"))
    ):
        raise InputError(f"{conflict} conflicts with --reply-program, which sets it. Remove one of them.")
    forwarded_names = (
        *_REPLY_COMMAND_OPTIONS,
        "raw",
        "private_rows",
        *(_COLUMN_OPTIONS if example_files else ()),
        *(() if options["examples"] else _EXAMPLE_FILE_OPTIONS),
    )
    forwarded = dict.fromkeys(options) | {name: options[name] for name in forwarded_names}
    forwarded |= {"program": program_directory, "examples": example_files}
    forwarded["label_column"] = options["style_column"]

    @cache
    def create_reply_program() -> SupportReply:
        try:
            resolved = merge_saved_options(forwarded, replies=True)
            return build_reply_program(resolved, read_examples({**resolved, "replies": "pairs"})[0], lms)
        except InputError as error:
            message = str(error).replace("--examples:", "--reply-examples:")
            raise InputError(message.replace("--label-column", "--style-column")) from None

    if example_files or program_directory or shared.find_explicit_option(options, _REPLY_COMMAND_OPTIONS):
        create_reply_program()
    return create_reply_program
