import json
import stat
import subprocess
import sys

import pytest

RESULT_COLUMNS = ["predicted_emotion", "confidence", "alternatives", "decided_by", "review", "error"]


def test_label_preserves_rows_and_columns(workspace, run_cli):
    texts = ["I love it!", "", "N/A", "Das ist eine Frechheit, ich will mein Geld zurück.", "Thanks!"]
    workspace.write_csv("in.csv", [{"id": f"00{index}", "Comment": text} for index, text in enumerate(texts)])
    result = run_cli("label", "in.csv", "-o", "out.csv")
    rows = workspace.read_csv("out.csv")
    assert (result.exit_code, result.stdout, list(rows[0])) == (0, "", ["id", "Comment", *RESULT_COLUMNS])
    assert [(row["id"], row["Comment"]) for row in rows] == [
        (f"00{index}", text) for index, text in enumerate(texts)
    ]
    assert [row["predicted_emotion"] for row in rows] == ["love", "", "", "", "gratitude"]
    for expected_text in (
        "'Comment'",
        "love 1",
        "0 LM calls",
        "rows per second",
        "not English 1",
        "multilingual",
    ):
        assert expected_text in result.stderr


def test_explain_adds_candidates_and_examples(run_cli):
    result = json.loads(run_cli("label", "--text", "I love it!", "--explain").stdout)
    assert (result["predicted_emotion"], result["candidates"].split("; ")[0]) == ("love", "love")
    assert result["examples"].startswith("[love] ")


def test_label_reads_stdin_and_writes_stdout(spawn_cli):
    stdout, _ = spawn_cli("label", "-", stdin=subprocess.PIPE).communicate("I love it!\nThank you!\n")
    assert [line.split(",")[1] for line in stdout.splitlines()] == ["predicted_emotion", "love", "gratitude"]


def test_each_text_column_has_separate_result_columns(workspace, run_cli):
    workspace.write_csv("in.csv", [{"Q1": "I love it!", "Q2": "Thank you!"}])
    run_cli("label", "in.csv", "-o", "out.csv", "--text-column", "Q1", "--text-column", "Q2")
    [row] = workspace.read_csv("out.csv")
    assert (row["Q1_predicted_emotion"], row["Q2_predicted_emotion"]) == ("love", "gratitude")


def test_partly_labelled_input_can_be_examples_file(workspace, run_cli, examples):
    workspace.write_csv("in.csv", [*examples, {"text": "I am livid with you.", "label": ""}])
    result = run_cli("label", "in.csv", "-o", "out.csv", "--examples", "in.csv", "--lm", "none")
    assert workspace.read_csv("out.csv")[-1]["predicted_emotion"] == "cross"
    assert "no label or no text are left out: 1" in result.stderr


def test_labels_without_examples_print_calibration_note(run_cli):
    assert (
        "not calibrated"
        in run_cli("label", "--text", "Hm.", "--labels", "fed up,fine", "--lm", "none").stderr
    )


def test_evaluate_reports_excluded_rows_and_unknown_labels(workspace, run_cli, examples):
    workspace.write_csv("examples.csv", examples)
    rows = [examples[0], {"text": "I am so happy!", "label": "GLAD "}, {"text": "Meh.", "label": "bored"}]
    workspace.write_csv("test.csv", [*rows, {"text": "Unsorted.", "label": ""}])
    result = run_cli("evaluate", "test.csv", "--examples", "examples.csv", "--lm", "none", "--json")
    report = json.loads(result.stdout)
    assert (report["n"], report["accuracy"], report["failed"], report["lm_calls"]) == (3, 2 / 3, 0, 0)
    assert (report["unknown_labels"], report["also_examples"]) == ({"bored": 1}, 1)
    assert report["left_out"]["blank_label"] == 1
    assert "bored" in result.stderr


def test_evaluate_scores_multi_label_corpus(workspace, run_cli):
    (workspace.path / "test.tsv").write_text(
        "I love it!\t18\tezzzzz1\nThanks, that is beautiful!\t0,15\tezzzzz2\n"
    )
    single_label_result = run_cli("evaluate", "test.tsv", "--json")
    assert (json.loads(single_label_result.stdout)["n"], "several labels" in single_label_result.stderr) == (
        1,
        True,
    )
    multi_label_metrics = json.loads(run_cli("evaluate", "test.tsv", "--json", "--multi-label").stdout)
    assert (multi_label_metrics["n"], multi_label_metrics["macro_f1"]) == (2, 1)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("label missing.csv", "missing.csv"),
        ("label in.csv --text-column nope", "nope"),
        ("label in.csv --escalate some", "'auto', 'all'"),
        ("label in.csv --labls a,b", "--labels"),
        ("label", "FILE or --text"),
        ("label in.csv -o in.csv --force", "never overwritten"),
        ("label in.csv -o old.csv --examples old.csv --force", "never overwritten"),
        ("label in.csv -o old.csv", "--force"),
        ("label in.csv -o no/out.csv", "does not exist"),
        ("label in.csv -o out.doc", ".xlsx"),
        ("label . -o out.csv", "inside the input directory"),
        ("label --text Hm --sheet One", "reads no file"),
        ("label in.csv --examples-sheet One", "--examples"),
        ("label in.csv --lm none --threshold 0.5", "Drop the threshold"),
        ("label in.csv --lm gpt", "provider/model"),
        ("label in.csv --api-base http://127.0.0.1:1", "--lm openai/NAME"),
        ("label in.csv --lm none --escalate all", "Drop one"),
        ("label in.csv --space ./nowhere", "no directory"),
        ("label in.csv --examples in.csv", "--label-column"),
        ("evaluate in.csv", "--label-column"),
    ],
)
def test_invalid_input_prints_one_line_and_modifies_no_file(
    workspace, run_cli, examples, arguments, expected_message
):
    workspace.write_csv("in.csv", ["I love it!"])
    workspace.write_csv("old.csv", examples)
    original_contents = {path: path.read_bytes() for path in workspace.path.iterdir()}
    result = run_cli(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.splitlines()[-1].startswith("emotune: ")
    assert expected_message in result.stderr.splitlines()[-1]
    assert {path: path.read_bytes() for path in workspace.path.iterdir()} == original_contents


def test_output_inherits_owner_only_mode(workspace, run_cli):
    workspace.write_csv("in.csv", ["I love it!"])
    (workspace.path / "in.csv").chmod(0o600)
    run_cli("label", "in.csv", "-o", "out.csv")
    assert stat.S_IMODE((workspace.path / "out.csv").stat().st_mode) == 0o600


def test_cache_lists_and_clears(workspace, run_cli, examples):
    workspace.write_csv("examples.csv", examples)
    run_cli("label", "--text", "Hm.", "--examples", "examples.csv", "--lm", "none")
    assert "12 examples of 3 labels" in run_cli("cache").stdout
    run_cli("cache", "clear")
    assert "0 entries" in run_cli("cache", "list").stdout


def test_entry_point_imports_no_heavy_library():
    code = "import sys, emotune.cli; sys.exit(bool({'numpy', 'dspy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_label_column_may_exist_only_in_examples(workspace, run_cli, examples):
    workspace.write_csv("in.csv", ["I am livid with you."])
    workspace.write_csv("examples.csv", [{"text": row["text"], "mood": row["label"]} for row in examples])
    run_cli(
        "label",
        "in.csv",
        "-o",
        "out.csv",
        "--examples",
        "examples.csv",
        "--label-column",
        "mood",
        "--lm",
        "none",
    )
    assert workspace.read_csv("out.csv")[0]["predicted_emotion"] == "cross"
