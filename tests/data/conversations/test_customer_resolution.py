import pytest

from emotune.core.errors import InputError
from emotune.data.source import ReadOptions, read_rows


def create_turns(*conversations):
    return [
        {"conversation": number, "speaker": speaker, "text": f"From {speaker}"}
        for number, speakers in enumerate(conversations, 1)
        for speaker in speakers.split()
    ]


def read_open_messages(turns, **options):
    return [row.text for row in read_rows(turns, ReadOptions(replies="open", **options)) if not row.aside]


@pytest.mark.parametrize(
    ("conversations", "expected_customers"),
    [
        (["Cy Ann", "Cy Bo Cy", "Cy Di", "Cy"], ["Ann", "Di"]),
        (["Ann Cy Ann", "Bo Cy"], ["Ann"]),
        (["Agent Ann", "Bo"], ["Ann", "Bo"]),
    ],
    ids=["agent opens", "customer opens", "stated agent"],
)
def test_customer_is_inferred_from_all_conversations(conversations, expected_customers):
    expected = [f"From {name}" for name in expected_customers]
    assert read_open_messages(create_turns(*conversations)) == expected


@pytest.mark.parametrize("conversations", [["Cy Ann"], ["Cy Ann", "Cy Bo Cy"]])
def test_ambiguous_customer_requires_agent_option(conversations):
    turns = create_turns(*conversations)
    with pytest.raises(InputError, match=r"who the customer is.*'Cy', 'Ann'.*--agents"):
        read_open_messages(turns)
    assert read_open_messages(turns, agents=("cy",)) == ["From Ann"]


def test_named_agent_gives_reply_pairs():
    rows = read_rows(create_turns("Cy Ann Cy"), ReadOptions(replies="pairs", agents=("Cy",)))
    assert [(row.text, row.reply) for row in rows if not row.aside] == [("From Ann", "From Cy")]


def test_note_author_is_an_agent():
    note = {"conversation": 1, "speaker": "Cy", "text": "Check the depot", "public": False}
    assert read_open_messages([*create_turns("Cy Ann"), note]) == ["From Ann"]


def test_one_ambiguous_conversation_is_left_for_review():
    rows = read_rows(create_turns("Ann Cy Ann", "Bo Cy", "Di Ed"), ReadOptions(replies="open"))
    assert rows[2].aside == ""
    assert all("customer is unknown" in row.aside for row in rows[-2:])
