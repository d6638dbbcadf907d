"""A worker process that times one feature through one interface.

python -m benchmarks.interfaces FEATURE INTERFACE reads a file path from each line of standard input, and
prints the seconds that the file's rows took and the peak memory so far.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import Request, urlopen

import emotune
from benchmarks import EMOTUNE_COMMAND

_REQUEST_ROWS = 2000  # well under the server's limit on a body


class Feature(NamedTuple):
    command: str
    route: str
    program: str | None = None
    settings: tuple[tuple[str, str], ...] = ()

    def build_options(self) -> list[str]:
        method = ["--method", "aer"] if self.program == "AER" else []
        return [*method, *(part for name, value in self.settings for part in (f"--{name}", value))]


FEATURES = {
    "label, tiny": Feature("label", "label", "EICL", (("lm", "none"), ("space", "tiny"))),
    "label, mini": Feature("label", "label", "EICL", (("lm", "none"),)),
    "conversations": Feature("label", "conversation", "AER", (("lm", "none"),)),
    "score": Feature("score", "score"),
    "label, every row to the LM": Feature("label", "label", "EICL", (("escalate", "all"),)),
    "reply": Feature("reply", "reply", "SupportReply"),
}
FileRunner = Callable[[Path], int]  # processes a file's rows, and returns the peak memory in kB


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_peak_memory(process: int | str = "self") -> int:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])


def assert_no_errors(results: Iterable[Any]) -> None:
    """Fail if any row failed, since failures would inflate the throughput."""
    assert not (errors := [result["error"] for result in results if result.get("error")]), errors[0]


def create_python_runner(feature: Feature, _stack: ExitStack) -> FileRunner:
    if feature.program:
        program = getattr(emotune, feature.program)(**dict(feature.settings))
        return lambda path: (
            assert_no_errors(program.predict_many(read_csv(path), explain=False)) or read_peak_memory()
        )
    from emotune.metrics.empathy import score_pairs

    return lambda path: (
        score_pairs((row["text"], row["reply"]) for row in read_csv(path)) and read_peak_memory()
    )


def create_langchain_runner(feature: Feature, _stack: ExitStack) -> FileRunner:
    from emotune.integrations.langchain import EmotuneRunnable

    program = getattr(emotune, feature.program)(**dict(feature.settings))

    def run_file(path: Path) -> int:
        rows = program.read_rows(read_csv(path)) if feature.program == "AER" else None
        turns = rows and [{"text": row.text, "speaker": row.speaker, "context": row.context} for row in rows]
        EmotuneRunnable(program).batch(turns or [row["text"] for row in read_csv(path)], explain=False)
        return read_peak_memory()

    return run_file


def create_cli_runner(feature: Feature, _stack: ExitStack) -> FileRunner:
    from benchmarks.measures import measure_command

    def run_file(path: Path) -> int:
        output = ["-o", path.with_name("out.csv"), "--force"]
        return round(
            measure_command(
                *EMOTUNE_COMMAND, feature.command, path, *output, *feature.build_options()
            ).megabytes
            * 1e6
            / 1024
        )

    return run_file


def create_server_runner(feature: Feature, stack: ExitStack) -> FileRunner:
    server_options = ["--port", "0", "--corrections", stack.enter_context(tempfile.TemporaryDirectory())]
    process = subprocess.Popen(
        [*EMOTUNE_COMMAND, "serve", *server_options, *feature.build_options()],
        stderr=subprocess.PIPE,
        text=True,
    )
    stack.enter_context(process)
    stack.callback(process.terminate)
    port = next(match[1] for log_line in process.stderr if (match := re.search(r":(\d+)/", log_line)))

    def build_bodies(rows: list[dict[str, str]]) -> list[dict]:
        if feature.route == "conversation":
            conversations: dict[str, list] = {}
            for row in rows:
                conversations.setdefault(row.pop("conversation"), []).append(row)
            return [{"turns": turns} for turns in conversations.values()]
        batches = [rows[start : start + _REQUEST_ROWS] for start in range(0, len(rows), _REQUEST_ROWS)]
        return [
            {"pairs": batch} if feature.route == "score" else {"texts": [row["text"] for row in batch]}
            for batch in batches
        ]

    def run_file(path: Path) -> int:
        for body in build_bodies(read_csv(path)):
            url, content = f"http://127.0.0.1:{port}/{feature.route}", json.dumps(body).encode()
            with urlopen(Request(url, content, {"Content-Type": "application/json"})) as response:
                assert_no_errors(json.load(response)["results"])
        return read_peak_memory(process.pid)

    return run_file


INTERFACES = {
    "Python": create_python_runner,
    "command line": create_cli_runner,
    "LangChain": create_langchain_runner,
    "server": create_server_runner,
}

if __name__ == "__main__":
    with ExitStack() as exit_stack:
        runner = INTERFACES[sys.argv[2]](FEATURES[sys.argv[1]], exit_stack)
        for name in sys.stdin:
            start_time, kilobytes = time.perf_counter(), runner(Path(name.strip()))
            print(time.perf_counter() - start_time, kilobytes * 1024 / 1e6, flush=True)
