"""Configures a command's LMs from its options."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import click

from emotune.cli.options import combine_options
from emotune.cli.printing import print_dry_run, print_message, print_spending

_CONNECT_ARGUMENTS = (
    "profile",
    "config",
    "lm",
    "api_base",
    "key_variable",
    "concurrency",
    "rate",
    "max_cost",
    "timeout",
)

lm_options = combine_options(
    click.option(
        "--lm",
        metavar="PROVIDER/MODEL",
        help="The LM, or local for the embedded one. For labels, it may be none. "
        "Replies default to a smaller embedded LM.",
    ),
    click.option("--api-base", metavar="URL", help="The base URL of the LM's server."),
    click.option(
        "--key-variable", metavar="NAME", help="The environment variable with the API key for --api-base."
    ),
    click.option("--config", metavar="FILE", help="The configuration file; ./emotune.toml by default."),
    click.option("--profile", metavar="NAME", help="A profile in the configuration file."),
    click.option(
        "--concurrency",
        type=int,
        metavar="N",
        help="The maximum number of concurrent LM calls. The default is 8.",
    ),
    click.option(
        "--rate", type=float, metavar="N", help="The maximum number of calls per minute to an LM's server."
    ),
    click.option(
        "--timeout", type=float, metavar="SECONDS", help="The wait for an LM's response. The default is 120."
    ),
    click.option("--max-cost", type=float, metavar="DOLLARS", help="The budget for the job's LM calls."),
    click.option(
        "--dry-run", is_flag=True, help="Print a sample prompt and the estimated cost, without LM calls."
    ),
)


@contextmanager
def connect_lms(options: dict[str, Any]) -> Iterator[Any]:
    """Yield the LM of each role, in the form that `lm=` accepts. After a dry run, print it and exit."""
    from emotune.lm.connect import connect
    from emotune.lm.rehearsal import DryRunComplete, rehearsing

    with ExitStack() as stack:
        lms = stack.enter_context(connect(**{name: options.get(name) for name in _CONNECT_ARGUMENTS}))
        if (settings := lms.settings).file:
            print_message(
                f"Settings from {settings.file}{f', profile {settings.profile}' if settings.profile else ''}."
            )
        if not options.get("dry_run"):
            stack.callback(print_spending, lms.meter)
            yield lms
            return
        with rehearsing() as dry_run, suppress(DryRunComplete):
            yield lms
        print_dry_run(dry_run, lms.meter)
    raise click.exceptions.Exit(0)
