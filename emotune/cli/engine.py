"""Options that select the execution engine and partition the output."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emotune.cli.options import combine_options, find_explicit_option

if TYPE_CHECKING:
    from emotune.jobs.runner import Runner
    from emotune.jobs.task import Task

engine_options = combine_options(
    click.option("--engine", type=click.Choice(["local", "ray"]),
                 help="Run in this process (the default), or on Ray workers."),
    click.option("--workers", type=click.IntRange(1), metavar="N",
                 help="The number of Ray workers. The default is one per CPU core."),
    click.option("--ray-address", metavar="HOST:PORT", help="The cluster to join instead of starting one."),
)  # fmt: skip

rows_per_file_option = click.option(
    "--rows-per-file",
    type=click.IntRange(1),
    metavar="N",
    help="Write OUT as a directory of Parquet or CSV files.",
)


def validate_engine_options(options: dict[str, Any], is_single_text: bool = False) -> None:
    """Validate the engine options. Call this before reading input, so that an error wastes no work."""
    if options["engine"] != "ray":
        if option := find_explicit_option(options, ("workers", "ray_address")):
            raise click.UsageError(f"{option} requires --engine ray. Add that, or remove {option}.")
        return
    if is_single_text:
        raise click.UsageError("--engine ray requires a FILE. Remove it to use --text.")
    from emotune.jobs.ray.session import validate_ray_address

    validate_ray_address(options["ray_address"])


def resolve_rows_per_file(options: dict[str, Any], output: Path | None) -> int | None:
    """Return None for a single output file. With Ray, an `output` with no suffix is a directory."""
    if not (row_count := options["rows_per_file"]):
        from emotune.jobs.parts import DEFAULT_ROWS_PER_FILE

        return DEFAULT_ROWS_PER_FILE if options["engine"] == "ray" and output and not output.suffix else None
    if output is None or output.suffix.lower() not in ("", ".csv", ".parquet"):
        raise click.UsageError(
            "--rows-per-file requires a directory: -o NAME, -o NAME.csv or -o NAME.parquet."
        )
    return int(row_count)


@contextmanager
def open_runner(task: Task, options: dict[str, Any], on_record: Any = None) -> Iterator[Runner]:
    """Yield a runner for `task` on the selected engine. A dry run calls no LM, so it never starts Ray."""
    from emotune.jobs.runner import Runner

    if options["engine"] != "ray" or options.get("dry_run"):
        yield Runner(task, on_record)
        return
    from emotune.jobs.ray.distributed_task import BATCH_MULTIPLIER, DistributedTask

    with DistributedTask(task, options["ray_address"], options["workers"]) as distributed_task:
        yield Runner(distributed_task, on_record, BATCH_MULTIPLIER)
