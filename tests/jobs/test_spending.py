"""Budgets and dry runs, from the command line."""

import re
import sqlite3
import sys
import threading
from contextlib import closing

import pytest

from emotune.core.errors import BudgetSpent, InputError
from emotune.jobs.journal import Journal
from emotune.lm.budget import reserve_budget
from emotune.lm.embedded.engine import EmbeddedEngine
from emotune.lm.execution import run_sync
from emotune.lm.ledger import Ledger
from emotune.lm.meter import metering
from emotune.optimizers.budget import enforce_budget, record_search_spending
from tests.fakes import FakeServer
from tests.lm.helpers import SMALL_LM

TEXTS = [f"Order {number} has still not come." for number in range(30)]
LABEL_COMMAND = ["label", "in.csv", "--examples", "examples.csv", "--escalate", "all"]


@pytest.fixture
def server(workspace, examples):
    workspace.write_csv("in.csv", TEXTS)
    workspace.write_csv("examples.csv", examples)
    with FakeServer("cross") as server:
        settings = (
            f'lm = "openai/m"\napi_base = "{server.url}"\nprices."openai/m" = {{ input = 1000, output = 0 }}'
        )
        (workspace.path / "emotune.toml").write_text(settings)
        yield server


def compute_billed_cost(server):
    return sum(len(prompt.split()) for prompt in server.prompts) / 1000


def extract_number(pattern, text):
    return int(re.search(pattern.replace("N", r"([\d,]+)"), text)[1].replace(",", ""))


def test_budget_spans_runs_and_preserves_paid_answers(run_cli, workspace, server):
    first_run = run_cli(*LABEL_COMMAND, "-o", "out.csv", "--max-cost", 2)
    assert (
        first_run.exit_code == 1
        and "Raise --max-cost" in first_run.stderr
        and "out.csv" not in workspace.list_files()
    )
    sent_count = len(server.prompts)
    assert sent_count > 5 and compute_billed_cost(server) <= 2
    second_run = run_cli(*LABEL_COMMAND, "-o", "out.csv", "--max-cost", 2)
    assert (
        second_run.exit_code == 1
        and "in earlier runs" in second_run.stderr
        and compute_billed_cost(server) <= 2
    )

    dry_run = run_cli(*LABEL_COMMAND, "-o", "out.csv", "--dry-run")
    assert extract_number("N of 30 texts", dry_run.stdout) == len(TEXTS) - len(server.prompts)
    result = run_cli(*LABEL_COMMAND, "-o", "out.csv", "--max-cost", 10)
    assert result.exit_code == 0 and len(server.prompts) == len(TEXTS)
    assert [row["predicted_emotion"] for row in workspace.read_csv("out.csv")] == ["cross"] * len(TEXTS)


def test_reservation_is_on_disk_before_request_arrives(run_cli, workspace, server):
    ledger, totals = Ledger(workspace.path / ".out.csv.emotune-progress-spending"), []

    def record_totals(prompt):
        totals.append((compute_billed_cost(server), ledger.read_total()))
        return "cross"

    server.script = record_totals
    assert run_cli(*LABEL_COMMAND, "-o", "out.csv", "--concurrency", 1).exit_code == 0
    assert len(totals) == len(TEXTS) and all(billed <= recorded for billed, recorded in totals)
    assert not ledger.path.exists()


@pytest.mark.slow
def test_repeated_kills_do_not_exceed_max_cost(run_cli, server, spawn_cli):
    request_semaphore = threading.Semaphore(0)
    server.script = lambda prompt: (request_semaphore.release(), server.shutdown_event.wait(), "cross")[-1]
    for _ in range(2):
        process = spawn_cli(*LABEL_COMMAND, "-o", "out.csv", "--max-cost", 2, "--concurrency", 1)
        assert request_semaphore.acquire(timeout=60)
        process.kill(), process.wait()
    server.script = "cross"
    resumed = run_cli(*LABEL_COMMAND, "-o", "out.csv", "--max-cost", 2)
    assert resumed.exit_code == 1 and "in earlier runs" in resumed.stderr and compute_billed_cost(server) <= 2


