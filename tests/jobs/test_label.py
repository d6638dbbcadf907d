"""Interrupted, failing and concurrent jobs."""

import errno
import os
import signal
import sqlite3
import stat
import threading
from collections import Counter
from contextlib import closing

import pytest

from emotune.jobs.journal import Journal
from tests.fakes import FakeServer, create_gold_script, extract_query_text

LABELS = ["angry", "happy", "sad"]
GOLD = {f"This is message number {number}.": LABELS[number % 3] for number in range(60)}
PROGRESS_FILE = ".out.csv.emotune-progress"


@pytest.fixture
def server(workspace):
    workspace.write_csv("in.csv", GOLD)
    with FakeServer(create_gold_script(GOLD)) as fake:
        fake.command = ["label", "in.csv", "-o", "out.csv", "--labels", ",".join(LABELS), "--escalate", "all"]
        fake.command += ["--lm", "openai/fake", "--api-base", fake.url]
        yield fake


def read_labels(workspace):
    return {row["text"]: row["predicted_emotion"] for row in workspace.read_csv("out.csv")}


def create_failing_script(texts):
    gold_script = create_gold_script(GOLD)
    return lambda prompt: "no idea" if extract_query_text(prompt) in texts else gold_script(prompt)


def create_triggering_script(call_number, action):
    """Return a script that answers with the gold labels, and calls `action` on call `call_number`."""
    gold_script, counter = create_gold_script(GOLD), iter(range(1, 10**6))
    return lambda prompt: (next(counter) == call_number and action(), gold_script(prompt))[1]


def test_flaky_provider_preserves_row_order_and_labels(workspace, run_cli, server):
    server.failure_rate = 0.3
    result = run_cli(*server.command)
    rows = workspace.read_csv("out.csv")
    assert [row["text"] for row in rows] == list(GOLD)
    assert all(row["predicted_emotion"] == ("" if row["error"] else GOLD[row["text"]]) for row in rows)
    assert result.exit_code == any(row["error"] for row in rows)
    assert len(server.bodies) > len(GOLD) * 1.2
    assert "message number" not in result.stderr


def test_rerun_retries_only_failed_rows(workspace, run_cli, server):
    failing_texts = list(GOLD)[10:12]
    server.script = create_failing_script(failing_texts)
    assert run_cli(*server.command).exit_code == 1
    failed_rows = [row for row in workspace.read_csv("out.csv") if row["error"]]
    assert [(row["text"], row["predicted_emotion"], row["confidence"]) for row in failed_rows] == [
        (text, "", "") for text in failing_texts
    ]
    assert stat.S_IMODE((workspace.path / PROGRESS_FILE).stat().st_mode) == 0o600
    assert b"message number" not in (workspace.path / PROGRESS_FILE).read_bytes()

    server.script, server.prompts = create_gold_script(GOLD), []
    assert run_cli(*server.command).exit_code == 0
    assert sorted(map(extract_query_text, server.prompts)) == failing_texts
    assert (read_labels(workspace), workspace.list_files()) == (
        GOLD,
        [".out.csv.emotune-metadata", "in.csv", "out.csv"],
    )


def test_edited_output_is_not_overwritten(workspace, run_cli, server):
    server.script = create_failing_script(list(GOLD)[:1])
    run_cli(*server.command)
    edited_content = (workspace.path / "out.csv").read_bytes() + b"my note\r\n"
    (workspace.path / "out.csv").write_bytes(edited_content)
    result = run_cli(*server.command)
    assert (result.exit_code, (workspace.path / "out.csv").read_bytes()) == (2, edited_content)
    assert "was edited" in result.stderr


def test_progress_is_keyed_by_text_and_program(workspace, run_cli, server):
    server.script = create_failing_script(list(GOLD)[:1])
    run_cli(*server.command)
    workspace.write_csv("in.csv", list(GOLD)[::-1])
    server.prompts = []
    run_cli(*server.command)
    assert read_labels(workspace) == {**GOLD, next(iter(GOLD)): ""}
    assert set(map(extract_query_text, server.prompts)) == {next(iter(GOLD))}

    server.script = "sad"
    assert run_cli(*server.command, "--lm", "openai/other", "--force").exit_code == 0
    assert set(read_labels(workspace).values()) == {"sad"}


