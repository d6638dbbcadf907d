"""CSV output prefixes formulas with an apostrophe. The command reports this, and the readers remove it."""

import pytest

from emotune.data.source import read_rows

TEXTS = ["@airline my bag is lost", "- late\n- broken", " =) lovely crew", "'Twas fine", "'-5"]


@pytest.mark.parametrize("output", [[], ["-o", "out.tsv.gz"], ["-o", "out", "--rows-per-file", "2"]])
def test_changed_cells_are_counted(workspace, run_cli, output):
    workspace.write_csv("in.csv", TEXTS)
    result = run_cli("label", "in.csv", "--lm", "none", *output)
    assert "Added a leading ' to 3 cells" in result.stderr
    assert "XLSX, JSON, JSONL and Parquet" in result.stderr


def test_other_formats_are_not_guarded(workspace, run_cli):
    workspace.write_csv("in.csv", TEXTS)
    assert "leading '" not in run_cli("label", "in.csv", "-o", "out.xlsx", "--lm", "none").stderr


def test_output_is_read_as_the_input_and_is_not_guarded_twice(workspace, run_cli):
    workspace.write_csv("in.csv", TEXTS)
    run_cli("label", "in.csv", "-o", "first.csv", "--lm", "none")
    assert "leading '" not in run_cli("label", "first.csv", "-o", "second.csv", "--lm", "none").stderr
    assert [row.text for row in read_rows("first.csv")] == [text.strip() for text in TEXTS]
    expected_cells = [f"'{text}" for text in TEXTS[:3]] + TEXTS[3:]
    assert [row["text"] for row in workspace.read_csv("second.csv")] == expected_cells


def test_guarded_label_and_speaker_are_read_without_the_apostrophe():
    [row] = read_rows([{"text": "Late", "label": "'-ve", "speaker": "'@ann"}], need_labels=True)
    assert (row.labels, row.speaker) == (("-ve",), "@ann")
