"""The contract of every store. If WEAVIATE_URL is set, it also runs there, in temporary collections."""

import os
from uuid import uuid4

import pytest
from langchain_core.vectorstores import InMemoryVectorStore

import emotune
from emotune.core.errors import InputError
from emotune.core.hub import SEMANTIC_MODEL
from emotune.retrievers.stores.embeddings import EmotuneEmbeddings
from emotune.retrievers.stores.langchain import LangChainStore
from emotune.retrievers.stores.memory import MemoryStore
from emotune.retrievers.stores.weaviate import WeaviateStore
from emotune.spaces.loading import load_space

ANGRY_TEXT = "I am livid about this."


class NoUpsertVectorStore(InMemoryVectorStore):
    """Rejects adding an existing id or deleting a missing one, as some vector stores do."""

    def add_documents(self, documents, ids=None, **options):
        assert not self.get_by_ids(ids)
        return super().add_documents(documents, ids)

    def delete(self, ids=None, **options):
        assert ids and len(self.get_by_ids(ids)) == len(ids)
        super().delete(ids)


SERVER_KINDS = ("pgvector", "pgvector-table", "qdrant")
SLOW_KINDS = [
    pytest.param(kind, marks=pytest.mark.slow)
    for kind in ("live", "chroma", "in-memory", "no-upserts", *SERVER_KINDS)
]


@pytest.fixture(params=["memory", "weaviate", *SLOW_KINDS])
def create_store(request, tmp_path, create_vector_store):
    kind, stores = request.param, []
    if kind == "live" and not os.environ.get("WEAVIATE_URL"):
        pytest.skip("WEAVIATE_URL is not set")

    def build_store(space="mini"):
        name = f"EmotuneTest{uuid4().hex}"
        if kind == "weaviate":
            server = request.getfixturevalue("server")
            return WeaviateStore(server.url, name, grpc_port=server.grpc_port)
        if kind == "live":
            port = int(os.environ.get("WEAVIATE_GRPC_PORT", 0)) or None
            return WeaviateStore(os.environ["WEAVIATE_URL"], name, grpc_port=port)
        if kind in SERVER_KINDS:
            return LangChainStore(create_vector_store(kind, name, space))
        if kind == "chroma":
            return LangChainStore.chroma(tmp_path / "chroma", name)
        vector_store_class = {"in-memory": InMemoryVectorStore, "no-upserts": NoUpsertVectorStore}.get(kind)
        return (
            LangChainStore(vector_store_class(EmotuneEmbeddings(space)))
            if vector_store_class
            else MemoryStore()
        )

    yield lambda *space: stores.append(build_store(*space)) or stores[-1]
    for store in stores:
        with store:
            if kind == "live":
                store.clear()


@pytest.fixture
def store(create_store, examples):
    store = create_store()
    assert store.add(examples) == (12, 0, 0)
    return store


def get_texts(results):
    return [result.text for result in results]


def test_search_matches_in_memory_bank(store, examples):
    default_retriever, stored_retriever = (
        emotune.EmotionRetriever(examples),
        emotune.EmotionRetriever(store=store),
    )
    for text, k, label in [(ANGRY_TEXT, 5, None), (examples[0]["text"], 50, None), (ANGRY_TEXT, 2, "GLAD")]:
        expected, results = default_retriever(text, k, label=label), stored_retriever(text, k, label=label)
        assert get_texts(results) == get_texts(expected) and len(results) == min(k, 11)
        assert results[0].soft_label == pytest.approx(expected[0].soft_label, abs=0.01)
    assert {result.label for result in results} == {"glad"}


def test_add_update_and_delete_affect_later_predictions(store, examples):
    recognize = emotune.EICL(store=store, lm="none", k2=1)
    initial_identity, text = recognize.compute_identity(), "I am livid about this!!"
    assert store.add(examples * 2) == (0, 0, 12) and recognize.compute_identity() == initial_identity

    assert store.add([{"text": text, "label": "cross"}]) == (1, 0, 0)
    [demo], updated_identity = recognize(text=ANGRY_TEXT).demos, recognize.compute_identity()
    assert (demo.text, demo.label) == (text, "cross")

    assert store.add([{"text": text, "label": "not so"}]) == (0, 1, 0)
    assert recognize(text=ANGRY_TEXT).demos[0].label == "not so" and "not so" in recognize.labels
    assert get_texts(recognize.retriever(ANGRY_TEXT, 5, label="Not so")) == [text]
    assert text not in get_texts(recognize.retriever(ANGRY_TEXT, 9, label="cross"))
    assert len({initial_identity, updated_identity, recognize.compute_identity()}) == 3

    assert store.delete([text, text, "Never there."]) == 1
    assert (
        text not in get_texts(recognize(text=ANGRY_TEXT).demos)
        and recognize.compute_identity() == initial_identity
    )
    assert store.delete(label="cross") == 4 and recognize.labels == ["glad", "scared"]
    assert store.add(examples) == (4, 0, 8) and store.counts() == {"cross": 4, "glad": 4, "scared": 4}


