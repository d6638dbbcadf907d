"""Deleting an example removes its data, and no other example's."""

import shutil

import pytest

import emotune
from emotune.core.cache import list_entries
from emotune.retrievers.example_caches import open_paraphrase_cache
from emotune.retrievers.stores.memory import MemoryStore
from tests.compatibility.scenarios import RELEASE_DIRECTORY
from tests.fakes import create_scripted_lm

FIRST, SECOND, THIRD = (f"Write to {name}@example.com" for name in ("ada", "bo", "cy"))
MASKED = "Write to [email]"


@pytest.fixture(autouse=True)
def shared_head_cache(cache_directory):
    """Give each test its own cache."""


@pytest.fixture
def store():
    store = MemoryStore()
    store.add([{"text": FIRST, "label": "cross"}] * 2 + [{"text": SECOND, "label": "glad"}])
    return store


def get_labels(store):
    return [entry.labels for entry in store.entries()]


def test_delete_removes_only_that_texts_votes(store):
    assert get_labels(store) == [("cross", "cross", "glad")]
    assert store.delete([FIRST, THIRD]) == 1 and get_labels(store) == [("glad",)]


def test_add_relabels_only_that_text_and_is_idempotent(store):
    assert store.add([{"text": FIRST, "label": "scared"}]) == (0, 1, 0)
    revision = store.get_header().revision
    assert store.add([{"text": SECOND, "label": "glad"}]) == (0, 0, 1)
    assert (get_labels(store), store.get_header().revision) == ([("scared", "glad")], revision)


def test_masked_text_refers_to_every_original(store):
    store.add([{"text": MASKED, "label": "scared"}])
    assert store.delete([SECOND]) == 1 and get_labels(store) == [("scared",)]
    assert store.delete([MASKED]) == 1 and get_labels(store) == []


@pytest.mark.parametrize(
    ("name", "secrets"), [("PIN", ("4821", "9035")), ("password", ("Tulip77x", "Daisy88y"))]
)
def test_entry_does_not_depend_on_a_secret(name, secrets):
    stores = [MemoryStore(), MemoryStore()]
    for store, secret in zip(stores, secrets, strict=True):
        store.add([{"text": f"My {name} is {secret}. {FIRST}", "label": "cross"}])
    assert list(stores[0].entries()) == list(stores[1].entries())


def test_delete_keeps_another_message_with_the_same_reply(pairs):
    store = MemoryStore()
    store.add_replies(pairs)
    assert store.delete(pairs[1:2]) == 0
    assert store.delete([{"text": entry.text, "reply": entry.reply} for entry in store.entries()]) == 3


@pytest.mark.parametrize(
    "delete",
    [
        lambda store: store.delete([FIRST, SECOND]),
        lambda store: store.delete(label="cross"),
        MemoryStore.clear,
    ],
)
def test_paraphrases_are_deleted_for_every_lm(store, delete):
    current, legacy = open_paraphrase_cache("a", 1), open_paraphrase_cache("b", 2)
    keys = [(MASKED, "an earlier label", 0), (MASKED, "cross", 3), ("Another text", "cross", 0)]
    for key in keys:
        current.put(key, "Reworded", group=key[0])
    for key in keys[1:]:
        legacy.put(key, "Reworded")
    delete(store)
    assert list(current.get_many(keys)) == list(legacy.get_many(keys)) == keys[2:]


def test_shared_paraphrases_stay_while_a_text_remains(store):
    cache, keys = open_paraphrase_cache("a", 1), [(text, "cross", 0) for text in (FIRST, SECOND, MASKED)]
    for key in keys:
        cache.put(key, "Reworded", group=key[0])
    store.delete([FIRST])
    assert list(cache.get_many(keys)) == keys[1:]


def list_bank_entries():
    return {entry.name for entry in list_entries(["banks"])}


@pytest.mark.parametrize(
    "delete",
    [lambda store, text: store.delete([text]), lambda store, text: store.clear()],
    ids=["delete", "clear"],
)
def test_only_heads_and_vectors_of_deleted_example_are_removed(examples, delete):
    other_examples = [example | {"text": f"Well. {example['text']}"} for example in examples[3:6]]
    _ = emotune.EICL(other_examples, space="tiny", lm="none").classifier
    other_entries, store = list_bank_entries(), MemoryStore()
    for added_examples in (examples[:6], examples[6:9]):  # the earlier revision has its own head
        store.add(added_examples, space="tiny")
        _ = (program := emotune.EICL(store=store, lm="none")).classifier
    emotune.EICLTuner().prepare_search_program(program, program.bank.get_labelled_rows()[::-1])
    _ = program.classifier
    assert (
        other_entries and len(list_bank_entries() - other_entries) == 4
    )  # three heads, and the tuner's vectors
    delete(store, examples[0]["text"])
    assert list_bank_entries() == other_entries


def test_head_that_records_no_texts_is_removed(store, cache_directory):
    shutil.copytree(RELEASE_DIRECTORY / "cache/banks", cache_directory / "banks", dirs_exist_ok=True)
    assert list(cache_directory.glob("banks/*/arrays.safetensors"))
    store.delete([FIRST])
    assert not list(cache_directory.glob("banks/*/arrays.safetensors"))


@pytest.mark.slow
def test_deleted_example_leaves_no_paraphrase_or_vector_on_disk(examples, cache_directory):
    def count_paraphrases():
        return sum(path.read_bytes().count(b"A rewording") for path in cache_directory.glob("notes/*/*"))

    store = MemoryStore()
    program = emotune.AER(examples, store=store, lm=create_scripted_lm("A rewording"), rounds=2)
    program.precompute_paraphrases(lambda outcomes: None)
    assert count_paraphrases() == 12
    store.delete([examples[0]["text"]])
    assert count_paraphrases() == 11
    assert not any(entry.description.startswith("vectors") for entry in list_entries())
