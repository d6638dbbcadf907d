import pytest
from langchain_core.documents import Document
from langchain_core.messages import ChatMessage, HumanMessage

import emotune
from emotune.core.errors import InputError
from emotune.integrations.langchain import EmotuneExampleSelector, EmotuneRunnable, load_rows

NOTE_TEXT = "This customer is a menace"


@pytest.mark.parametrize(
    "note",
    [
        {"text": NOTE_TEXT, "ticket_id": 4, "public": False},
        Document(NOTE_TEXT, metadata={"type": "internal note"}),
        Document(f"ticket_id: 4\nprivate: true\ntext: {NOTE_TEXT}", metadata={"source": "a", "row": 0}),
    ],
    ids=["dict", "document", "csv row"],
)
def test_runnable_does_not_label_note(note):
    result = EmotuneRunnable(emotune.EICL(space="tiny")).invoke(note)
    assert (result["emotion"], result["review"]) == (None, "internal note")


def test_runnable_labels_private_text_outside_a_help_desk():
    assert EmotuneRunnable(emotune.EICL(space="tiny")).invoke({"text": "I hate it", "public": False})[
        "emotion"
    ]


def test_loader_drops_note_messages():
    messages = [
        HumanMessage("It is late"),
        ChatMessage(NOTE_TEXT, role="internal note"),
        HumanMessage(NOTE_TEXT, additional_kwargs={"public": False}),
    ]
    assert [row["text"] for row in load_rows(messages)] == ["It is late"]


def test_selector_refuses_note_as_example():
    examples = [{"text": "It is late", "label": "cross"}, {"text": "Thanks", "label": "glad"}]
    selector = EmotuneExampleSelector(examples, space="tiny")
    with pytest.raises(InputError, match="internal note"):
        selector.add_example({"text": NOTE_TEXT, "label": "cross", "is_internal": True})
