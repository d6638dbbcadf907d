import json
import stat
import sys

import pytest
from lxml import html

from emotune.jobs.metadata_recorder import remove_directories

METADATA_FILE = ".out.csv.emotune-metadata"
ANSWERS = ["The parcel came late and I am furious.", "What a lovely kettle, thank you!", "@shop I miss it."]
ROWS = [
    {"id": index, "Q1": answer, "Staff comment": f"Do not trust zebra number {index} here"}
    for index, answer in enumerate(ANSWERS)
]


@pytest.fixture
def label_rows(workspace, run_cli):
    def run_label(*options, rows=ROWS, output="out.csv"):
        workspace.write_csv("in.csv", rows)
        result = run_cli("label", "in.csv", "--lm", "none", "-o", output, "--force", *options)
        assert result.exit_code == 0, result.stderr

    return run_label


@pytest.fixture
def render_report(run_cli, monkeypatch):
    """Return the text of the page. Charts are skipped, since drawing them takes most of the time."""
    for chart in ("render_distribution", "render_stacked_bars", "render_calibration"):
        monkeypatch.setattr(f"emotune.reports.charts.Charts.{chart}", lambda *_: "")

    def run_report(*arguments):
        result = run_cli("report", *arguments)
        assert result.exit_code == 0, result.stderr
        return " ".join(html.fromstring(result.stdout).body.text_content().split())

    return run_report


def assert_requires_text_column(result):
    assert result.exit_code == 2 and "Pass --text-column" in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("output", "options"),
    [
        *((f"out.{suffix}", []) for suffix in ("csv", "tsv.gz", "xlsx", "jsonl", "parquet")),
        ("parts", ["--rows-per-file", "2"]),
    ],
)
def test_report_quotes_the_labelled_column(label_rows, render_report, output, options):
    label_rows("--text-column", "Q1", *options, output=output)
    page = render_report(output)
    assert ANSWERS[0] in page and "zebra" not in page
    assert "Labelled by EICL with the space mini and no language model" in page


def test_metadata_contains_settings_but_no_text_or_path(workspace, label_rows):
    label_rows("--text-column", "Q1", "--labels", "glad,cross")
    content = (workspace.path / METADATA_FILE).read_text(encoding="utf-8")
    expected = {"format": 1, "text_columns": ["Q1"], "labels": ["glad", "cross"], "space": "mini", "lm": None}
    assert json.loads(content).items() >= expected.items()
    assert not any(secret in content for secret in ("parcel", "zebra", workspace.path.name))


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_metadata_is_no_more_readable_than_the_input(workspace, label_rows):
    (workspace.path / "in.csv").touch(0o600)
    label_rows("--text-column", "Q1")
    assert stat.S_IMODE((workspace.path / METADATA_FILE).stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("/home/ann/spaces/ours", "ours"),
        ("local//home/ann/model", "local/model"),
        (r"C:\Users\ann\ours", "ours"),
        ("openai/gpt-4.1", "openai/gpt-4.1"),
    ],
)
def test_directories_are_removed_from_model_names(name, expected):
    assert remove_directories(name) == expected


def test_metadata_applies_after_sorting_filtering_correcting_and_renaming(
    workspace, label_rows, render_report
):
    label_rows("--text-column", "Q1")
    workspace.write_csv(
        "final.csv",
        [{"owner": "Al", **row, "predicted_emotion": "joy"} for row in workspace.read_csv("out.csv")[1::-1]],
    )
    page = render_report("final.csv")
    assert ANSWERS[0] in page and "zebra" not in page


def test_metadata_is_ignored_after_the_file_is_replaced(workspace, run_cli, label_rows):
    label_rows("--text-column", "Staff comment")
    replacement = run_cli("label", "in.csv", "--lm", "none", "--text-column", "Q1").stdout
    (workspace.path / "out.csv").write_bytes(replacement.encode())
    assert_requires_text_column(run_cli("report", "out.csv"))


def test_deleted_text_column_is_not_replaced_by_another(workspace, run_cli, label_rows):
    label_rows("--text-column", "Q1")
    workspace.write_csv(
        "out.csv",
        [{name: row[name] for name in row if name != "Q1"} for row in workspace.read_csv("out.csv")],
    )
    assert_requires_text_column(run_cli("report", "out.csv"))


