import json

import pytest

from tests.fakes import FakeServer

SAFE_REPLY = "We're sorry about your parcel. Could you tell us the order number?"
TURNS = [
    ("1", "customer", "My lamp is broken."),
    ("1", "internal note", "This one is a nuisance."),
    ("1", "agent", "So sorry about your lamp!"),
    ("2", "customer", "Where is my parcel?"),
    ("2", "agent", "Which parcel is it?"),
    ("2", "internal note", "Another nuisance."),
    ("2", "customer", "The blue one."),
]


@pytest.fixture
def server():
    with FakeServer(lambda prompt: "emotional" if prompt.endswith("->") else SAFE_REPLY) as server:
        server.options = ["--lm", "openai/fake", "--api-base", server.url]
        yield server


def test_only_final_customer_messages_get_drafts(run_cli, workspace, server):
    workspace.write_csv(
        "in.csv", [dict(zip(("ticket_id", "role", "text"), turn, strict=True)) for turn in TURNS]
    )
    (workspace.path / "tone.md").write_text("Be kind.")
    options = ["--examples", "in.csv", "--style", "emotional", "--guidelines", "tone.md", *server.options]
    result = run_cli("reply", "in.csv", "-o", "out.csv", *options)
    rows = workspace.read_csv("out.csv")
    assert (result.exit_code, list(rows[0])[3:]) == (0, ["draft_reply", "review", "error"])
    assert [row["draft_reply"] for row in rows] == [""] * 6 + [SAFE_REPLY]
    prompt = server.prompts[-1]
    assert all(text in prompt for text in ("So sorry about your lamp!", "Where is my parcel?", "Be kind."))
    assert prompt.count("Which parcel is it?") == 1 and "nuisance" not in "".join(server.prompts)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_guidelines_are_decoded_from_common_encodings(run_cli, workspace, server, encoding):
    (workspace.path / "tone.txt").write_text(guidelines := "We’re a café: refunds take up to £20.", encoding)
    result = run_cli(
        "reply", "--text", "My parcel is late.", "--guidelines", "tone.txt", "--shots", 0, *server.options
    )
    assert result.exit_code == 0 and guidelines in server.prompts[-1]


def test_explain_lists_examples_and_small_pool_prints_note(run_cli, workspace, server):
    workspace.write_csv("past.csv", [{"text": "It broke.", "reply": "Oh no, so sorry!"}])
    options = ["--examples", "past.csv", "--style", "emotional", "--explain", *server.options]
    result = run_cli("reply", "--text", "My parcel is late.", *options)
    row = json.loads(result.stdout)
    assert (row["draft_reply"], row["examples"]) == (SAFE_REPLY, "It broke. -> Oh no, so sorry!")
    assert "Only 1 of the example replies are emotional" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([], "Pass either"),
        (["--text", "Hi", "--guidelines", "none.md"], "cannot be read"),
        (["--text", "Hi", "--guidelines", "tone.docx"], "not plain text"),
        (["--text", "Hi", "--lm", "none"], "name an LM"),
        (["--text", "Hi", "--reply-column", "a"], "--examples"),
        (["--text", "Hi", "--sheet", "a"], "reads no file"),
        (["--text", "Hi", "--examples", "in.csv"], "has no replies"),
    ],
)
def test_invalid_options_exit_with_status_2(run_cli, workspace, arguments, expected_message):
    workspace.write_csv("in.csv", ["Hello."])
    (workspace.path / "tone.docx").write_bytes(b"PK\3\4\0\0" + bytes(range(256)))
    result = run_cli("reply", *arguments)
    assert result.exit_code == 2 and expected_message in result.stderr
