"""`emotune train`"""

from typing import Any

import click

from emotune.cli import options as shared
from emotune.cli.printing import print_message
from emotune.core.extras import require_extra


@click.command()
@shared.example_options
@click.option(
    "--dev",
    multiple=True,
    metavar="FILE",
    help="Labelled texts for early stopping and calibration. The default holds out 15%.",
)
@click.option("-o", "--output", required=True, metavar="DIR", help="The output directory for the new space.")
@click.option("--space", default="mini", metavar="NAME_OR_PATH", help="The base space; mini by default.")
@click.option(
    "--epochs",
    type=click.IntRange(1),
    default=6,
    metavar="N",
    help="The maximum number of epochs; 6 by default.",
)
@click.option(
    "--seed", type=int, default=0, metavar="N", help="The random seed for the split and the batch order."
)
@click.option("--asr-noise", is_flag=True, help="Augment the texts with simulated speech recognition errors.")
@click.option("--force", is_flag=True, help="Replace the space in DIR.")
@shared.conversation_options
@shared.input_options
def train(dev: tuple[str, ...], output: str, **options: Any) -> None:
    """Fine-tune a space on labelled rows.

    Use the result with --space DIR. Interrupted training resumes when you rerun the same command.
    """
    if not options["examples"]:
        raise click.UsageError("Training examples are required. Pass --examples FILE.")
    require_extra("train", "Training")
    from emotune.cli.setup import read_examples
    from emotune.spaces.heads.context_weighting import DEFAULT_CONTEXT_TURNS

    context = DEFAULT_CONTEXT_TURNS if options["context"] is None else options["context"]
    read_options = {**options, "context": context or None}
    rows = read_examples(read_options)[0] or []
    dev_rows = read_examples({**read_options, "examples": dev})[0] if dev else None
    from emotune.training.finetune import train as fine_tune

    settings = {name: options[name] for name in ("labels", "space", "epochs", "seed", "asr_noise", "force")}
    result = fine_tune(rows, output, dev=dev_rows, **settings)
    print_message(f"Trained on {result.train_row_count:,} texts for {result.epoch_count} epochs.")
    if not result.is_fine_tuned:
        print_message(
            "Training lowered accuracy or macro-F1 on the dev texts, compared with --examples alone. "
            f"The saved space is therefore {options['space']} with the head that --examples fits."
        )
    print_message(
        f"Accuracy on {result.dev_row_count:,} dev texts: {result.accuracy:.3f} "
        f"(--examples alone: {result.baseline_accuracy:.3f})."
    )
    print_message(f"Use it with: emotune label FILE --space {output}")
