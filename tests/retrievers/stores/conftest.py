import asyncio
import os
from uuid import uuid4

import pytest


@pytest.fixture(autouse=True)
def shared_head_cache(cache_directory, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EMOTUNE_CACHE", str(tmp_path_factory.getbasetemp() / "stores-cache"))


@pytest.fixture
def server(monkeypatch):
    from tests.fake_weaviate import FakeWeaviate

    monkeypatch.delenv("WEAVIATE_API_KEY", raising=False)
    with FakeWeaviate() as fake:
        yield fake


@pytest.fixture
def postgres_url():
    """Provide the URL of a temporary database with pgvector, on the server at POSTGRES_TEST_URL."""
    if not (server_url := os.environ.get("POSTGRES_TEST_URL")):
        message = "POSTGRES_TEST_URL is not set. To start a server, run `.ci/with-postgres make test-all`."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    from sqlalchemy import NullPool, create_engine, make_url

    name, engine = (
        f"emotune_test_{uuid4().hex}",
        create_engine(server_url, poolclass=NullPool, isolation_level="AUTOCOMMIT"),
    )
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def create_vector_store(request):
    """Provide a function that creates a collection in PGVector, PGVectorStore or Qdrant's in-memory mode."""
    from emotune.retrievers.stores.embeddings import EmotuneEmbeddings

    def create_collection(kind, name, space="mini"):
        embeddings = EmotuneEmbeddings(space)
        if kind == "qdrant":
            from langchain_qdrant import QdrantVectorStore

            return QdrantVectorStore.construct_instance(
                embeddings, client_options={"location": ":memory:"}, collection_name=name
            )
        url = request.getfixturevalue("postgres_url")
        from langchain_postgres import PGEngine, PGVector, PGVectorStore
        from sqlalchemy import create_engine

        if kind == "pgvector":
            request.addfinalizer((engine := create_engine(url)).dispose)
            return PGVector(embeddings, connection=engine, collection_name=name)
        engine = PGEngine.from_connection_string(url)
        request.addfinalizer(lambda: asyncio.run(engine.close()))
        engine.init_vectorstore_table(name, embeddings.space.encoder.width)
        return PGVectorStore.create_sync(engine, embeddings, name)

    return create_collection


@pytest.fixture
def pairs():
    return [
        {"text": "My parcel is lost.", "reply": "Hi Ottoline, we're so sorry to hear that!"},
        {"text": "Nothing was delivered.", "reply": "Hi Leopold, we're so sorry to hear that!"},
        {"text": "Where is my parcel?", "reply": "Please send us the tracking number."},
        {"text": "The printer jams.", "reply": "We understand how frustrating that is."},
    ]