def test_provider_outage_aborts_job_and_saves_progress(workspace, run_cli, server):
    server.faults = ["500"]
    server.script = create_triggering_script(20, lambda: setattr(server, "failure_rate", 1.0))
    assert run_cli(*server.command).exit_code == 1
    assert "out.csv" not in workspace.list_files()
    assert len({str(body) for body in server.bodies}) < len(GOLD)
    server.failure_rate = 0.0
    assert run_cli(*server.command).exit_code == 0
    assert (read_labels(workspace), len(server.prompts) <= len(GOLD) + 8) == (GOLD, True)


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGINT"])
def test_interrupted_job_resumes_with_identical_output(workspace, run_cli, spawn_cli, server, signal_name):
    server.script = create_triggering_script(30, lambda: process.send_signal(getattr(signal, signal_name)))
    server.latency = 0.02
    process = spawn_cli(*server.command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode in (130, -9)
    assert "out.csv" not in workspace.list_files()
    assert run_cli(*server.command).exit_code == 0
    assert Counter(Counter(map(extract_query_text, server.prompts)).values())[2] <= 8
    assert workspace.list_files() == [".out.csv.emotune-metadata", "in.csv", "out.csv"]
    run_cli(*server.command, "-o", "unbroken.csv")
    assert (workspace.path / "out.csv").read_bytes() == (workspace.path / "unbroken.csv").read_bytes()


def test_concurrent_job_on_same_output_is_rejected(workspace, run_cli, spawn_cli, server):
    started_event, finish_event = threading.Event(), threading.Event()
    server.script = create_triggering_script(1, lambda: (started_event.set(), finish_event.wait(60)))
    first = spawn_cli(*server.command)
    assert started_event.wait(60)
    second = run_cli("label", "in.csv", "-o", "out.csv", "--force")
    finish_event.set()
    assert (second.exit_code, "Another job" in second.stderr) == (2, True)
    assert (first.wait(), read_labels(workspace)) == (0, GOLD)


@pytest.mark.parametrize(
    ("target", "error", "expected_message"),
    [
        ("os.fsync", OSError(errno.ENOSPC, "No space"), "disk is full"),
        ("pathlib.Path.replace", PermissionError(), "open in another program"),
    ],
)
def test_failed_write_preserves_answers(
    workspace, run_cli, server, monkeypatch, target, error, expected_message
):
    def raise_error(*_):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(target, raise_error)
        assert expected_message in run_cli(*server.command).stderr
    assert workspace.list_files() == [PROGRESS_FILE, "in.csv"]
    assert (run_cli(*server.command).exit_code, read_labels(workspace), len(server.prompts)) == (
        0,
        GOLD,
        len(GOLD),
    )


def test_output_with_spreadsheet_lock_is_not_replaced(workspace, run_cli, server):
    workspace.write_csv("out.csv", ["old"])
    (workspace.path / "~$out.csv").touch()
    assert run_cli(*server.command, "--force").exit_code == 2
    (workspace.path / "~$out.csv").unlink()
    assert (run_cli(*server.command, "--force").exit_code, read_labels(workspace), len(server.prompts)) == (
        0,
        GOLD,
        len(GOLD),
    )


def test_identical_texts_are_computed_once_across_batches(workspace, run_cli, server, monkeypatch):
    monkeypatch.setattr("emotune.jobs.runner._BATCH_TEXTS", 7)
    workspace.write_csv("in.csv", list(GOLD)[:5] * 10)
    run_cli(*server.command)
    assert (len(workspace.read_csv("out.csv")), len(server.prompts)) == (50, 5)


def test_progress_file_of_newer_format_is_preserved(workspace, run_cli, server):
    with Journal(workspace.path / PROGRESS_FILE):
        pass
    with closing(sqlite3.connect(PROGRESS_FILE)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer emotune" in run_cli(*server.command).stderr
    assert PROGRESS_FILE in workspace.list_files()