def test_journal_prefers_ledger_of_killed_run_to_saved_total(tmp_path):
    path, ledger = tmp_path / "progress", Ledger(tmp_path / "progress-spending")

    def get_earlier_spending():
        with metering() as meter, Journal(path):
            return meter.earlier_cost

    with closing(sqlite3.connect(path)) as database:  # as version 0.2.1 saved it
        database.executescript(
            "CREATE TABLE spending (id INTEGER PRIMARY KEY, dollars REAL);"
            "INSERT INTO spending VALUES (1, 0.25); PRAGMA user_version = 1;"
        )
    assert get_earlier_spending() == 0.25
    ledger.write_total(0.5)
    assert get_earlier_spending() == get_earlier_spending() == 0.5 and not ledger.path.exists()
    ledger.path.write_text("{")
    with pytest.raises(InputError, match="not a spending record"):
        get_earlier_spending()
    path.unlink()
    assert get_earlier_spending() == 0


def test_interrupted_search_counts_unanswered_calls():
    with pytest.raises(KeyboardInterrupt), metering(max_cost=1), record_search_spending("search"):
        run_sync(reserve_budget("openai/m", 0.75))
        raise KeyboardInterrupt
    with metering(max_cost=1), record_search_spending("search"), enforce_budget() as budget:
        assert budget.meter.max_cost == 1
        with pytest.raises(BudgetSpent, match="in earlier runs"):
            run_sync(reserve_budget("openai/m", 0.5))
    with metering() as meter, record_search_spending("search"):
        assert meter.earlier_cost == 0


def test_summary_reports_tokens_and_cost(run_cli, server):
    stderr = run_cli(*LABEL_COMMAND).stderr
    assert extract_number("Tokens: N prompt", stderr) == round(compute_billed_cost(server) * 1000)
    assert f"30 completion. Cost: ${compute_billed_cost(server):.2f}." in stderr


def test_unknown_price_is_rejected_before_reading(run_cli, server):
    result = run_cli(*LABEL_COMMAND, "--lm", "openai/other", "--api-base", server.url, "--max-cost", 1)
    assert result.exit_code == 2 and "price of openai/other is unknown" in result.stderr
    assert "Reading" not in result.stderr and not server.requests


@pytest.mark.parametrize(
    "command",
    [[*LABEL_COMMAND, "-o", "out.csv"], LABEL_COMMAND, ["evaluate", "examples.csv", *LABEL_COMMAND[2:]]],
)
def test_dry_run_prints_actual_prompt_without_side_effects(run_cli, workspace, server, command, monkeypatch):
    monkeypatch.setattr("emotune.lm.providers.hosts.is_loopback", lambda host: False)
    workspace.write_csv("in.csv", ["Write to jo@example.com now!", "", "Write to jo@example.com now!"])
    command, original_files = (
        [*command, "--config", "emotune.toml", "--concurrency", 1],
        workspace.list_files(),
    )
    dry_run = run_cli(*command, "--dry-run")
    assert dry_run.exit_code == 0 and workspace.list_files() == original_files and not server.requests
    assert (
        "jo@example.com" not in dry_run.stdout
        and "at 127.0.0.1" in dry_run.stdout
        and "about $" in dry_run.stdout
    )
    run_cli(*command)
    assert extract_number("N calls", dry_run.stdout) == len(server.prompts)
    assert all(message["content"] in dry_run.stdout for message in server.bodies[0]["messages"])


def test_aer_dry_run_counts_all_rounds_and_caches_no_paraphrase(run_cli, workspace, server):
    workspace.write_csv("in.csv", TEXTS[:5])
    dry_run = run_cli(*LABEL_COMMAND, "--method", "aer", "--rounds", 3, "--dry-run").stdout
    assert extract_number("Emotion: N calls", dry_run) == 3 * 5
    paraphrase_count = extract_number("Paraphrase: N calls", dry_run)
    run_cli(*LABEL_COMMAND, "--method", "aer", "--rounds", 3)
    assert sum("Reword" in prompt for prompt in server.prompts) == paraphrase_count


@pytest.mark.slow
def test_dry_run_counts_embedded_lm_tokens_without_loading_weights(run_cli, workspace, server, monkeypatch):
    workspace.write_csv("in.csv", TEXTS[:3])
    real_run = run_cli(*LABEL_COMMAND, "--lm", SMALL_LM)
    monkeypatch.setattr(EmbeddedEngine, "load_model", lambda engine: sys.exit("the weights were loaded"))
    dry_run = run_cli(*LABEL_COMMAND, "--lm", SMALL_LM, "--dry-run")
    assert extract_number("N prompt", dry_run.stdout) == extract_number("N prompt", real_run.stderr)
