"""What the contract cannot cover on PostgreSQL: HNSW indexes, and collections that version 0.2.1 filled."""

import pytest
from langchain_core.documents import Document

import emotune
from emotune.core.errors import InputError
from emotune.retrievers.stores.langchain import LangChainStore
from tests.compatibility.comparison import read_fixture
from tests.compatibility.scenarios import EXAMPLES

pytestmark = pytest.mark.slow


@pytest.fixture
def execute_sql(postgres_url):
    from sqlalchemy import NullPool, create_engine

    def execute_statement(statement):
        with create_engine(postgres_url, poolclass=NullPool).begin() as connection:
            result = connection.exec_driver_sql(statement)
            return result.scalar() if result.returns_rows else None

    return execute_statement


@pytest.fixture
def restore_legacy_collection(create_vector_store):
    def restore_collection(name, fixture_name="labels"):
        vectors = create_vector_store("pgvector", name)
        vectors.add_documents([Document(**fields) for fields in read_fixture("stores.json")[fixture_name]])
        return LangChainStore(vectors)

    return restore_collection


@pytest.mark.parametrize(
    ("kind", "table"), [("pgvector", "langchain_pg_embedding"), ("pgvector-table", "texts")]
)
def test_hnsw_search_finds_rare_label(create_vector_store, execute_sql, monkeypatch, kind, table):
    monkeypatch.setattr("emotune.retrievers.stores.pgvector._MIN_EF_SEARCH", 40)
    database = execute_sql("SELECT current_database()")
    execute_sql(f"ALTER DATABASE {database} SET enable_sort = off")  # selects the index for so few rows
    rows = [{"text": f"I am furious about order {n}.", "label": "cross"} for n in range(120)]
    rows += [
        {"text": f"Thank you for the lovely {gift}!", "label": "glad"} for gift in ("hat", "pen", "cake")
    ]
    store = LangChainStore(vectors := create_vector_store(kind, "texts", "tiny"))
    store.add(rows)
    execute_sql(f"ALTER TABLE {table} ALTER embedding TYPE vector({store.space.encoder.width})")
    execute_sql(f"CREATE INDEX ON {table} USING hnsw (embedding vector_cosine_ops)")
    assert len(vectors.similarity_search("I am furious.", k=100)) == 40
    if kind == "pgvector":
        monkeypatch.setattr(store, "_get_exact_search", None)  # the server does the exact search
    retrieve = emotune.EmotionRetriever(store=store)
    expected = emotune.EmotionRetriever(rows, "tiny")("I am furious.", label="glad")
    assert [item.text for item in retrieve("I am furious.", label="glad")] == [item.text for item in expected]
    assert len(retrieve("I am furious.", 100)) == 100


def test_legacy_collection_works_beside_a_new_one(
    restore_legacy_collection, create_vector_store, execute_sql
):
    legacy, new = restore_legacy_collection("legacy"), LangChainStore(create_vector_store("pgvector", "new"))
    assert new.add(EXAMPLES).new == legacy.add(EXAMPLES).unchanged == 6
    assert legacy.add([{"text": "I am livid!", "label": "angry"}]).new == 1
    assert emotune.EmotionRetriever(store=legacy)("I am livid.")[0].text == "I am livid!"
    legacy.clear()
    assert legacy.add(EXAMPLES).new == sum(new.counts().values()) == 6
    legacy.clear()
    new.clear()
    assert execute_sql("SELECT count(*) FROM langchain_pg_embedding") == 0


def test_clear_removes_texts_of_collided_legacy_collections(restore_legacy_collection, execute_sql):
    first, second = restore_legacy_collection("first"), restore_legacy_collection("second", "replies")
    with pytest.raises(InputError, match="holds documents"):
        emotune.EICL(store=second)
    first.vectors.add_texts(["Our handbook."])
    first.clear()
    second.clear()
    assert execute_sql("SELECT array_agg(document) FROM langchain_pg_embedding") == ["Our handbook."]


def test_recreated_collection_is_usable(create_vector_store, examples):
    store = LangChainStore(vectors := create_vector_store("pgvector", "texts"))
    store.add(examples)
    vectors.delete_collection()
    with pytest.raises(InputError, match="no longer exists"):
        store.counts()
    vectors.create_collection()
    assert store.add(examples).new == 12
