"""Tests of `load_rows` with langchain-community's loaders."""

import json
import warnings
import zipfile

import pytest
from langchain_core.documents import Document

import emotune
from emotune.core.errors import InputError
from emotune.core.records import Turn
from emotune.integrations.langchain import EmotuneRunnable, load_rows
from tests.fakes import create_scripted_lm

with warnings.catch_warnings(action="ignore"):  # the import emits a deprecation warning
    from langchain_community.chat_loaders import slack, utils, whatsapp
    from langchain_community.document_loaders import CSVLoader, SlackDirectoryLoader, WhatsAppChatLoader

TEXT_WITH_COLUMN_NAMES = "Subject: broken\nid: 9\n\nlabel: glad\nPS: you idiots"
WHATSAPP_EXPORT = """\
[1/31/24, 11:58:02 PM] Ana on Tour: Where is my lamp? Note: it is late!
[1/31/24, 11:59:40 PM] Sam: So sorry, what is the order number?
[2/1/24, 12:01:00 AM] Ana on Tour: \u200eimage omitted
[2/1/24, 12:02:00 AM] Ana on Tour: It is 4417.
"""
EXPECTED_TURNS = [
    ("Ana on Tour", "Where is my lamp? Note: it is late!"),
    ("Sam", "So sorry, what is the order number?"),
    ("Ana on Tour", "It is 4417."),
]


@pytest.fixture
def program(examples):
    return emotune.AER(examples, lm="none")


@pytest.fixture
def slack_export(tmp_path):
    days = {
        "help/2024-03-02.json": [
            ("U1A", "Still broken, <@U2B>: <https://a.example|see here>", "1709370000.2")
        ],
        "fun/2024-03-01.json": [("U3C", "Lovely day!", "1709280500.1")],
        "help/2024-03-01.json": [
            ("U1A", "<@U1A> has joined the channel", "1709280000.1"),
            ("U1A", "Q&amp;A is down!", "1709280001.1"),
            ("U2B", "Sorry! Which page?", "1709280002.1"),
        ],
    }
    with zipfile.ZipFile(path := tmp_path / "slack.zip", "w") as file:
        file.writestr("channels.json", json.dumps([{"id": "C1", "name": "help"}]))
        for name, messages in days.items():
            file.writestr(
                name, json.dumps([dict(zip(("user", "text", "ts"), item, strict=True)) for item in messages])
            )
    return path


def test_csv_cells_are_parsed_with_or_without_source_file(workspace, examples):
    rows = [{"text": TEXT_WITH_COLUMN_NAMES, "label": "cross"}, {"text": "", "label": ""}, *examples]
    rows = [{"id": str(index), **row} for index, row in enumerate(rows)]
    workspace.write_csv("tickets.csv", rows)
    loader = CSVLoader("tickets.csv")
    expected, documents = (
        [{"source": "tickets.csv", "row": index, **row} for index, row in enumerate(rows)],
        loader.load(),
    )
    assert load_rows(loader) == expected and load_rows(documents[0]) == expected[:1]
    program = emotune.EICL(
        load_rows(CSVLoader("tickets.csv", source_column="id", metadata_columns=["label"]))
    )
    assert program.compute_identity() == emotune.EICL(workspace.path / "tickets.csv").compute_identity()
    (workspace.path / "tickets.csv").unlink()
    assert load_rows(documents) == expected
    results = EmotuneRunnable(program).batch(documents)
    assert [item["confidence"] for item in results] == [
        item.confidence for item in program.predict_many(rows)
    ]


def test_source_header_disambiguates_column_like_lines(workspace):
    lines = ["\ufeffQ1: Why?;Mood", '"From: Ana\nIt broke!";cross', '"From: Bo\nLovely.";glad']
    (workspace.path / "survey.csv").write_text("\n".join(lines), encoding="utf-8")
    settings = {"file_path": "survey.csv", "csv_args": {"delimiter": ";"}, "encoding": "utf-8"}
    rows = load_rows(CSVLoader(**settings), text_column="Q1: Why?", label_column="Mood")
    assert [(row["text"], row["label"]) for row in rows] == [
        ("From: Ana\nIt broke!", "cross"),
        ("From: Bo\nLovely.", "glad"),
    ]
    assert [row["text"] for row in load_rows(CSVLoader(**settings, content_columns=["Mood"]))] == [
        "cross",
        "glad",
    ]
    with pytest.raises(InputError, match="Check text_column"):
        load_rows(CSVLoader(**settings), text_column="Q2")


