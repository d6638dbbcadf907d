import stat

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore

import emotune
from emotune.core.errors import InputError
from emotune.retrievers.stores.backend import StoreError
from emotune.retrievers.stores.embeddings import EmotuneEmbeddings
from emotune.retrievers.stores.langchain import LangChainStore


def test_vector_store_is_wrapped_and_unrelated_documents_are_ignored(examples):
    vectors = InMemoryVectorStore(EmotuneEmbeddings())
    vectors.add_texts([f"I am livid{'!' * n}" for n in range(20)], [{"label": "cross"}] * 20)
    results = emotune.EmotionRetriever(examples, store=vectors, k=3)("I am livid.")
    assert results == emotune.EmotionRetriever(store=vectors, k=3)("I am livid.")
    assert len({item.text for item in results} & {row["text"] for row in examples}) == 3


def test_mismatched_embeddings_are_rejected(examples):
    vectors = InMemoryVectorStore(DeterministicFakeEmbedding(size=384))
    with pytest.raises(InputError, match=r"EmotuneEmbeddings\('mini'\)"):
        emotune.EICL(examples, store=vectors)
    assert not vectors.store


def test_failed_or_lost_write_raises_without_example_text(examples):
    class LossyVectorStore(InMemoryVectorStore):
        def add_documents(self, documents, ids=None):
            if should_raise and len(documents) == 12:
                raise RuntimeError(f"No room for\n{documents[0].page_content}")
            return super().add_documents([item for item in documents if "sofa" not in item.page_content])

    store = LangChainStore(LossyVectorStore(EmotuneEmbeddings()))
    should_raise = True
    with pytest.raises(StoreError, match=r"failed: No room for\W+Check"):
        store.add(examples)
    should_raise = False
    with pytest.raises(StoreError, match=r"refused 1 .* first example 8"):
        store.add(examples)


def test_capped_search_falls_back_to_exact_search(examples):
    class CappedVectorStore(InMemoryVectorStore):
        def similarity_search_by_vector(self, embedding, k=4, **options):
            return super().similarity_search_by_vector(embedding, min(k, 3))

    store = LangChainStore(CappedVectorStore(EmotuneEmbeddings("tiny")))
    store.add(examples)
    retrieve = emotune.EmotionRetriever(store=store)
    for remaining in (examples, examples[:-1]):
        for label in (None, "scared"):
            expected = emotune.EmotionRetriever(remaining, space="tiny", k1=0)("I am livid.", label=label)
            assert [item.text for item in retrieve("I am livid.", label=label)] == [
                item.text for item in expected
            ]
        store.delete([examples[-1]["text"]])


def test_store_of_foreign_documents_is_not_reported_as_empty():
    vectors = InMemoryVectorStore(EmotuneEmbeddings())
    vectors.add_texts(["Broken again."], [{"label": "cross"}])
    with pytest.raises(InputError, match=r"holds documents.*store\.add"):
        emotune.EICL(store=vectors)


@pytest.mark.slow
def test_clearing_qdrant_removes_every_point(create_vector_store, examples):
    store = LangChainStore(vectors := create_vector_store("qdrant", "tickets"))
    store.add(examples)
    store.clear()
    assert vectors.client.count("tickets").count == 0


@pytest.mark.slow
def test_chroma_searches_changes_from_another_process(workspace, examples, spawn_cli):
    def run_store_command(*arguments):
        process = spawn_cli("store", *arguments)
        assert process.wait() == 0, process.stderr.read()

    (workspace.path / "emotune.toml").write_text(
        '[store]\nkind = "chroma"\npath = "db"\ncollection = "texts"'
    )
    retrieve = emotune.EmotionRetriever(examples, store=LangChainStore.chroma("db", "texts"), k=1)
    sibling = emotune.EmotionRetriever(examples, store=LangChainStore.chroma("db", "others"), k=1)
    expected = sibling("I am livid.")
    assert retrieve("I am livid.") == expected
    workspace.write_csv("new.csv", [{"text": "I am livid!", "label": "cross"}])
    run_store_command("add", "new.csv")
    assert retrieve("I am livid.")[0].text == "I am livid!" and sibling("I am livid.") == expected
    run_store_command("clear", "--force")
    assert retrieve("I am livid.") == []


def test_chroma_directory_is_private_and_dotenv_is_ignored(workspace, examples):
    (workspace.path / ".env").write_text("CHROMA_API_IMPL=planted.Code\nANONYMIZED_TELEMETRY=true\n")
    LangChainStore.chroma("database").add(examples)
    store = LangChainStore.chroma("database")
    assert sum(store.counts().values()) == 12
    assert not store.vectors._client.get_settings().anonymized_telemetry
    assert stat.S_IMODE((workspace.path / "database").stat().st_mode) == 0o700


def test_clearing_chroma_keeps_unrelated_documents_or_resets_vector_width(tmp_path, examples):
    store = LangChainStore.chroma(tmp_path)
    [unrelated_id] = store.vectors.add_texts(["Our handbook."])
    store.add(examples[:2])
    store.clear()
    assert store.vectors.get()["ids"] == [unrelated_id]
    store.vectors.delete([unrelated_id])
    store.clear()
    store.vectors._collection.add(["narrow"], [[1.0, 0.0]])
    assert store.vectors.get()["ids"] == ["narrow"]
