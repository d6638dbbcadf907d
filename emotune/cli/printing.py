"""Prints messages and summaries to standard error, and a dry run's report to standard output."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from emotune.jobs.runner import JobSummary
    from emotune.lm.budget import Meter
    from emotune.lm.rehearsal import DryRun
    from emotune.programs.recognizer import Recognizer


def print_message(message: str) -> None:
    click.echo(message, err=True)


def print_summary(
    summary: JobSummary, notes: Iterable[str] = (), label_heading: str = "Labels", has_lm: bool = True
) -> None:
    escalated_fraction = summary.escalated_count / max(1, summary.text_count)
    lm_sentence = (
        f" {escalated_fraction:.0%} went to the LM, in {summary.lm_calls:,} LM calls." if has_lm else ""
    )
    reuse_sentence = (
        f" {summary.reused_count:,} were repeats or already done." if summary.reused_count else ""
    )
    print_message(
        f"{summary.text_count:,} {'text' if summary.text_count == 1 else 'texts'} "
        f"in {summary.elapsed_seconds:.1f} s "
        f"({summary.text_count / summary.elapsed_seconds:,.1f} rows per second).{lm_sentence}{reuse_sentence}"
    )
    for title, counts in ((label_heading, summary.label_counts), ("For review", summary.review_counts)):
        if counts:
            print_message(
                f"{title}: {', '.join(f'{name} {count:,}' for name, count in counts.most_common())}"
            )
    for note in notes:
        print_message(note)
    if fallback_count := summary.fallback_counts.total():
        causes = _format_causes(summary.fallback_counts)
        print_message(f"Kept the encoder's label because the LM failed: {fallback_count:,}. {causes}")
    if summary.error_counts:
        row_numbers = ", ".join(map(str, summary.first_failed_rows))
        causes = _format_causes(summary.error_counts)
        print_message(f"Failed: {summary.error_counts.total():,}, first at rows {row_numbers}. {causes}")


def _format_causes(counts: Counter[str]) -> str:
    return "; ".join(f"{cause} ({count:,})" for cause, count in counts.most_common(3))


def format_labelling_notes(program: Recognizer, summary: JobSummary) -> Iterator[str]:
    from emotune.core.hub import MULTILINGUAL_MODEL
    from emotune.programs.escalation import EVERY_ROW
    from emotune.programs.results import NOT_ENGLISH

    if summary.review_counts[NOT_ENGLISH]:
        yield (
            "For other languages, add --lm local, "
            f"or give --examples and --space {MULTILINGUAL_MODEL} (extra `encoders`)."
        )
    if summary.label_counts and not program.paper and not program.classifier.is_calibrated:
        rows = " on the encoder's rows" if summary.lm_decided_count and program.has_calibrated_lm else ""
        if not (rows and program.threshold == EVERY_ROW):
            yield f"Confidence is not calibrated{rows}: that takes --examples, two or more of a label."
    is_lm_unset = program.use_lm and not (program.configured_lm or program.is_lm_disabled)
    if (
        summary.low_confidence_count
        and is_lm_unset
        and program.threshold is None
        and not program.is_optimized
    ):
        yield (
            f"Low confidence: {summary.low_confidence_count:,} of {summary.text_count:,}. "
            "--lm local would reread them on this machine."
        )
    if summary.lm_decided_count and not program.paper:
        counts = f"{summary.overruled_count:,} of {summary.lm_decided_count:,}"
        yield f"The LM overruled the encoder on {counts} rows."
    if summary.lm_decided_count and not program.has_calibrated_lm:
        yield "Confidence is not calibrated on the rows that the LM decided."


def print_spending(meter: Meter) -> None:
    from emotune.lm.prices import format_dollars

    if not (meter.prompt_tokens or meter.unreported):
        return
    cost = f"Cost: {format_dollars(meter.cost)}" if meter.cost or not meter.unpriced else "Cost: unknown"
    if meter.unpriced:
        cost += f", with no price for {', '.join(sorted(meter.unpriced))}"
    if meter.unreported:
        cost += f", and at most {format_dollars(meter.unreported)} for calls that gave no count"
    if meter.earlier_cost:
        cost += f", after {format_dollars(meter.earlier_cost)} in earlier runs"
    print_message(f"Tokens: {meter.prompt_tokens:,} prompt, {meter.completion_tokens:,} completion. {cost}.")


def print_dry_run(dry_run: DryRun, meter: Meter) -> None:
    click.echo(
        "\n".join(["Dry run: no LM was called, and no output was written.", *_format_dry_run(dry_run, meter)])
    )


def _format_dry_run(dry_run: DryRun, meter: Meter) -> Iterator[str]:
    from emotune.lm.prices import format_dollars

    if dry_run.texts is not None:
        row_list = f", first at rows {', '.join(map(str, dry_run.first_rows))}" if dry_run.rows else ""
        yield f"{dry_run.rows:,} of {dry_run.texts:,} texts would be sent to an LM{row_list}."
    for (step_name, model), step in dry_run.steps.items():
        cost = (
            "an unknown cost"
            if step.cost is None
            else f"about {format_dollars(step.cost)}"
            if step.cost
            else "no cost"
        )
        yield (
            f"{step_name.capitalize()}: {step.calls:,} calls to {model} "
            f"{f'at {step.host}' if step.host else 'on this machine'}, with about {step.prompt_tokens:,} "
            f"prompt tokens and {step.completion_tokens:,} completion tokens, at {cost}."
        )
    if not dry_run.steps:
        yield "No LM call is needed."
        return
    total_cost, step_names = (
        sum(step.cost or 0 for step in dry_run.steps.values()),
        {step_name for step_name, _ in dry_run.steps},
    )
    if total_cost and len(dry_run.steps) > 1:
        yield f"In all, about {format_dollars(total_cost)}."
    if meter.max_cost is not None and meter.spent + total_cost > meter.max_cost:
        yield f"The budget of {format_dollars(meter.max_cost)} would stop the job part of the way."
    yield "Tokens and cost are estimates. They leave out retries, and any tokens spent on reasoning."
    if step_names >= {"emotion", "paraphrase"}:
        yield "Every round is counted. A dropped paraphrase or a settled vote saves one."
    if step_names >= {"style", "reply"}:
        yield "A draft's examples may differ once the LM has sorted them by style."
    (_, model), step = [*dry_run.steps.items()][-1 if "reply" in step_names else 0]
    yield f"\nOne prompt, as {model} would get it:\n{step.prompt}"
