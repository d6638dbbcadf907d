"""`emotune evaluate`"""

import json
import math
from collections.abc import Hashable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import click

from emotune.cli import options as shared
from emotune.cli.engine import engine_options, open_runner, validate_engine_options
from emotune.cli.printing import format_labelling_notes, print_message, print_summary
from emotune.cli.providers import connect_lms, lm_options
from emotune.core.errors import InputError

_EXCLUSION_DESCRIPTIONS = {
    "several_labels": "have several labels (--multi-label scores those too)",
    "blank_label": "have no gold label",
    "context_only": "are context only, or set aside",
    "blank_text": "have no text",
}
_SCORE_NAMES = ("accuracy", "macro_f1", "weighted_f1")
_DIFFERENCE_PREFIX = "difference."


def _parse_minimum_scores(_context: Any, _option: Any, arguments: tuple[str, ...]) -> list[tuple[str, float]]:
    minimum_scores = []
    for argument in arguments:
        name, _, value = map(str.strip, argument.partition("="))
        if name.removeprefix(_DIFFERENCE_PREFIX) not in _SCORE_NAMES:
            raise click.BadParameter(
                f"expected METRIC=VALUE with a metric from {', '.join(_SCORE_NAMES)}, got {argument!r}."
            )
        try:
            minimum = float(value)
        except ValueError:
            minimum = math.nan
        if not (lower_bound := 0 if name in _SCORE_NAMES else -1) <= minimum <= 1:
            raise click.BadParameter(
                f"expected {name}=VALUE with a value from {lower_bound} to 1, got {argument!r}."
            )
        minimum_scores.append((name, minimum))
    return minimum_scores


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print all metrics as JSON.")
@click.option("--fail-under", multiple=True, metavar="METRIC=VALUE", callback=_parse_minimum_scores,
              help="Exit with status 1 if accuracy, macro_f1 or weighted_f1 is below VALUE. "
              "With --baseline, also difference.METRIC. Repeatable.")  # fmt: skip
@click.option("--baseline", metavar="PROGRAM", help="A saved program to compare with, on the same rows.")
@shared.program_options
@lm_options
@shared.input_options
@engine_options
def evaluate(
    file: str, as_json: bool, fail_under: list[tuple[str, float]], baseline: str | None, **options: Any
) -> int:
    """Label FILE and score the predictions against its gold labels.

    A row that fails or is left unlabelled for review counts as incorrect.
    """
    validate_engine_options(options)
    if baseline is None and (names := [name for name, _ in fail_under if name not in _SCORE_NAMES]):
        raise click.UsageError(f"--fail-under {names[0]} requires --baseline. Add that, or remove it.")
    if baseline == "":  # such as an unset variable in CI, which would select the default program
        raise click.BadParameter("expected a saved program's directory, got ''.", param_hint="'--baseline'")
    if baseline is not None and options["dry_run"]:
        raise click.UsageError("--dry-run estimates one program. Remove --baseline, or pass it as --program.")
    metrics = _compute_metrics(file, baseline, options)
    _print_notes(metrics)
    click.echo(json.dumps(metrics, indent=2) if as_json else _format_metrics(metrics))
    has_failed = bool(metrics["failed"] or (baseline and metrics["baseline"]["failed"]))
    for name, minimum in fail_under:
        score = (metrics if name in _SCORE_NAMES else metrics["difference"])[
            name.removeprefix(_DIFFERENCE_PREFIX)
        ]
        if score < minimum - 1e-9:
            print_message(f"{name} is {score:.6g}, below the minimum of {minimum:g}.")
            has_failed = True
    return int(has_failed)


