import json

from tests.fakes import FakeServer

CHATS = [
    ("7", "customer", "Hi, I love the new app, it's wonderful!"),
    ("8", "customer", "You idiots charged me twice, I am furious!"),
    ("7", "agent", "The update is in the settings menu."),
    ("7", "customer", "It deleted my files. I hate you, this is outrageous!"),
    ("8", "customer", "Oh brilliant, I'm so happy now!"),
]


def write_chats(workspace, labels=()):
    rows = [dict(zip(("ticket_id", "author", "text"), row, strict=True)) for row in CHATS]
    workspace.write_csv("chats.csv", [{**row, "label": label} for row, label in zip(rows, labels)] or rows)  # noqa: B905


def test_label_writes_turn_labels_and_arcs(workspace, run_cli):
    write_chats(workspace)
    result = run_cli("label", "chats.csv", "--method", "aer", "-o", "out.csv", "--arcs", "arcs.csv")
    assert result.exit_code == 0, result.stderr
    emotions = [row["predicted_emotion"] for row in workspace.read_csv("out.csv")]
    assert emotions == ["happy", "angry", "neutral", "angry", "happy"]
    assert [list(row.values()) for row in workspace.read_csv("arcs.csv")] == [
        ["7", "customer", "2", "happy", "angry", "happy", "3", "5"],
        ["8", "customer", "2", "angry", "happy", "angry", "", ""],
        ["7", "agent", "1", "neutral", "neutral", "neutral", "", ""],
    ]
    second_result = run_cli("label", "chats.csv", "-o", "other.csv", "--arcs", "arcs.csv")
    assert (
        second_result.exit_code == 2
        and "--force" in second_result.stderr
        and "other.csv" not in workspace.list_files()
    )


def test_rows_without_conversation_column_are_separate_texts(workspace, run_cli):
    workspace.write_csv("in.csv", ["I hate this!", "Fine."])
    assert "separate texts" in run_cli("label", "in.csv", "--method", "aer").stderr
    assert "--conversation-column" in run_cli("label", "in.csv", "--arcs", "arcs.csv").stderr


def test_labels_outside_four_preset_are_context_only(workspace, run_cli):
    write_chats(workspace, ["joy", "mad", "surprise", "anger", "hap"])
    report = json.loads(
        run_cli("evaluate", "chats.csv", "--method", "aer", "--labels", "four", "--json").stdout
    )
    assert (report["n"], report["accuracy"], report["left_out"]["context_only"]) == (4, 1, 1)


def test_prepare_caches_all_paraphrases(workspace, run_cli, examples):
    workspace.write_csv("examples.csv", examples)
    with FakeServer(lambda prompt: "I am livid." if "Reword" in prompt else "cross") as server:
        options = [
            "--examples",
            "examples.csv",
            "--lm",
            "openai/fake",
            "--api-base",
            server.url,
            "--rounds",
            2,
        ]
        assert run_cli("prepare", *options).exit_code == 0
        assert len(server.prompts) == len(examples)
        result = run_cli(
            "label", "--text", "I am furious.", "--method", "aer", "--paper", "--explain", *options
        )
    assert sum("Reword" in prompt for prompt in server.prompts) == len(examples)
    assert json.loads(result.stdout)["votes"].startswith("cross (")