@pytest.mark.parametrize(("content", "message"), [('{"format": 2}', "Upgrade"), ("[", "not valid")])
def test_unreadable_metadata_is_ignored_with_a_notice(
    workspace, run_cli, label_rows, render_report, content, message
):
    label_rows("--text-column", "Q1")
    (workspace.path / METADATA_FILE).write_text(content)
    result = run_cli("report", "out.csv", "--text-column", "Q1")
    assert result.exit_code == 0 and message in result.stderr


def test_directory_of_outputs_uses_the_metadata_of_each(workspace, label_rows, render_report):
    (workspace.path / "months").mkdir()
    label_rows("--text-column", "Q1", rows=ROWS[:2], output="months/may.csv")
    label_rows("--text-column", "Q1", rows=ROWS[2:], output="months/june.csv")
    page = render_report("months")
    assert "3labelled" in page and "zebra" not in page


@pytest.mark.parametrize(
    ("column_name", "answers"), [("Q1", ANSWERS), ("Q1", ["Good", "Bad"]), ("why", ["Good", "Bad", "Good"])]
)
def test_several_plausible_columns_without_metadata_require_option(workspace, run_cli, column_name, answers):
    rows = [
        {column_name: answer, "Staff comment": row["Staff comment"], "predicted_emotion": "joy"}
        | {"confidence": len(answer) / 100}
        for answer, row in zip(answers, ROWS, strict=False)
    ]
    workspace.write_csv("old.csv", rows)
    assert_requires_text_column(run_cli("report", "old.csv"))


def test_only_plausible_column_is_used_without_metadata(workspace, render_report):
    rows = [
        {"sent": f"4 March 2024 9:0{index} PM", "team": "North", "why": answer, "notes": ""}
        | {"predicted_emotion": "joy", "alternatives": f"fear (0.1{index}); pride (0.05)"}
        for index, answer in enumerate(ANSWERS)
    ]
    workspace.write_csv("old.csv", rows)
    assert ANSWERS[0] in render_report("old.csv")


def test_scores_use_the_recorded_gold_column_and_exclude_examples(
    workspace, run_cli, label_rows, render_report, examples
):
    rows = [{"text": row["text"], "mood": row["label"], "label": "glad"} for row in examples]
    workspace.write_csv("examples.csv", rows[::2])
    options = ["--examples", "examples.csv", "--label-column", "mood"]
    label_rows(*options, rows=rows)
    expected = json.loads(run_cli("evaluate", "in.csv", "--lm", "none", "--json", *options).stdout)[
        "without_examples"
    ]
    assert expected["n"] == 6
    for page in (render_report("out.csv"), render_report("in.csv", "--lm", "none", *options)):
        assert "6 rows scored against mood" in page and "leave out 6 rows" in page
        assert f"{expected['accuracy']:.3f}accuracy" in page and f"{expected['macro_f1']:.3f}macro-F1" in page


def test_file_of_only_examples_has_no_scores(workspace, render_report, examples):
    workspace.write_csv("in.csv", examples)
    page = render_report("in.csv", "--examples", "in.csv", "--lm", "none")
    assert "match the gold" not in page and "Not scored: 12 that the model was given as examples" in page


def test_recorded_labels_decide_which_rows_are_scored(run_cli, label_rows, render_report):
    rows = [
        {"text": text, "label": gold} for text, gold in zip(ANSWERS, ["angry", "happy", "fear"], strict=True)
    ]
    label_rows("--labels", "happy,sad,neutral,angry", rows=rows)  # unlike the preset, this set scores "fear"
    assert "3 rows scored" in render_report("out.csv")


def test_internal_note_with_a_label_is_not_quoted_or_counted(workspace, render_report):
    turns = [("true", ANSWERS[0], "anger"), ("false", "This zebra is a pest", "disgust")]
    rows = [
        {"ticket_id": 1, "public": public, "text": text, "label": emotion, "predicted_emotion": emotion}
        for public, text, emotion in turns
    ]
    workspace.write_csv("old.csv", rows)
    page = render_report("old.csv")
    assert "100% anger" in page and "1 set aside (internal note 1)" in page and "1 row scored" in page
    assert "zebra" not in page and "disgust" not in page


