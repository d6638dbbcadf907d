"""`emotune tune`"""

import sys
from pathlib import Path
from typing import Any

import click

from emotune.cli import options as shared
from emotune.cli.printing import print_message
from emotune.cli.providers import connect_lms, lm_options

_REPLY_OPTIONS = ("reply_column", "agents", "guidelines", "opening", "max_words")
_LABEL_OPTIONS = (
    "labels",
    "space",
    "rounds",
    "paraphrase_lm",
    "escalate",
    "threshold",
    "min_confidence",
    "on_lm_error",
    "multi_label",
)
_FILE_OPTIONS = (
    *("text_columns", "join", "label_column", "reply_column", "conversation_column", "speaker_column"),
    *("sheet", "encoding", "examples_sheet", "examples_encoding", "raw", "private_rows"),
)

search_options = shared.combine_options(
    click.option("--metric", metavar="NAME", help="accuracy (the default), macro_f1 or weighted_f1. "
                 "For replies: empathy (the default), emotional_reaction, interpretation or exploration."),
    click.option("--within", type=click.FloatRange(0), metavar="X",
                 help="Select the cheapest configuration that scores within X of the best."),
    click.option("--max-calls", type=click.IntRange(0), metavar="N",
                 help="The budget in LM calls. If no budget is set: 600, "
                 "or 1,500 for AER and 300 for replies."),
    click.option("--max-seconds", type=click.FloatRange(0), metavar="N", help="The budget in seconds."),
    click.option("--trials", type=click.IntRange(1), default=24, metavar="N",
                 help="The maximum number of trials; 24 by default."),
    click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="The random seed."),
)  # fmt: skip

reply_options = shared.combine_options(
    click.option("--reply-column", metavar="NAME", help="The examples' column of replies."),
    shared.agents_option,
    click.option("--guidelines", type=Path, metavar="FILE", help="A text file of the team's tone and facts."),
    click.option("--opening", is_flag=True, default=None, help="Draft only the opening sentence."),
    click.option("--max-words", type=int, metavar="N", help="The word limit for a draft."),
)  # fmt: skip


@click.command()
@shared.example_options
@click.option("--dev", multiple=True, metavar="FILE", help="The rows to tune on. The default holds out 30%.")
@click.option(
    "-o", "--output", required=True, metavar="DIR", help="The output directory for the tuned program."
)
@click.option("--force", is_flag=True, help="Replace the program in DIR.")
@click.option(
    "--method", type=click.Choice(["eicl", "aer", "reply"]), default="eicl", help="eicl by default."
)
@search_options
@shared.method_options
@reply_options
@lm_options
@shared.input_options
def tune(dev: tuple[str, ...], output: str, force: bool, **options: Any) -> None:
    """Search a program's hyperparameters on labelled rows, and save the program.

    Use the result with --program DIR. The trials and their plots are written to DIR/tuning. An interrupted
    search resumes when you rerun the same command.
    """
    is_reply_method = options["method"] == "reply"
    if option := shared.find_explicit_option(options, _LABEL_OPTIONS if is_reply_method else _REPLY_OPTIONS):
        raise click.UsageError(
            f"{option} cannot be used with --method {options['method']}. Remove one of them."
        )
    if not (options["examples"] or dev) and (option := shared.find_explicit_option(options, _FILE_OPTIONS)):
        raise click.UsageError(f"{option.removesuffix('s')} requires an input file. Add --examples or --dev.")
    from emotune.cli.reply import build_reply_program
    from emotune.cli.setup import build_program
    from emotune.cli.store_config import find_collection
    from emotune.core.storage import has_manifest
    from emotune.programs.serialization.saving import TUNING_DIRECTORY, save, validate_program_directory

    if has_manifest(validate_program_directory(output)) and not force:
        raise click.UsageError(f"{output} already contains a program. Change -o, or add --force.")
    with connect_lms(options) as lms:
        collection = find_collection(lms.settings, is_reply_method)
        if not (options["examples"] or collection):
            raise click.UsageError("Examples are required. Pass --examples FILE.")
        if collection and options["method"] == "aer" and not dev:  # before the store is opened and filled
            raise click.UsageError("A store has no previous turns to tune AER on. Add --dev FILE.")
        tuner = _create_tuner(options)
        examples, dev_rows = (
            _read_rows(options, files) if files else None for files in (options["examples"], dev)
        )
        student = (
            build_reply_program({**options, "style": None, "shots": None, "seed": None}, examples, lms)
            if is_reply_method
            else build_program(options, examples, None, lms)
        )
        tuned_program = tuner.compile(student, trainset=[], valset=dev_rows)
        if options["dry_run"]:
            print_message(
                "These figures are rough, since a search follows the LM's answers. It keeps to its budget."
            )
            return
        click.echo(tuned_program.report)
        save(tuned_program, output)
    if tuned_program.report.trials:
        print_message(f"The trials and their plots are in {Path(output, TUNING_DIRECTORY)}.")
    lm_flag = f" --lm {options['lm']}" if options["lm"] not in (None, "none") else ""
    server_flags = " --api-base URL" if options["api_base"] else ""
    server_flags += f" --key-variable {options['key_variable']}" if options["key_variable"] else ""
    config_flags = "".join(f" --{name} {options[name]}" for name in ("config", "profile") if options[name])
    command = "reply" if is_reply_method else "label"
    print_message(
        f"Use it with: emotune {command} FILE --program {output}{config_flags}{lm_flag}{server_flags}"
    )


def _create_tuner(options: dict[str, Any]) -> Any:
    from tqdm import tqdm

    from emotune.optimizers.report import format_hyperparameters
    from emotune.optimizers.tuners import AERTuner, EICLTuner, ReplyTuner

    def print_trial(trial: dict[str, Any]) -> None:
        hyperparameters = format_hyperparameters(
            {name: value for name, value in trial.items() if name in tuner_class.default_search_space}
        )
        message = (
            f"Trial {trial['trial']}: {trial['score']:.3f} on {trial['rows']:,} rows, with {hyperparameters}"
        )
        tqdm.write(message, sys.stderr)  # above the progress bar

    tuner_class = {"eicl": EICLTuner, "aer": AERTuner, "reply": ReplyTuner}[options["method"]]
    names = ("metric", "within", "max_calls", "max_cost", "max_seconds", "trials", "seed")
    return tuner_class(
        **{name: options[name] for name in names}, on_trial=None if options["dry_run"] else print_trial
    )


def _read_rows(options: dict[str, Any], files: tuple[str, ...]) -> Any:
    """Read `files` with the largest context that the search may try, and conversation ids for splitting."""
    from emotune.cli.setup import read_examples
    from emotune.spaces.heads.context_weighting import DEFAULT_CONTEXT_TURNS

    overrides: dict[str, Any] = {"examples": files}
    if options["method"] == "aer":
        overrides["context"] = max(DEFAULT_CONTEXT_TURNS, options["context"] or 0)
    if options["method"] == "reply":
        overrides["replies"] = "pairs"
    return read_examples(options | overrides, with_conversation_ids=True)[0]
