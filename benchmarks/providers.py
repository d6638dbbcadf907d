"""Times concurrent calls to a fake provider, and compares a dry run's prompt tokens with a real run's."""

import csv
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import emotune
from benchmarks import EMOTUNE_COMMAND
from benchmarks.corpora import load_corpus, sample_per_label, sample_rows
from benchmarks.measures import print_row
from emotune.lm.meter import metering
from emotune.lm.models import make_lm
from emotune.lm.rehearsal import rehearsing
from tests.fakes import FakeServer
from tests.ollama import OLLAMA_MODEL, serve_ollama

ROW_COUNT, CONCURRENCY, LATENCY_SECONDS, RUN_COUNT = 1_000, 32, 0.2, 3
TOKEN_ROW_COUNT = 10


def benchmark_speed() -> None:
    ideal_seconds = ROW_COUNT / CONCURRENCY * LATENCY_SECONDS
    texts = sample_rows(sorted({row.text for row in load_corpus("goemotions", "test")}), ROW_COUNT)
    print_row(
        f"n={ROW_COUNT}, ideal {ideal_seconds:.2f} s",
        "first call to last answer",
        "the job",
        "the whole command",
    )
    with tempfile.TemporaryDirectory() as directory:
        with Path(directory, "in.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([text] for text in ["text", *texts])
        for run_index in range(RUN_COUNT):
            with FakeServer("neutral", latency=LATENCY_SECONDS) as server:
                options = ["--lm", "openai/fake", "--api-base", server.url, "--concurrency", str(CONCURRENCY)]
                command = [
                    *EMOTUNE_COMMAND,
                    "label",
                    "in.csv",
                    "-o",
                    f"{run_index}.csv",
                    "--escalate",
                    "all",
                    *options,
                ]
                start_time = time.perf_counter()
                stderr = subprocess.run(
                    command, cwd=directory, capture_output=True, text=True, check=True
                ).stderr
                command_seconds = time.perf_counter() - start_time
            request_seconds = server.requests[-1].time + LATENCY_SECONDS - server.requests[0].time
            job_seconds = float(re.search(r"texts in ([\d.]+) s", stderr)[1])
            times = (
                f"{seconds:.2f} s, {seconds / ideal_seconds:.2f}x"
                for seconds in (request_seconds, job_seconds, command_seconds)
            )
            print_row(f"{len(server.requests)} calls", *times)


def benchmark_token_estimates() -> None:
    print_row(f"prompt tokens, n={TOKEN_ROW_COUNT}", "dry run", "real run", "difference")
    _compare_token_counts("embedded", make_lm("local/HuggingFaceTB/SmolLM2-135M-Instruct"))
    if shutil.which("ollama"):
        with serve_ollama() as base_url:
            _compare_token_counts("Ollama", make_lm(f"ollama_chat/{OLLAMA_MODEL}", base_url))


def _compare_token_counts(server: str, lm: object) -> None:
    for name in ("goemotions", "intents", "meld", "support"):
        examples, rows = (
            sample_per_label(load_corpus(name, "dev"), 2),
            sample_rows(load_corpus(name, "test"), TOKEN_ROW_COUNT),
        )
        program = emotune.EICL(examples, lm=lm, escalate="all")
        with rehearsing() as dry_run:
            program.predict_many(rows)
        with metering() as meter:
            program.predict_many(rows)
        estimated_tokens = sum(step.prompt_tokens for step in dry_run.steps.values())
        print_row(
            f"{server}, {name}",
            estimated_tokens,
            meter.prompt_tokens,
            f"{estimated_tokens / meter.prompt_tokens - 1:+.1%}",
        )


if __name__ == "__main__":
    for part in sys.argv[2:] or ("speed", "tokens"):
        {"speed": benchmark_speed, "tokens": benchmark_token_estimates}[part]()
