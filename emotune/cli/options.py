"""Click options that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from emotune.core.limits import MAX_CONTEXT_TURNS, MAX_ROUNDS


def combine_options[Command: Callable[..., Any]](
    *options: Callable[[Any], Any],
) -> Callable[[Command], Command]:
    def apply_options(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply_options


def find_explicit_option(options: dict[str, Any], names: Iterable[str]) -> str | None:
    """Return the flag, such as `--sheet`, of the first of `names` that the user passed, or None."""
    explicit_names = (name for name in names if options.get(name) or type(options.get(name)) in (int, float))
    return next((f"--{name.replace('_', '-')}" for name in explicit_names), None)


saved_program_option = click.option(
    "--program", metavar="DIR", help="A saved program, such as one from `emotune tune`."
)

output_options = combine_options(
    click.option("-o", "--output", metavar="OUT", help="A .csv, .tsv, .xlsx, .json, .jsonl or .parquet file.",
                 callback=lambda _context, _option, name: None if name in (None, "-") else Path(name)),
    click.option("--force", is_flag=True, help="Replace OUT if it exists."),
)  # fmt: skip

private_rows_option = click.option(
    "--private-rows",
    type=click.Choice(["skip", "read"]),
    help="Skip rows flagged as private, as internal notes, or read them as customers' texts.",
)

text_options = combine_options(
    click.option("--text-column", "text_columns", multiple=True, metavar="NAME",
                 help="The column of texts, or a dotted path in JSON. Repeat it for several columns."),
    click.option("--join", is_flag=True, help="Concatenate the text columns, such as subject and body."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--encoding", metavar="NAME", help="The file's encoding, if detection fails."),
    click.option("--raw", is_flag=True, help="Do not strip HTML, quoted history and signatures."),
    private_rows_option,
)  # fmt: skip

input_options = combine_options(
    text_options,
    click.option("--label-column", metavar="NAME", help="The column of gold labels."),
    click.option("--multi-label", is_flag=True, help="Allow several labels per text."),
)

conversation_options = combine_options(
    click.option("--conversation-column", metavar="NAME", help="The column of conversation ids."),
    click.option("--speaker-column", metavar="NAME", help="The column of speakers."),
    click.option("--context", type=click.IntRange(0, MAX_CONTEXT_TURNS), metavar="N",
                 help="The maximum number of previous turns to use as context."),
)  # fmt: skip

agents_option = click.option(
    "--agents", multiple=True, metavar="NAME", help="An agent's speaker name, if no role is set. Repeatable."
)

examples_file_options = combine_options(
    click.option("--examples-sheet", metavar="NAME", help="The sheet of the examples' workbook."),
    click.option("--examples-encoding", metavar="NAME", help="The examples' encoding, if detection fails."),
)

example_options = combine_options(
    click.option("--examples", multiple=True, metavar="FILE",
                 help="Labelled examples, which define the label set. Repeat it for several files."),
    examples_file_options,
    click.option("--labels", metavar="LABELS", help="Names as a,b,c, a YAML file, or a preset: "
                 "goemotions, ekman, sentiment, empathetic, support or four."),
)  # fmt: skip

method_options = combine_options(
    click.option("--space", metavar="NAME_OR_PATH", help="mini (the default), tiny, roberta, large, "
                 "a directory from `emotune train`, or a Hugging Face model."),
    click.option("--rounds", type=click.IntRange(1, MAX_ROUNDS), metavar="N",
                 help="The number of AER voting rounds; 5 by default."),
    click.option("--paraphrase-lm", metavar="PROVIDER/MODEL", help="The paraphrase LM; --lm by default."),
    click.option("--escalate", type=click.Choice(["auto", "all"]),
                 help="The rows to send to the LM: those below the threshold (the default), or all."),
    click.option("--threshold", type=click.FloatRange(0, 1), metavar="P",
                 help="The confidence below which a row is sent to the LM."),
    click.option("--prompt", type=click.Choice(["auto", "short", "full"]),
                 help="Whether the LM sees examples and candidates (full). auto is short for --lm local."),
    click.option("--paper", is_flag=True, help="Use the published method: the LM decides every row."),
    click.option("--min-confidence", type=click.FloatRange(0, 1), metavar="P",
                 help="Flag rows below this confidence for review."),
    click.option("--on-lm-error", type=click.Choice(["fail", "encoder"]),
                 help="If the LM fails: fail the row (the default), or keep the encoder's label."),
    conversation_options,
)  # fmt: skip

program_options = combine_options(
    saved_program_option,
    example_options,
    click.option("--method", type=click.Choice(["eicl", "aer", "icl", "random", "zero-shot"]),
                 help="E-ICL (the default), AER for conversations, or one of the papers' baselines."),
    method_options,
)  # fmt: skip
