"""`emotune prepare`"""

from typing import Any

import click

from emotune.cli import options as shared
from emotune.cli.printing import print_message
from emotune.cli.providers import connect_lms, lm_options
from emotune.core.limits import MAX_ROUNDS


@click.command()
@shared.example_options
@click.option(
    "--rounds", type=click.IntRange(2, MAX_ROUNDS), default=5, metavar="N", help="As in `emotune label`."
)
@click.option("--paraphrase-lm", metavar="PROVIDER/MODEL", help="The paraphrase LM; --lm by default.")
@lm_options
@shared.input_options
def prepare(rounds: int, **options: Any) -> int:
    """Precompute the paraphrases of every example, for --method aer.

    The paraphrases are cached. An interrupted run resumes when you rerun it.
    """
    from emotune.cli.setup import get_paraphrase_lm, read_examples
    from emotune.cli.store_config import open_program_store
    from emotune.core.progress import show_progress
    from emotune.programs.aer import AER

    with connect_lms(options) as lms:
        if (store := open_program_store(options, lms)) is None and not options["examples"]:
            raise click.UsageError("Examples are required. Pass --examples FILE.")
        if (lm := get_paraphrase_lm(options, lms)) == "none":
            raise click.UsageError("Paraphrasing requires an LM. Remove --lm none.")
        examples = read_examples(options)[0]
        program = AER(examples, options["labels"], rounds=rounds, paraphrase_lm=lm, store=store)
        all_completions: list[Any] = []
        with show_progress("Paraphrasing", program.bank.total_count) as advance:

            def record_completions(completions: list[Any]) -> None:
                all_completions.extend(completions)
                advance(1)

            program.precompute_paraphrases(record_completions)
    paraphrase_count = sum(bool(completion.value) for completion in all_completions)
    failed_count = sum(bool(completion.error) for completion in all_completions)
    call_count = sum(completion.calls for completion in all_completions)
    print_message(
        f"{program.bank.total_count:,} examples have {paraphrase_count:,} paraphrases, "
        f"after {call_count:,} LM calls. "
        f"{len(all_completions) - paraphrase_count - failed_count:,} were dropped."
    )
    if failed_count:
        first_error = next(completion.error for completion in all_completions if completion.error)
        print_message(f"Failed: {failed_count:,}. {first_error}. Run again to retry them.")
    return 1 if failed_count else 0
