import json
import subprocess
import sys

import pytest

APOLOGY, QUESTION = "I'm so sorry to hear that!", "What happened when you restarted it?"
RESULT_COLUMNS = [
    "emotional_reaction",
    "interpretation",
    "exploration",
    "reply_length",
    "dist_1",
    "dist_2",
    "review",
]


def test_score_preserves_rows_and_summary_counts_duplicates(workspace, run_cli):
    replies = [APOLOGY, QUESTION, "", APOLOGY, "Lo siento mucho, vamos a revisar su pedido ahora."]
    workspace.write_csv(
        "in.csv",
        [{"id": index, "text": "It won't boot.", "reply": reply} for index, reply in enumerate(replies)],
    )
    result = run_cli("score", "in.csv", "-o", "out.csv")
    rows = workspace.read_csv("out.csv")
    assert (result.exit_code, list(rows[0])) == (0, ["id", "text", "reply", *RESULT_COLUMNS])
    assert [",".join(row[name] for name in RESULT_COLUMNS) for row in rows] == [
        "2,0,0,6,1.0,1.0,",
        "0,0,2,6,1.0,1.0,",
        ",,,,,,no reply",
        "2,0,0,6,1.0,1.0,",
        ",,,9,1.0,1.0,not English: it looks like Spanish",
    ]
    assert (
        "3 replies, from 0 to 2: emotional_reaction 1.333, interpretation 0.000, exploration 0.667"
        in result.stderr
    )
    assert "mean 6.0, longest 6" in result.stderr and "LM" not in result.stderr
    assert "dist-1: 1.000 within a reply, 0.667 across replies" in result.stderr


def test_conversation_scores_only_public_replies(workspace, run_cli):
    turns = [
        ("customer", "comment", "It won't boot."),
        ("agent", "note", APOLOGY),
        ("agent", "comment", QUESTION),
    ]
    workspace.write_csv(
        "in.csv",
        [{"ticket_id": 1, "role": role, "type": turn_type, "body": text} for role, turn_type, text in turns],
    )
    run_cli("score", "in.csv", "-o", "out.csv")
    rows = workspace.read_csv("out.csv")
    assert [(row["emotional_reaction"], row["exploration"]) for row in rows if not row["review"]] == [
        ("0", "2")
    ]
    assert (len(rows), rows[1]["review"]) == (3, "internal note")


def test_explicit_column_options_select_columns(workspace, run_cli):
    workspace.write_csv("in.csv", [{"said": "It won't boot.", "reply": APOLOGY, "mine": QUESTION}])
    run_cli("score", "in.csv", "-o", "out.csv", "--text-column", "said", "--reply-column", "mine")
    assert workspace.read_csv("out.csv")[0]["exploration"] == "2"


def test_single_pair_is_scored_without_torch():
    code = "import sys; sys.modules.update(torch=None); from emotune.cli import main; main()"
    command = [sys.executable, "-c", code, "score", "--text", "It broke.", "--reply", APOLOGY]
    assert json.loads(subprocess.check_output(command))["emotional_reaction"] == 2


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([], "Pass either"),
        (["--text", "Hi"], "Pass either"),
        (["in.csv", "--reply", "Hi"], "Pass either"),
        (["--text", "Hi", "--reply", "Hi", "--sheet", "A"], "reads no file"),
        (["in.csv"], "--reply-column"),
    ],
)
def test_invalid_input_exits_with_status_2(workspace, run_cli, arguments, expected_message):
    workspace.write_csv("in.csv", ["It won't boot."])
    result = run_cli("score", *arguments)
    assert (result.exit_code, expected_message in result.stderr, result.stderr.count("\n")) == (2, True, 1)
