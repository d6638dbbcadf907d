"""Entries whose keys and texts come from the weaker masking of version 0.2.1."""

import pytest

import emotune
from emotune.retrievers.pool import normalize_wording
from emotune.retrievers.stores.entries import compute_key
from emotune.retrievers.stores.memory import MemoryStore

# Each original text, and the text that 0.2.1 stored for it.
STORED_TEXTS = {
    "My password is Tulip77, mail li@example.com!": "My password is Tulip77, mail [email]!",
    "You charged 5500 0055\n5555 5559 twice!": "You charged [phone]\n[phone] twice!",
}
EXAMPLES = [{"text": text, "label": "angry"} for text in STORED_TEXTS]
OTHER_EXAMPLE = {"text": "What a lovely day", "label": "happy"}
PAIR = {"text": "My password is Tulip77", "reply": "Sorry. The new password is Daisy88."}


@pytest.fixture
def label_store():
    store = MemoryStore()
    store.add([OTHER_EXAMPLE, {"text": "Awful", "label": "angry"}])
    [template] = store.entries(label="angry")
    store.delete(["Awful"])
    store.put(
        [template._replace(key=compute_key(text), text=text) for text in STORED_TEXTS.values()], store.space
    )
    return store


@pytest.fixture
def reply_store():
    store = MemoryStore()
    store.add_replies([PAIR])
    [entry] = store.entries()
    store.remove([entry.key])
    key = compute_key(normalize_wording(PAIR["reply"]))
    store.put([entry._replace(key=key, text=PAIR["text"], reply=PAIR["reply"])], store.space)
    return store


def test_add_replaces_legacy_entries(label_store):
    assert label_store.add(EXAMPLES) == (0, 2, 0)
    assert label_store.counts() == {"angry": 2, "happy": 1}
    assert "Tulip77" not in repr(list(label_store.entries()))


@pytest.mark.parametrize("texts", [list(STORED_TEXTS), list(STORED_TEXTS.values())])
def test_delete_finds_legacy_entries(label_store, texts):
    assert label_store.delete(texts) == 2 and label_store.counts() == {"happy": 1}


def test_program_accepts_the_examples_of_a_legacy_store(label_store):
    assert emotune.EICL([*EXAMPLES, OTHER_EXAMPLE], store=label_store, lm="none").bank.total_count == 3


def test_legacy_texts_are_found_and_masked_on_retrieval(label_store):
    retriever, text = emotune.EmotionRetriever(store=label_store), EXAMPLES[0]["text"]
    assert retriever.bank.has_texts([*STORED_TEXTS, "what a  LOVELY day", "New"]) == [True, True, True, False]
    assert "My password is [secret], mail [email]!" in [example.text for example in retriever("Locked out")]
    assert not any("password" in example.text for example in retriever(text))


def test_legacy_replies_are_masked_on_retrieval(reply_store):
    [example] = emotune.StyleRetriever(store=reply_store, style="all")("I cannot log in.")
    assert "Tulip77" not in repr(example) and example.reply == "Sorry. The new password is [secret]."


def test_legacy_replies_are_replaced(reply_store):
    emotune.StyleRetriever([PAIR], store=reply_store, style="all")
    assert [entry.reply for entry in reply_store.entries()] == ["Sorry. The new password is [secret]."]


def test_legacy_replies_are_deleted(reply_store):
    assert reply_store.delete([PAIR]) == 1