def test_no_text_never_groups_by_short_labelled_answers(workspace, run_cli, label_rows):
    rows = [{"id": index, "Q1": answer} for index, answer in enumerate(["Good", "Bad"] * 20)]
    label_rows("--text-column", "Q1", rows=rows)
    assert "would show the texts" in run_cli("report", "out.csv", "--no-text", "--by", "Q1").stderr
    (workspace.path / METADATA_FILE).unlink()
    assert "would show the texts" in run_cli("report", "out.csv", "--no-text", "--by", "Q1").stderr


def test_no_text_never_groups_by_another_labelled_question(run_cli, label_rows):
    label_rows("--text-column", "Q1", "--text-column", "Q2", rows=[{"Q1": "Good", "Q2": "Too slow"}] * 12)
    result = run_cli("report", "out.csv", "--no-text", "--text-column", "Q2", "--by", "Q1")
    assert result.exit_code == 2 and "would show the texts" in result.stderr


def test_no_text_names_only_values_that_many_conversations_share(workspace, render_report):
    tickets = [(index, "Billing") for index in range(10)] + [(10, "My zebra rash")] * 12 + [(11, "Yak fell")]
    rows = [
        {
            "ticket_id": f"zebra {ticket}",
            "subject": subject,
            "text": "It broke.",
            "predicted_emotion": "anger",
        }
        for ticket, subject in tickets
    ]
    workspace.write_csv("old.csv", rows)
    page = render_report("old.csv", "--no-text", "--text-column", "text", "--by", "subject")
    assert "Billing" in page and "(2 others)" in page and "zebra" not in page and "Yak" not in page


def test_no_text_hides_free_text_in_gold_and_review_cells(workspace, render_report):
    rows = [
        {"text": "Hello", "mood": "zebra bit me", "predicted_emotion": "joy", "review": ""},
        {"text": "Hm", "mood": "joy", "predicted_emotion": "", "review": "says a zebra bit him"},
    ]
    workspace.write_csv("old.csv", rows)
    page = render_report("old.csv", "--no-text", "--text-column", "text", "--label-column", "mood")
    assert "(unknown label 1)" in page and "zebra" not in page


def test_no_text_hides_a_subject_with_an_unrecognized_id_column(workspace, render_report):
    row = {"Vorgang": "A-1", "Summary": "Zebra bite", "plan": "Premium", "predicted_emotion": "fear"}
    workspace.write_csv("old.csv", [{"text": f"It hurts {index} times", **row} for index in range(12)])
    page = render_report("old.csv", "--no-text", "--text-column", "text", "--by", "Summary", "--by", "plan")
    assert "Zebra" not in page and "Premium" in page


def test_several_gold_columns_without_metadata_need_an_option(workspace, run_cli, render_report):
    labels = {"label": "joy", "checked": "Anger", "predicted_emotion": "anger"}
    workspace.write_csv("old.csv", [{"text": text, "team": "North", **labels} for text in ANSWERS])
    result = run_cli("report", "old.csv")
    assert result.exit_code == 2 and "'label', 'checked'. Pass --label-column" in result.stderr
    page = render_report("old.csv", "--label-column", "checked")
    assert "3 rows scored against checked" in page and "match the gold" not in page


def test_examples_match_regardless_of_case_and_white_space(workspace, label_rows, render_report, examples):
    workspace.write_csv("examples.csv", examples[::2])
    rows = [{**row, "text": row["text"].upper().replace(" ", "  ")} for row in examples]
    label_rows("--examples", "examples.csv", rows=rows)
    page = render_report("out.csv")
    assert "leave out 6 rows" in page and "match the gold labels" in page


@pytest.mark.parametrize("is_subject_repeated", [True, False])
def test_implausible_text_columns_are_ruled_out(workspace, run_cli, render_report, is_subject_repeated):
    rows = [
        {"Subject": f"About the old kettle {index // 2 if is_subject_repeated else index}"}
        | {"Tags": f"vip kettle refund t{index}", "product_title": f"Steel kettle of size {index}"}
        | {"Description": text, "predicted_emotion": "joy", "confidence": index / 10}
        for index, text in enumerate(ANSWERS)
    ]
    workspace.write_csv("old.csv", rows)
    if is_subject_repeated:
        assert ANSWERS[0] in render_report("old.csv")
    else:
        assert "columns: 'Subject', 'Description'. Pass" in run_cli("report", "old.csv").stderr