def _compute_metrics(file: str, baseline_directory: str | None, options: dict[str, Any]) -> dict[str, Any]:
    from emotune.cli import setup
    from emotune.data.source import open_source
    from emotune.metrics.comparison import compare_predictions

    baseline_options = (
        None if baseline_directory is None else setup.build_baseline_options(options, baseline_directory)
    )
    options = setup.merge_saved_options(options)
    read_options = setup.build_read_options(options)
    with connect_lms(options) as lms, ExitStack() as stack:
        source = baseline_source = stack.enter_context(open_source(file, read_options, need_labels=True))
        print_message(f"Reading {source.format_summary()}")
        program = setup.build_program(options, setup.read_examples(options, source)[0], source, lms)
        if baseline_options is None:
            return _evaluate_source(program, source, options, lms.meter, None)

        baseline = setup.build_program(baseline_options, None, source, lms)
        if (context := setup.build_read_options(baseline_options).context) != read_options.context:
            if file == "-":
                raise InputError("The two programs read different contexts. Pass a file, not standard input.")
            baseline_source = stack.enter_context(
                open_source(file, replace(read_options, context=context), need_labels=True)
            )
        pairs: dict[Hashable, Any] = {}
        baseline_pairs: dict[Hashable, Any] = {}
        metrics = _evaluate_source(program, source, options, lms.meter, pairs)
        print_message(f"The baseline, {baseline_directory}:")
        baseline_metrics = _evaluate_source(
            baseline, baseline_source, baseline_options, lms.meter, baseline_pairs
        )
    if (difference := compare_predictions(pairs, baseline_pairs)) is None:
        raise InputError(f"The program and --baseline scored no row of {file} in common. Check their labels.")
    return metrics | {"baseline": baseline_metrics, "difference": difference}


def _evaluate_source(
    program: Any, source: Any, options: dict[str, Any], meter: Any, label_pairs: Any
) -> dict[str, Any]:
    from emotune.jobs.evaluate import evaluate_program
    from emotune.jobs.labelling import LabellingTask

    earlier_tokens, earlier_cost = meter.completion_tokens, meter.cost
    with open_runner(LabellingTask(program), options) as runner:
        metrics = evaluate_program(program, runner, source, label_pairs)
    print_summary(runner.summary, format_labelling_notes(program, runner.summary))
    return metrics | {
        "completion_tokens": meter.completion_tokens - earlier_tokens,
        "cost": None if meter.unpriced else meter.cost - earlier_cost,
        "program_directory": options["program"],
    }


def _print_notes(metrics: dict[str, Any]) -> None:
    for reason, count in metrics["left_out"].items():
        if count:
            print_message(f"Left out: {count:,} rows that {_EXCLUSION_DESCRIPTIONS[reason]}.")
    if unknown_labels := metrics["unknown_labels"]:
        label_list = ", ".join(f"{name} {count:,}" for name, count in list(unknown_labels.items())[:20])
        print_message(
            f"Gold labels outside the program's set count as wrong: {label_list}. "
            "--labels or --examples set it."
        )
    if metrics["also_examples"]:
        print_message(
            f"{metrics['also_examples']:,} of the {metrics['n']:,} are also examples or training texts."
        )
    if "baseline" in metrics and (count := metrics["baseline"]["also_examples"]):
        print_message(f"{count:,} rows are also examples or training texts of the baseline.")


def _format_metrics(metrics: dict[str, Any]) -> str:
    low, high = metrics["accuracy_interval"]
    lines = [f"{'accuracy':<18}{metrics['accuracy']:.3f} (95% interval {low:.3f} to {high:.3f})"]
    score_names = ("macro_f1", "weighted_f1", "calibration_error")
    lines += [f"{name:<18}{metrics[name]:.3f}" for name in score_names if metrics[name] is not None]
    lines += [f"{name:<18}{metrics[name]:,}" for name in ("n", "failed", "review", "lm_calls")]
    if (held_out := metrics["without_examples"]) and held_out["n"] < metrics["n"]:
        scores = f"accuracy {held_out['accuracy']:.3f}, macro_f1 {held_out['macro_f1']:.3f}"
        lines.append(f"{'without_examples':<18}{scores}, n {held_out['n']:,}")
    lines.append(f"{'program':<18}{_format_provenance(metrics)}")
    if difference := metrics.get("difference"):
        lines.append(f"{'baseline':<18}{_format_provenance(metrics['baseline'])}")
        lines.append(f"\nThe difference from the baseline, paired on {difference['n']:,} rows:")
        for name in _SCORE_NAMES:
            low, high = difference[f"{name}_interval"]
            lines.append(f"{name:<18}{difference[name]:+.3f} (95% interval {low:+.3f} to {high:+.3f})")
    return "\n".join(lines)


def _format_provenance(metrics: dict[str, Any]) -> str:
    directory = f" from {metrics['program_directory']}" if metrics["program_directory"] else ""
    return f"{metrics['program']}{directory}, space {metrics['space']}, LM {metrics['lm'] or 'none'}"
