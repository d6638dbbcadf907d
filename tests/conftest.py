import csv
import subprocess
import sys
from types import SimpleNamespace

import pytest

from emotune.cli import main
from emotune.core.hub import EMBEDDED_MODEL
from emotune.runtime.revision import fetch_weights

TEXTS_BY_LABEL = {
    "cross": [
        "This is outrageous, I am furious with you.",
        "You useless idiots ruined my order again.",
        "I hate this company and its lies.",
        "How dare you charge me twice!",
    ],
    "glad": [
        "I am delighted, it works beautifully!",
        "What a wonderful surprise, I love it.",
        "Brilliant service, you made my day.",
        "So happy with the new sofa.",
    ],
    "scared": [
        "I am terrified that someone has my password.",
        "That noise at night frightens me.",
        "I'm so afraid I will lose my job.",
        "The smoke from the charger scared me badly.",
    ],
}


@pytest.fixture(autouse=True)
def cache_directory(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("home") / "cache"
    monkeypatch.setenv("EMOTUNE_CACHE", str(directory))
    monkeypatch.setattr("emotune.lm.client.failures.INITIAL_BACKOFF_SECONDS", 0.002)
    for name in ("OPENAI_API_KEY", "OPENAI_API_BASE", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("LM", "API_BASE", "CONFIG", "PROFILE", "CONCURRENCY", "RATE", "MAX_COST", "TIMEOUT"):
        monkeypatch.delenv(f"EMOTUNE_{name}", raising=False)
    return directory


@pytest.fixture(autouse=True)
def forbid_default_lm_in_quick_tests(request, monkeypatch):
    """The default embedded LM is a download of 5 GB, so only slow tests may load it."""

    def fetch_small_weights(name):
        if name == EMBEDDED_MODEL:
            pytest.fail(f"Only a slow test may load {name}.")
        return fetch_weights(name)

    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr("emotune.runtime.model.fetch_weights", fetch_small_weights)


@pytest.fixture
def shared_conversions(cache_directory, tmp_path_factory):
    """Share converted models between tests, since converting the default LM takes a minute and 3 GB."""
    (shared_directory := tmp_path_factory.getbasetemp() / "graphs").mkdir(exist_ok=True)
    cache_directory.mkdir(mode=0o700)
    (cache_directory / "graphs").symlink_to(shared_directory)


@pytest.fixture
def examples():
    return [{"text": text, "label": label} for label, texts in TEXTS_BY_LABEL.items() for text in texts]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Change to an empty directory, and provide functions that write and read CSV files in it."""
    monkeypatch.chdir(tmp_path)

    def write_csv(name, rows):
        rows = [{"text": row} if isinstance(row, str) else row for row in rows]
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    def read_csv(name):
        with (tmp_path / name).open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def list_files():
        return sorted(path.name for path in tmp_path.iterdir())

    return SimpleNamespace(path=tmp_path, write_csv=write_csv, read_csv=read_csv, list_files=list_files)


@pytest.fixture
def run_cli(capsys):
    """Provide a function that runs the command line in this process, and captures its output."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as system_exit:
            main([str(argument) for argument in arguments])
        stdout, stderr = capsys.readouterr()
        return SimpleNamespace(exit_code=system_exit.value.code, stdout=stdout, stderr=stderr)

    return run_command


@pytest.fixture
def spawn_cli():
    """Provide a function that starts the command line in a subprocess, which is killed after the test."""
    processes = []

    def start_process(*arguments, command_prefix=(), **options):
        command = [*command_prefix, sys.executable, "-m", "emotune", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        processes.append(subprocess.Popen(command, **pipes, **options))
        return processes[-1]

    yield start_process
    for process in processes:
        with process:
            process.kill()
