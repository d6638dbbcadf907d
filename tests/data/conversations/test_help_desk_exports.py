import json

import pytest

from emotune.core.errors import InputError
from emotune.data.source import ReadOptions, open_source, read_rows

TRANSCRIPT = (
    "(09:00:01) *** Omar joined the chat ***\n(09:00:05) Omar: How can I help?\n"
    "(09:00:30) Ida Berg: Two faults:\nit leaks and it hums\n(09:00:40) Ida Berg uploaded: leak.png"
)


def create_ticket(channel="chat_transcript", author_id=-1, **fields):
    comment = {"author_id": author_id, "public": True, "body": TRANSCRIPT, "via": {"channel": channel}}
    return {"id": 1, "requester_id": 5, "comments": [comment], **fields}


@pytest.mark.parametrize(
    "document",
    [
        {"tickets": [create_ticket(subject="Chat with Ida Berg")]},
        {"tickets": [create_ticket()], "users": [{"id": 5, "name": "Ida Berg", "role": "end-user"}]},
    ],
    ids=["subject", "user"],
)
def test_zendesk_transcript_gives_a_turn_for_each_message(write_file, document):
    rows = read_rows(write_file(json.dumps(document), "tickets.json"))
    assert [(row.speaker, row.text) for row in rows if not row.aside] == [
        ("agent", "How can I help?"),
        ("customer", "Two faults:\nit leaks and it hums"),
    ]


def test_zendesk_transcript_without_known_customer_requires_agents():
    with pytest.raises(InputError, match="--agents"):
        read_rows([create_ticket()], ReadOptions(replies="open"))


def test_transcript_pasted_into_email_is_one_comment():
    assert [row.speaker for row in read_rows([create_ticket("email", author_id=5)])] == ["customer"]


@pytest.mark.parametrize(
    ("pagination", "is_incomplete"),
    [
        ({"next_page": "https://help.example/page2"}, True),
        ({"meta": {"has_more": True}}, True),
        ({"pages": {"next": {"page": 2}}}, True),
        ({"next_page": None}, False),
        ({"next_page": "https://help.example/page2", "end_of_stream": True}, False),
    ],
)
def test_page_of_api_response_is_reported_as_incomplete(write_file, pagination, is_incomplete):
    with open_source(
        write_file(json.dumps({"tickets": [create_ticket()], **pagination}), "a.json")
    ) as source:
        assert ("is incomplete" in source.format_summary()) == is_incomplete


def test_directory_with_last_page_is_complete(write_file):
    for number, next_page in ((1, "https://help.example/page2"), (2, None)):
        path = write_file(
            json.dumps({"tickets": [create_ticket()], "next_page": next_page}), f"all/{number}.json"
        )
    with open_source(path.parent) as source:
        assert "incomplete" not in source.format_summary()


def test_intercom_list_is_labelled_but_not_answered(write_file):
    conversation = {"type": "conversation", "id": "1", "source": {"body": "<p>It leaks</p>"}}
    path = write_file(json.dumps({"type": "conversation.list", "conversations": [conversation]}), "a.json")
    with open_source(path) as source:
        assert [record.rows[0].text for record in source] == ["It leaks"]
        assert "only the opening message" in source.format_summary()
    with pytest.raises(InputError, match="is incomplete"):
        read_rows(path, ReadOptions(replies="open"))
