"""Measures every feature through every interface, then the peers and the overhead outside the model.

The texts are EmpatheticDialogues turns, on which nothing was trained or tuned. A long text is twelve turns.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import cycle, islice
from pathlib import Path

from benchmarks import EMOTUNE_COMMAND, frontier
from benchmarks.corpora import load_unseen_texts, write_csv
from benchmarks.interfaces import FEATURES, INTERFACES, Feature
from benchmarks.measures import measure_command, print_row

SIZES = [("short", 1000), ("long", 1000), ("short", 100_000), ("long", 100_000)]
TURNS_PER_LONG_TEXT, TURNS_PER_CONVERSATION = 12, 10
SLOW_FEATURES = ("label, every row to the LM", "reply")
SLOW_ROW_COUNT = 8  # the row count for `SLOW_FEATURES`


class FeatureWorker:
    """A worker process for one feature and interface. Texts never repeat, so no result comes from a cache."""

    def __init__(
        self, feature: Feature, process: subprocess.Popen, texts: list[str], work_directory: Path
    ) -> None:
        self.feature, self.process, self.work_directory = feature, process, work_directory
        self.texts = cycle(
            texts[: len(texts) // TURNS_PER_LONG_TEXT * TURNS_PER_LONG_TEXT - 1]
        )  # so each cycle joins different turns
        self.megabytes = 0.0

    def measure_seconds(self, length: str, count: int) -> float:
        texts = [
            " ".join(islice(self.texts, TURNS_PER_LONG_TEXT if length == "long" else 1)) for _ in range(count)
        ]
        if self.feature.route == "conversation":
            header, rows = (
                ["conversation", "speaker", "text"],
                (
                    (index // TURNS_PER_CONVERSATION, "AB"[index % 2], text)
                    for index, text in enumerate(texts)
                ),
            )
        elif self.feature.route == "score":
            header, rows = ["text", "reply"], zip(texts, reversed(texts), strict=True)
        else:
            header, rows = ["text"], zip(texts)
        print(write_csv(self.work_directory / "in.csv", header, rows), file=self.process.stdin, flush=True)
        if not (output_line := self.process.stdout.readline()):
            raise ChildProcessError
        seconds, megabytes = map(float, output_line.split())
        self.megabytes = max(self.megabytes, megabytes)
        return seconds


@cache
def load_reply_texts() -> list[str]:
    """Return texts without those that are flagged for review, which would need no LM call."""
    from emotune.core.hub import SEMANTIC_MODEL
    from emotune.safety.danger import in_danger
    from emotune.spaces.loading import load_space

    texts = load_unseen_texts()[:300]
    danger_flags = in_danger(texts, load_space(SEMANTIC_MODEL).encode)
    return [text for text, is_flagged in zip(texts, danger_flags, strict=True) if not is_flagged]


def benchmark_feature(name: str, interface: str, work_directory: Path, max_seconds: float) -> None:
    """Print one table row. The cold time runs from process start to the first result."""
    texts = load_reply_texts() if name == "reply" else load_unseen_texts()
    start_time = time.perf_counter()
    command = [sys.executable, "-m", "benchmarks.interfaces", name, interface]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        worker = FeatureWorker(FEATURES[name], process, texts, work_directory)
        worker.measure_seconds("short", 1)
        cold_seconds = f"{time.perf_counter() - start_time:.1f}"
        is_command = interface == "command line"
        single_row_times = sorted(
            worker.measure_seconds("short", 1) for _ in range(1 if is_command or name in SLOW_FEATURES else 9)
        )
        warm_seconds, throughputs, seconds_per_row = single_row_times[len(single_row_times) // 2], [], {}
        for length, requested_count in SIZES:
            count = SLOW_ROW_COUNT if name in SLOW_FEATURES else requested_count
            if requested_count > SIZES[0][1] and seconds_per_row[length] * requested_count > max_seconds:
                throughputs.append("not run")
                continue
            seconds_per_row[length] = (
                (seconds := worker.measure_seconds(length, count)) - warm_seconds
            ) / count
            throughputs.append(
                f"{count / seconds:,.{1 if count < seconds * 20 else 0}f}"
                + f" (n={count})" * (count < requested_count)
            )
        process.stdin.close()
    print_row(
        name,
        interface,
        cold_seconds,
        "" if is_command else f"{1000 * warm_seconds:,.0f}",
        *throughputs,
        round(worker.megabytes),
    )


def benchmark_overhead(work_directory: Path, row_count: int = 20_000, round_count: int = 5) -> None:
    """Measure CPU time within a job, since the model's threads run in parallel. Each round has new texts."""
    from emotune.cli import main
    from emotune.spaces.loading import load_space

    durations: dict[str, list[float]] = defaultdict(list)

    def wrap_with_timer(part: str, clock: Callable[[], float], function: Callable) -> Callable:
        def call_with_timer(argument):
            start_time, result = clock(), function(argument)
            durations[part].append(clock() - start_time)
            return result

        return call_with_timer

    def run_label_command(texts: list[str]) -> None:
        files = [
            str(write_csv(work_directory / "in.csv", ["text"], zip(texts))),
            "-o",
            str(work_directory / "out.csv"),
        ]
        start_time = time.process_time()
        try:
            main(["label", *files, "--force", "--lm", "none", "--space", "tiny"])
        except SystemExit as system_exit:
            assert not system_exit.code
        durations["all"].append(time.process_time() - start_time)

    run_label_command(["Start-up is left out."])
    encoder = load_space("tiny").encoder
    encoder.run = wrap_with_timer("model", time.thread_time, encoder.run)
    encoder.tokenize = wrap_with_timer("tokenizer", time.process_time, encoder.tokenize)
    print_row("tiny, processor µs a row", "the model", "the tokenizer", "all else", "all else, in tokenizers")
    for round_index in range(round_count):
        durations.clear()
        run_label_command(load_unseen_texts()[round_index * row_count : (round_index + 1) * row_count])
        model, tokenizer, total = (
            1e6 * sum(durations[part]) / row_count for part in ("model", "tokenizer", "all")
        )
        overhead = total - model - tokenizer
        print_row(
            f"round {round_index + 1}", round(model), round(tokenizer), round(overhead), overhead / tokenizer
        )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data")
    parser.add_argument("parts", nargs="*", default=[*FEATURES, "peers", "outside"])
    parser.add_argument("--limit", type=float, default=3600, help="seconds; a longer job is not run")
    parser.add_argument("--interface", action="append", choices=INTERFACES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = Path(temporary_directory)
        help_seconds = min(measure_command(*EMOTUNE_COMMAND, "--help").seconds for _ in range(3))
        print(f"`emotune --help`: {help_seconds:.2f} s\n")
        sizes = (f"rows a second, {count:,} {length}" for length, count in SIZES)
        print_row("feature", "interface", "cold, s", "one row, warm, ms", *sizes, "peak MB")
        for name in filter(FEATURES.__contains__, arguments.parts):
            for interface in arguments.interface or INTERFACES:
                if FEATURES[name].program or interface != "LangChain":
                    try:
                        benchmark_feature(name, interface, work_directory, arguments.limit)
                    except ChildProcessError:
                        print_row(name, interface, "failed")
        if "peers" in arguments.parts:
            frontier.main(work_directory)
        if "outside" in arguments.parts:
            benchmark_overhead(work_directory)


if __name__ == "__main__":
    main()
