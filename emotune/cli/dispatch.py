"""Runs a command and maps its errors to exit statuses. Each command imports its dependencies lazily."""

import errno
import gc
import logging
import sqlite3
import sys
from typing import NoReturn

import click

from emotune.cli import INTERRUPT_MESSAGE, INTERRUPT_STATUS, RESUME_HINT
from emotune.cli.cache import cache
from emotune.cli.datasets import datasets
from emotune.cli.evaluate import evaluate
from emotune.cli.label import label
from emotune.cli.mcp import mcp
from emotune.cli.prepare import prepare
from emotune.cli.reply import reply
from emotune.cli.report import report
from emotune.cli.reproduce import reproduce
from emotune.cli.score import score
from emotune.cli.serve import serve
from emotune.cli.store import store
from emotune.cli.train import train
from emotune.cli.tune import tune
from emotune.core.errors import EmotuneError, InputChangedError, ProviderDown


@click.group(
    commands=[
        label,
        evaluate,
        reply,
        score,
        report,
        serve,
        mcp,
        tune,
        train,
        prepare,
        store,
        reproduce,
        datasets,
        cache,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="emotune")
def emotune() -> None:
    """Classify the emotion in text, with your own labels.

    Exit status: 0 all rows succeeded, 1 some rows failed, the job stopped early or a required score was
    missed, 2 invalid input or options.
    """


def run_command(arguments: list[str] | None) -> NoReturn:
    # Emotune handles truncated responses.
    logging.getLogger("dspy.clients.lm").setLevel(logging.ERROR)
    gc.set_threshold(100_000)  # a batch allocates many small objects and no reference cycles
    try:
        sys.exit(emotune.main(arguments, "emotune", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "emotune"
        _exit_with_error(f"{' '.join(error.format_message().split())} See `{command} --help`.", 2)
    except click.Abort:
        _exit_with_error(INTERRUPT_MESSAGE, INTERRUPT_STATUS)
    except (ProviderDown, InputChangedError) as error:
        _exit_with_error(str(error), 1)
    except EmotuneError as error:
        _exit_with_error(str(error), 2)
    except sqlite3.Error as error:
        _exit_with_error(
            f"The job's progress could not be saved: {error}. Free some disk space. {RESUME_HINT}", 1
        )
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            _exit_with_error(f"The disk is full. Free some space. {RESUME_HINT}", 1)
        _exit_with_error(f"{error.filename or 'A file'}: {error.strerror or error}.", 2)


def _exit_with_error(message: str, status: int) -> NoReturn:
    click.echo(f"emotune: {message}", err=True)
    sys.exit(status)
