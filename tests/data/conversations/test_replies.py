import json

import pytest

from emotune.core.errors import InputError
from emotune.core.records import Row, Turn
from emotune.data.source import ReadOptions, open_source, read_rows
from emotune.text.sentences import extract_opening_sentence

PAIRS, OPEN = ReadOptions(replies="pairs", context=5), ReadOptions(replies="open", context=5)
HELP_DESK_CSV = """ticket_id,author,role,type,body
1,Ann,end-user,comment,Late
1,Helper,bot,comment,SECRET we got it
2,Cy,agent,comment,Can I help?
1,Ann,end-user,comment,Very late
1,Cy,agent,note,SECRET she is rude
1,Cy,agent,comment,Sorry
2,Bo,end-user,comment,Broken
1,Ann,end-user,comment,Still late
1,Cy,agent,note,SECRET again
1,Helper,bot,comment,SECRET soon
2,Cy,agent,comment,Oh no
"""


def extract_active_rows(rows):
    assert "SECRET" not in repr(rows)
    return [(row.text, row.reply, "|".join(map(str, row.context))) for row in rows if not row.aside]


@pytest.mark.parametrize(
    "header",
    [
        "text,reply",
        "Question,Answer",
        "seeker_post,response_post",
        "customer,agent",
        "Description,Agent Reply",
    ],
)
def test_pairs_are_read_from_conventional_column_names(write_file, header):
    rows = read_rows(write_file(f"{header},style,label\nLate,Sorry,emotional,angry\n"), PAIRS)
    assert rows == [Row("Late", ("emotional",), reply="Sorry")]


def test_draft_column_is_reply_and_review_column_is_ignored(write_file):
    assert extract_active_rows(
        read_rows(write_file("body,reply,draft_reply,review\nLate,Old,New,Why\n"), PAIRS)
    ) == [("Late", "New", "")]


def test_missing_replies_error_names_option(write_file):
    with pytest.raises(InputError, match="--reply-column"):
        read_rows(write_file("ticket_id,message,agent\n1,Late,Cy\n"), PAIRS)


def test_customer_turns_are_paired_with_next_public_human_reply(write_file):
    assert extract_active_rows(read_rows(write_file(HELP_DESK_CSV), PAIRS)) == [
        ("Late\nVery late", "Sorry", ""),
        ("Broken", "Oh no", "agent: Can I help?"),
    ]


def test_only_unanswered_last_customer_turn_is_open(write_file):
    rows = read_rows(write_file(HELP_DESK_CSV), OPEN)
    assert extract_active_rows(rows) == [
        ("Still late", "", "customer: Late|customer: Very late|agent: Sorry")
    ]
    assert [row.aside for row in rows[-5:-1]] == ["already answered", "", "internal note", "automatic reply"]


def test_messages_without_conversations_are_all_open(write_file):
    assert read_rows(write_file("customer,message,response\nAnn,Late,Sorry\n"), OPEN) == [Row("Late")]
    context = [("user", "Hi"), ("bot", "SECRET"), {"text": "SECRET", "public": False}]
    assert read_rows([{"message": "Late", "context": context}], OPEN) == [
        Row("Late", (), (Turn("customer", "Hi"),))
    ]


def test_twitter_corpus_applies_paper_filter(write_file):
    def create_conversation(key, reply, turns=1):
        return {
            "agentURL": {"url_utterance": f"@user {reply}"},
            "dialogContent": [{"client": "user", "message": "Help"}] * turns,
            "dialogHeader": {"sessionID": key},
        }

    valid_reply = "We are so sorry. See https://a.example"
    corpus = [
        create_conversation("a", valid_reply),
        create_conversation("b", valid_reply, 2),
        create_conversation("c", "Hi there. Try it again."),
    ]
    path = write_file(
        json.dumps([*corpus, create_conversation("d", "Do try this https://a.example now.")]), "dev.json"
    )
    assert [(row.conversation, row.reply) for row in read_rows(path, PAIRS) if not row.aside] == [
        ("a", f"@user {valid_reply}")
    ]
    with open_source(path, OPEN) as source:
        first, *others = source
        assert first.rows == (Row("Help", speaker="customer", conversation="a"),)
        assert first.cells[source.header.index("agent_reply")] == f"@user {valid_reply}"
        assert ["paper's filter" in record.rows[0].aside for record in others] == [True] * 4
    assert [row.speaker for row in read_rows(path)[:2]] == ["customer", "agent"]


@pytest.mark.parametrize(
    ("reply", "opening"),
    [
        ("@ann @bo So sorry! Try again.", "So sorry!"),
        ("Hi Dr. Lee,\n\nv2.1 is out. Update.", "Hi Dr. Lee, v2.1 is out."),
        ("Happy to help :) \nRestart it", "Happy to help :)"),
        ("See https://a.example/b?c=1", "See https://a.example/b?c=1"),
        ("@ann", ""),
    ],
)
def test_opening_sentence_is_extracted(reply, opening):
    assert extract_opening_sentence(reply) == opening
