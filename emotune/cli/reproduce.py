"""`emotune reproduce`"""

from pathlib import Path
from typing import Any

import click

from emotune.cli.datasets import data_option
from emotune.cli.printing import print_message
from emotune.cli.providers import connect_lms, lm_options
from emotune.core.extras import require_extra

_TITLES = {"e-icl": "E-ICL", "aer": "AER", "support-style": "Support-style example selection"}


@click.command()
@click.argument("paper", type=click.Choice(list(_TITLES)))
@click.option(
    "-o", "--output", type=Path, metavar="DIR", help="The output directory; by default, PAPER-results."
)
@data_option
@click.option("--sample", type=click.IntRange(2), metavar="N", help="Test rows per corpus; all by default.")
@click.option("--pool", type=click.IntRange(20), metavar="N", help="Examples per corpus; all by default.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The random seed for sampling rows."
)
@click.option("--encoder", metavar="MODEL", help="For e-icl: the model to train; roberta-base by default.")
@click.option("--iemocap", type=click.Path(exists=True, path_type=Path), metavar="FILE",
              help="For aer: IEMOCAP as the GenSEC challenge's JSON.")  # fmt: skip
@lm_options
def reproduce(paper: str, output: Path | None, data: Path | None, **options: Any) -> int:
    """Run a paper's experiments, and write tables and plots that compare with the published results.

    Answers are saved in the output directory, so an interrupted run, or a larger --sample, reuses them.
    """
    for option, required_paper in (("encoder", "e-icl"), ("iemocap", "aer")):
        if options[option] and paper != required_paper:
            raise click.UsageError(f"--{option} requires `reproduce {required_paper}`. Remove it.")
    if paper == "e-icl":
        require_extra("train", "Reproducing E-ICL, which trains its encoders,")
    from emotune.experiments.datasets import get_default_data_directory
    from emotune.experiments.output_directory import open_journal
    from emotune.experiments.study import Study
    from emotune.lm.rehearsal import DryRunComplete
    from emotune.programs.escalation import EMBEDDED_LM_NAME, SMALL_LM_NAME, get_lm_name
    from emotune.programs.lm_selection import resolve_lm
    from emotune.reports.paper import MARKDOWN_FILE, write_results

    output_directory, sample_size, seed = (
        output or Path(f"{paper}-results"),
        options["sample"],
        options["seed"],
    )
    role, default_lm_name = (
        ("reply", SMALL_LM_NAME) if paper == "support-style" else ("predict", EMBEDDED_LM_NAME)
    )
    with connect_lms(options) as lms:
        if "none" in lms.values():
            raise click.UsageError("The papers' methods require an LM. Remove --lm none, or pass an LM.")
        with open_journal(output_directory, paper, options["dry_run"]) as journal:
            study = Study(
                data or get_default_data_directory(),
                lms,
                journal,
                print_message,
                sample_size,
                options["pool"],
                seed,
            )
            results = list(_run_protocol(paper, study, options))
        if options["dry_run"]:
            raise DryRunComplete
        failed_count, pool_size = study.summary.error_counts.total(), options["pool"]
        description = [
            f"The LM is {get_lm_name(lm) if (lm := resolve_lm(lms[role])) else default_lm_name}.",
            f"Each test split gives up to {sample_size:,} rows, by seed {seed}."
            if sample_size
            else "Every test row is used.",
            f"Up to {pool_size:,} examples are drawn from each train split." if pool_size else "",
            f"{failed_count:,} answers in these tables failed, and count as wrong." if failed_count else "",
            "Brackets hold 95% intervals.",
        ]
        write_results(
            output_directory, _TITLES[paper], " ".join(filter(None, description)), [study.claims, *results]
        )
        click.echo((output_directory / MARKDOWN_FILE).read_text(encoding="utf-8"))
        print_message(
            f"Wrote {output_directory / MARKDOWN_FILE}, after {study.summary.lm_calls:,} new LM calls."
        )
    if failed_count:
        [(cause, _)] = study.summary.error_counts.most_common(1)
        print_message(f"{failed_count:,} answers failed ({cause}). Run the same command to retry them.")
    return 1 if failed_count else 0


def _run_protocol(paper: str, study: Any, options: dict[str, Any]) -> Any:
    if paper == "e-icl":
        from emotune.core.hub import ROBERTA_MODEL
        from emotune.experiments import eicl

        return eicl.run_protocol(study, options["encoder"] or ROBERTA_MODEL)
    from emotune.experiments import aer, support_style

    return (
        aer.run_protocol(study, options["iemocap"]) if paper == "aer" else support_style.run_protocol(study)
    )
