"""Compares Ray on two local workers with a single process, timing whole commands including start-up."""

import argparse
import filecmp
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks import EMOTUNE_COMMAND
from benchmarks.corpora import load_distinct_texts, write_csv
from benchmarks.measures import measure_command, print_row


def main(work_directory: Path, row_count: int, space: str, worker_count: int) -> None:
    """Run both commands. A numeric suffix makes each text distinct, so that none is deduplicated."""
    texts = zip(range(row_count), cycle(load_distinct_texts()))
    source = write_csv(
        work_directory / "in.csv",
        ["id", "text"],
        ((f"{index:07}", f"{text} {index}") for index, text in texts),
    )
    command = [*EMOTUNE_COMMAND, "label", source, "--lm", "none", "--space", space, "-o"]
    single_process = measure_command(*command, work_directory / "alone.csv")
    distributed = measure_command(
        *command, work_directory / "ray.csv", "--engine", "ray", "--workers", worker_count
    )
    is_identical = filecmp.cmp(work_directory / "alone.csv", work_directory / "ray.csv", shallow=False)
    print_row(
        f"{row_count:,} rows, {space}",
        "seconds",
        "largest process, MB",
        "times the single process",
        "same bytes",
    )
    print_row("a single process", single_process.seconds, round(single_process.megabytes), 1.0, "")
    ratio = distributed.seconds / single_process.seconds
    print_row(
        f"Ray, {worker_count} workers",
        distributed.seconds,
        round(distributed.megabytes),
        ratio,
        "yes" if is_identical else "NO",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the directory of the public corpora")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--space", default="mini")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory), arguments.rows, arguments.space, arguments.workers)