def test_csv_text_column_takes_precedence_over_chain_key(workspace, program):
    rows = [{"question": "Were you happy with us?", "comment": "<p>You crooks, I am furious!</p>"}]
    workspace.write_csv("survey.csv", rows)
    [result] = EmotuneRunnable(program).batch(CSVLoader("survey.csv").load())
    assert result["probabilities"] == program(text=rows[0]["comment"]).probabilities


def test_long_cells_are_parsed_without_source_file():
    cells = ["\n".join(f"{name}{n}: x" for n in range(50_000)) for name in "ab"]
    documents = [Document(f"id: 1\ntext: {cell}", metadata={"source": "gone", "row": 0}) for cell in cells]
    assert [row["text"] for row in load_rows(documents)] == cells


def test_slack_documents_are_grouped_by_channel_and_sorted_by_time(slack_export, program):
    rows = program.read_rows(load_rows(SlackDirectoryLoader(slack_export)))
    assert [(row.conversation, row.speaker, row.text) for row in rows] == [
        ("1", "U1A", "Q&A is down!"),
        ("1", "U2B", "Sorry! Which page?"),
        ("1", "U1A", "Still broken, @U2B: see here"),
        ("2", "U3C", "Lovely day!"),
    ]
    assert [[turn.speaker for turn in row.context] for row in rows] == [[], ["U1A"], ["U1A", "U2B"], []]


def test_each_slack_session_is_one_conversation(slack_export, program):
    rows = program.read_rows(load_rows(slack.SlackChatLoader(slack_export)))
    assert [(row.speaker, row.text, len(row.context)) for row in rows] == [
        ("U1A", "Still broken, @U2B: see here", 0),
        ("U3C", "Lovely day!", 0),
        ("U1A", "Q&A is down!", 0),
        ("U2B", "Sorry! Which page?", 1),
    ]


@pytest.mark.parametrize("loader", [WhatsAppChatLoader, whatsapp.WhatsAppChatLoader])
def test_whatsapp_chat_yields_turns_pairs_and_unanswered_messages(loader, tmp_path, program):
    (path := tmp_path / "chat.txt").write_text(WHATSAPP_EXPORT, encoding="utf-8")
    rows = load_rows(loader(str(path)), agents=["Sam"])
    assert [(row.speaker, row.text) for row in program.read_rows(rows)] == EXPECTED_TURNS
    assert program.read_rows(rows)[2].context == tuple(Turn(*turn) for turn in EXPECTED_TURNS[:2])
    assert [item["emotion"] for item in EmotuneRunnable(program).batch(rows)] == [
        item.emotion for item in program.predict_many(rows)
    ]
    reply_program = emotune.SupportReply(rows, lm=create_scripted_lm("Sorry."))
    assert [(row.text, row.reply) for row in reply_program.retriever.pool.rows] == [
        (EXPECTED_TURNS[0][1], EXPECTED_TURNS[1][1])
    ]
    assert [not row.aside for row in reply_program.read_rows(rows)] == [False, False, True]
    assert [row["context"] for row in load_rows(loader(str(path)), context=1)] == [
        [],
        EXPECTED_TURNS[:1],
        EXPECTED_TURNS[1:2],
    ]
    with pytest.raises(InputError, match="No chat has the speaker 'Sammy'"):
        load_rows(loader(str(path)), agents="Sammy")


def test_ai_messages_get_agent_role_and_runnable_rejects_whole_chat(tmp_path, program):
    (path := tmp_path / "chat.txt").write_text(WHATSAPP_EXPORT, encoding="utf-8")
    sessions = utils.map_ai_messages(whatsapp.WhatsAppChatLoader(str(path)).lazy_load(), "Sam")
    assert [row["role"] for row in load_rows(sessions)] == ["customer", "agent", "customer"]
    with pytest.raises(InputError, match="load_rows"):
        EmotuneRunnable(program).batch(WhatsAppChatLoader(str(path)).load())


def test_other_documents_preserve_text_and_read_labels_from_metadata():
    rows = load_rows([Document("Note: I am furious", metadata={"mood": "cross"})], label_column="mood")
    assert rows == [{"text": "Note: I am furious", "mood": "cross", "label": "cross"}]
    with pytest.raises(InputError, match="Expected a loader"):
        load_rows("tickets.csv")
