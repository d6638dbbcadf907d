"""Measures the recall of the exact five nearest examples in PGVector, with a default HNSW index.

.ci/with-postgres python -m benchmarks.pgvector DATA [EXAMPLES [QUERIES]]

It creates and drops a database on the server at POSTGRES_TEST_URL.
"""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

import numpy as np
from langchain_postgres import PGVector
from sqlalchemy import Engine, create_engine, make_url

from benchmarks.corpora import load_corpus, sample_rows
from benchmarks.measures import print_row
from emotune.core.labels import normalize_label
from emotune.core.records import Row
from emotune.metrics.intervals import estimate_mean
from emotune.retrievers.stores.embeddings import EmotuneEmbeddings
from emotune.retrievers.stores.entries import mask_stored_text
from emotune.retrievers.stores.langchain import LangChainStore
from emotune.spaces.space import normalize_vectors

K = 5
TIE_TOLERANCE = 1e-6  # texts with the same tokens have the same vector


@contextmanager
def create_database(server_url: str) -> Iterator[Engine]:
    name = f"emotune_benchmark_{uuid4().hex}"
    with create_engine(server_url, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield create_engine(make_url(server_url).set(database=name))
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def load_rows(split: str, count: int) -> list[Row]:
    """Return `count` distinct texts of GoEmotions and EmpatheticIntents, masked as a store masks them."""
    rows = [*load_corpus("goemotions", split), *load_corpus("intents", split)]
    labels_by_text = {mask_stored_text(row.text): row.labels for row in rows}
    return sample_rows([Row(text, labels) for text, labels in labels_by_text.items() if text], count)


def main(example_count: int = 50_000, query_count: int = 200) -> None:
    if not (server_url := os.environ.get("POSTGRES_TEST_URL")):
        print("Skipped: POSTGRES_TEST_URL is not set. Run this under .ci/with-postgres.")
        return
    embeddings = EmotuneEmbeddings("tiny", raw=True)
    space, queries = embeddings.space, load_rows("test", query_count)
    with create_database(server_url) as engine:
        vectors = PGVector(embeddings, connection=engine, embedding_length=space.encoder.width)
        store = LangChainStore(vectors)
        store.add(load_rows("train", example_count))
        with engine.begin() as connection:
            connection.exec_driver_sql("SET LOCAL maintenance_work_mem = '512MB'")
            connection.exec_driver_sql("SET LOCAL max_parallel_maintenance_workers = 0")
            connection.exec_driver_sql(
                "CREATE INDEX ON langchain_pg_embedding USING hnsw (embedding vector_cosine_ops)"
            )
            connection.exec_driver_sql("ANALYZE")
        entries = list(store.entries())
        index_by_key = {entry.key: index for index, entry in enumerate(entries)}
        labels = np.array([normalize_label(entry.label) for entry in entries])
        entry_vectors = normalize_vectors(space.encode([entry.text for entry in entries]))
        query_vectors = normalize_vectors(space.encode([row.text for row in queries]))

        def search_store(vector: np.ndarray, label: str | None) -> list[int]:
            return store.nearest(vector[None], K, label)[0]

        def search_library(vector: np.ndarray, label: str | None) -> list[int]:
            label_filter = {"label": label} if label else None
            documents = vectors.similarity_search_by_vector(vector.tolist(), K, filter=label_filter)
            return [int(document.metadata["key"]) for document in documents if "key" in document.metadata]

        def compute_recall(keys: list[int], vector: np.ndarray, label: str | None) -> float:
            scores = np.where(labels == label if label else True, entry_vectors @ vector, -np.inf)
            threshold = np.partition(scores, -K)[-K] - TIE_TOLERANCE
            return sum(scores[index_by_key[key]] >= threshold for key in keys) / min(
                K, np.isfinite(scores).sum()
            )

        filters = {
            "none": [None] * len(queries),
            "the query's gold label": [normalize_label(row.labels[0]) for row in queries],
            "a random label": random.Random(0).choices(sorted(set(labels.tolist())), k=len(queries)),
        }
        print_row("filter", "examples", "labels", "n", "recall", "recall of PGVector's own search")
        for name, query_labels in filters.items():
            pairs = list(zip(query_vectors, query_labels, strict=True))
            recalls = (
                estimate_mean([compute_recall(search(*pair), *pair) for pair in pairs])
                for search in (search_store, search_library)
            )
            print_row(name, len(entries), len(set(labels)), len(queries), *recalls)


if __name__ == "__main__":
    main(*map(int, sys.argv[2:]))
