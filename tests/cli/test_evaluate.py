"""`emotune evaluate`: provenance, `--fail-under` and `--baseline`."""

import json
import tomllib
from pathlib import Path

import pytest

import emotune
from emotune.metrics.classification import ConfusionCounts
from emotune.metrics.comparison import compare_predictions
from tests.fakes import FakeServer, create_gold_script


@pytest.fixture
def run_evaluate(workspace, run_cli, examples):
    """Provide a function that evaluates four rows, of which the examples get three right."""
    workspace.write_csv("examples.csv", examples)
    workspace.write_csv(
        "test.csv", [*examples[:2], examples[-1], {**examples[2], "label": examples[-1]["label"]}]
    )
    return lambda *arguments: run_cli("evaluate", "test.csv", "--examples", "examples.csv", *arguments)


def test_version_matches_project():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))
    assert emotune.__version__ == project["project"]["version"]


def test_result_names_program_space_and_lm(run_evaluate, examples):
    assert "EICL, space mini, LM none" in run_evaluate().stdout
    with FakeServer(examples[0]["label"]) as server:
        result = run_evaluate("--json", "--lm", "openai/fake", "--api-base", server.url)
    metrics = json.loads(result.stdout)
    assert [metrics[name] for name in ("program", "space", "lm")] == ["EICL", "mini", "openai/fake"]
    assert metrics["version"] == emotune.__version__ and server.url not in result.stdout


def test_rows_that_kept_encoder_label_are_scored_and_counted_by_cause(run_evaluate):
    with FakeServer("glad", key="another") as server:
        lm = ["--lm", "openai/m", "--api-base", server.url, "--escalate", "all", "--on-lm-error", "encoder"]
        result = run_evaluate("--json", "--space", "tiny", *lm)
    metrics = json.loads(result.stdout)
    assert (result.exit_code, metrics["accuracy"], metrics["failed"], metrics["lm_failed"]) == (0, 0.75, 0, 4)
    assert "because the LM failed: 4. the key was refused (4)" in result.stderr


@pytest.mark.parametrize(("minimum", "expected_status"), [("0.75", 0), ("0.76", 1)])
def test_fail_under_sets_exit_status(run_evaluate, minimum, expected_status):
    result = run_evaluate("--json", "--fail-under", f"accuracy={minimum}", "--fail-under", "macro_f1=0.1")
    assert (result.exit_code, json.loads(result.stdout)["accuracy"]) == (expected_status, 0.75)
    assert ("accuracy is 0.75, below the minimum of 0.76" in result.stderr) == bool(expected_status)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("--fail-under f1=0.5", "accuracy, macro_f1, weighted_f1, got 'f1=0.5'"),
        ("--baseline=", "expected a saved program's directory"),
        ("--fail-under accuracy", "from 0 to 1"),
        ("--fail-under accuracy=85", "from 0 to 1"),
        ("--fail-under accuracy=nan", "from 0 to 1"),
        ("--fail-under difference.accuracy=0", "requires --baseline"),
        ("--baseline missing", "missing"),
        ("--baseline missing --dry-run", "Remove --baseline"),
    ],
)
def test_invalid_options_are_rejected(run_evaluate, arguments, expected_message):
    result = run_evaluate(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "") and expected_message in result.stderr


@pytest.mark.parametrize("context", [None, 2])
def test_baseline_gives_paired_difference(run_evaluate, workspace, examples, context):
    emotune.save(emotune.EICL(examples, threshold=0, context=context), "previous")
    gold = {row["text"]: row["label"] for row in workspace.read_csv("test.csv")}
    with FakeServer(create_gold_script(gold)) as server:
        arguments = (
            "--lm",
            "openai/fake",
            "--api-base",
            server.url,
            "--escalate",
            "all",
            "--baseline",
            "previous",
        )
        result = run_evaluate(*arguments, "--json", "--fail-under", "difference.accuracy=0.3")
    metrics = json.loads(result.stdout)
    baseline, difference = metrics["baseline"], metrics["difference"]
    assert (metrics["accuracy"], baseline["accuracy"], difference["accuracy"], difference["n"]) == (
        1,
        0.75,
        0.25,
        4,
    )
    assert difference["macro_f1"] == pytest.approx(metrics["macro_f1"] - baseline["macro_f1"])
    assert difference["accuracy_interval"][0] < 0 < difference["accuracy_interval"][1]
    assert (baseline["lm"], baseline["completion_tokens"], baseline["program_directory"]) == (
        None,
        0,
        "previous",
    )
    assert result.exit_code == 1 and "difference.accuracy is 0.25" in result.stderr


def test_paired_interval_detects_small_consistent_gain():
    """The baseline is right on half of the rows, and the program on those and 4% more."""

    def create_pairs(correct_count):
        labels = frozenset("a"), frozenset("b")
        return {
            index: (labels[index % 2], labels[(index + (index >= correct_count)) % 2]) for index in range(400)
        }

    pairs, baseline_pairs = create_pairs(216), create_pairs(200)
    difference = compare_predictions(pairs | {"unpaired": pairs[0]}, baseline_pairs)
    expected = ConfusionCounts(pairs.values()).macro_f1 - ConfusionCounts(baseline_pairs.values()).macro_f1
    assert (difference["n"], difference["macro_f1"]) == (400, pytest.approx(expected))
    for name in ("accuracy", "macro_f1", "weighted_f1"):
        assert difference[f"{name}_interval"] == pytest.approx([0.02, 0.06], abs=0.005)
    assert compare_predictions(pairs, {}) is None