def test_scan_and_delete_span_batches(create_store):
    store = create_store()
    store.batch_size = 4
    rows = [{"text": f"Case {n}", "label": "rare" if n == 7 else ["odd", "even"][n % 2]} for n in range(30)]
    assert store.add(iter(rows)).new == 30
    assert sorted(get_texts(store.entries())) == sorted(row["text"] for row in rows)
    [[key]] = store.nearest(load_space("mini").encode([ANGRY_TEXT]), 3, label="rare")
    assert get_texts(store.fetch_entries([key])) == ["Case 7"]
    assert store.delete(label="odd") == 15 and store.counts() == {"even": 14, "rare": 1}


def test_reply_search_matches_in_memory_pool(create_store, pairs):
    store, query = create_store(SEMANTIC_MODEL), "You lost my package!"
    assert store.add_replies(pairs) == (3, 0, 0) and store.add_replies(pairs) == (0, 0, 3)
    for style in ("all", "informational", "emotional"):
        retrieve = emotune.StyleRetriever(store=store, style=style)
        assert retrieve(query) == emotune.StyleRetriever(pairs, style=style)(query) != []
    assert store.add_replies([{**pairs[2], "style": "emotional"}]) == (0, 1, 0)
    assert store.add_replies(pairs) == (0, 0, 3)
    assert pairs[2]["text"] in get_texts(retrieve(query))
    assert store.delete(pairs[2:3]) == 1 and pairs[2]["text"] not in get_texts(retrieve(query))
    with pytest.raises(InputError, match="holds replies"):
        emotune.EmotionRetriever(store=store)
    assert store.delete(style="emotional") == 2 and not store.counts()


def test_incompatible_space_labels_or_examples_leave_store_unchanged(store, examples):
    initial_header, disjoint_examples = (
        store.get_header(),
        [{"text": "Fine.", "label": "up"}, {"text": "Bad.", "label": "down"}],
    )
    for operation, message in [
        (lambda: emotune.SemanticRetriever(store=store), "filled in the space mini"),
        (lambda: store.add(examples, space=SEMANTIC_MODEL), "filled in the space mini"),
        (lambda: emotune.EICL(labels="cross,glad", store=store), "scared"),
        (lambda: store.add(disjoint_examples), "share no label"),
        (lambda: emotune.EICL([*examples[1:], {"text": "New", "label": "glad"}], store=store), "holds 1 ex"),
        (lambda: emotune.StyleRetriever(store=store), "holds labelled texts"),
    ]:
        with pytest.raises(InputError, match=message):
            operation()
    assert store.get_header() == initial_header and sum(store.counts().values()) == 12


def test_texts_round_trip_with_contacts_masked(store):
    unusual_text = 'Ça "va" {pas} \\ 😡\n\nat all'
    private_text = "Mail ada@example.com or ring (555) 010-2000"
    store.add([{"text": text, "label": "a"} for text in (unusual_text, private_text)])
    assert set(get_texts(store.entries(label="a"))) == {unusual_text, "Mail [email] or ring [phone]"}
    assert get_texts(emotune.EmotionRetriever(store=store)(private_text, label="a")) == [unusual_text]
    assert store.delete([private_text]) == 1


def test_delete_keeps_other_texts_that_are_equal_once_masked(store):
    first, second, absent = (f"Ring me on (555) 010-{n}000" for n in (2, 3, 4))
    store.add([{"text": first, "label": "cross"}])
    store.add([{"text": second, "label": "glad"}])
    assert (store.delete([absent]), store.delete([second]), store.delete([second])) == (0, 1, 0)
    assert [entry.labels for entry in store.entries() if entry.text == "Ring me on [phone]"] == [("cross",)]
    assert store.delete([first]) == 1 and sum(store.counts().values()) == 12


def test_collections_are_independent(create_store, store, examples):
    other = create_store()
    assert other.add(examples[2:6]).new == 4
    assert store.delete([examples[2]["text"]]) == 1 and other.counts() == {"cross": 2, "glad": 2}
    other.clear()
    assert store.counts() == {"glad": 4, "scared": 4, "cross": 3} and not other.has_foreign_documents()


def test_cleared_store_accepts_new_labels(store, examples):
    store.clear()
    assert (store.get_header(), list(store.scan()), store.delete(label="glad")) == (None, [], 0)
    with pytest.raises(InputError, match="empty"):
        emotune.EICL(store=store)
    assert emotune.EICL([{**row, "label": row["label"][0]} for row in examples], store=store).labels == [
        *"cgs"
    ]
