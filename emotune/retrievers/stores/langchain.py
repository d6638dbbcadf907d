"""An adapter from any LangChain `VectorStore` to a `Store`.

Only ids and search by vector behave consistently across implementations. The adapter therefore ignores
scores, reapplies every filter, and enumerates entries through pages of ids, stored as records.
"""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Self
from uuid import UUID

import numpy as np

from emotune.core.errors import InputError
from emotune.core.extras import translate_import_errors
from emotune.retrievers.stores.documents import (
    HEADER_RECORD,
    DocumentClient,
    FilterBuilder,
    compute_record_key,
    create_entry_document,
    create_record,
    get_document_key,
    parse_entries,
)
from emotune.retrievers.stores.entries import Entry, format_uuid
from emotune.retrievers.stores.exact_search import ExactSearch
from emotune.retrievers.stores.header import PROBE_TEXT, encode_probe, get_portable_name, is_same_vector
from emotune.retrievers.stores.store import Store
from emotune.retrievers.vector_index import build_filter
from emotune.spaces.loading import SpaceName
from emotune.spaces.space import Space, normalize_vectors

with translate_import_errors("langchain"):
    from langchain_core.vectorstores import VectorStore

_PAGE_COUNT_RECORD = "pages"


class LangChainStore(Store):
    """A store backed by a LangChain vector store.

    Args:
        vectors: A vector store that was built with `EmotuneEmbeddings`, on a dedicated collection.
        where: Maps a metadata field and value to the search's keyword arguments for that filter. Without it,
            a filtered search in any store but Chroma and PGVector requests more results until enough match.
    """

    def __init__(self, vectors: VectorStore, where: FilterBuilder | None = None) -> None:
        if not isinstance(vectors, VectorStore):
            raise InputError(f"vectors must be a LangChain VectorStore, but got {type(vectors).__name__}.")
        self._client = _select_client_class(vectors)(vectors, where)
        self._exact_search: ExactSearch | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._client.class_name})"

    @property
    def vectors(self) -> VectorStore:
        with self._client.open_vectors() as vectors:
            return vectors

    @classmethod
    def chroma(cls, folder: str | os.PathLike[str], collection: str = "emotune") -> Self:
        """Open a Chroma store without telemetry, and ignore `.env` files, which could name code to run.

        Args:
            folder: The database's directory, which is created if needed.
            collection: The name of the collection.
        """
        from emotune.retrievers.stores.chroma import LocalChromaClient  # requires an extra

        (directory := Path(folder).expanduser().resolve()).mkdir(mode=0o700, parents=True, exist_ok=True)
        client = LocalChromaClient(directory, collection)
        store = cls(client.vectors)
        store._client = client
        return store

    def use_space(self, space: Space) -> None:
        self._client.use_space(space)
        with self._client.open_vectors() as vectors:
            probe = [] if vectors.embeddings is None else vectors.embeddings.embed_documents([PROBE_TEXT])[0]
        if not is_same_vector(probe, encode_probe(space)):
            raise InputError(
                f"The embeddings of {self._client.class_name} differ from the space's. "
                f"Build it with EmotuneEmbeddings({get_portable_name(space)!r})."
            )

    def get_default_space(self, allow_semantic: bool = False) -> SpaceName:
        if isinstance(space := self._client.get_space(), Space):
            self.bind_space(space)
        return super().get_default_space(allow_semantic)

    def nearest(
        self, vectors: np.ndarray, k: int, label: str | None = None, style: str | None = None
    ) -> list[list[int]]:
        """An approximate index may cap its results, so a short result is compared with the store's counts."""
        conditions = build_filter(label, style)

        def search_vector(vector: list[float], limit: int) -> list[int]:
            documents = self._client.search_documents(vector, limit, conditions)
            keys = [entry.key for entry in parse_entries(documents) if entry.matches(label, style)]
            return keys[:k] if len(keys) >= k or len(documents) < limit else search_vector(vector, 4 * limit)

        results = [search_vector(vector, 2 * k + 4) for vector in normalize_vectors(vectors).tolist()]
        if all(len(keys) == k for keys in results):
            return results
        statistics, group = self.get_statistics(), next(iter(conditions.values()), None)
        counts = [statistics.counts.get(value, 0) for value in conditions.values()]
        for index, keys in enumerate(results):
            if len(keys) < min(k, statistics.total_count, *counts):
                results[index] = self._get_exact_search(statistics.digest).find_nearest(
                    vectors[index], k, group
                )
        return results

    def get(self, keys: Sequence[int]) -> list[Entry]:
        return list(parse_entries(self._client.get_documents(keys)))

    def scan(self) -> Iterator[Entry]:
        for page in range(self._count_pages()):
            keys = [UUID(uuid).int for uuid in json.loads(self._client.read_record(page) or "[]")]
            documents = self._client.get_documents(keys)
            # An updated entry is on several pages, and its metadata names the latest.
            yield from parse_entries(
                [document for document in documents if document.metadata["page"] == str(page)]
            )

    def put(self, entries: Sequence[Entry], space: Space) -> dict[int, str]:
        page, keys = self._count_pages(), [entry.key for entry in entries]
        # The page is written first, so that every stored entry is on a page.
        page_record = create_record(page, json.dumps(list(map(format_uuid, keys))))
        self._client.upsert_documents([page_record, create_record(_PAGE_COUNT_RECORD, str(page + 1))])
        self._client.upsert_documents([create_entry_document(entry, page) for entry in entries])
        stored = {entry.key: entry for entry in self.get(keys)}
        return {
            entry.key: "it was missing after the write" for entry in entries if stored.get(entry.key) != entry
        }

    def remove(self, keys: Sequence[int]) -> None:
        self._client.delete_documents(keys)

    def read_header(self) -> str | None:
        return self._client.read_header()

    def write_header(self, header: str) -> None:
        self._client.write_header(header)

    def has_foreign_documents(self) -> bool:
        documents = self._client.sample_documents(len(self._list_record_keys()) + 1)
        return None in map(get_document_key, documents)

    def drop(self) -> None:
        self._client.read_header()
        for entries in batched(self.scan(), self.batch_size, strict=False):
            self.remove([entry.key for entry in entries])
        for keys in batched(self._list_record_keys(), self.batch_size, strict=False):
            self._client.delete_existing_documents(keys)
        self._client.finish_drop()

    def _count_pages(self) -> int:
        return int(self._client.read_record(_PAGE_COUNT_RECORD) or 0)

    def _list_record_keys(self) -> list[int]:
        names: list[str | int] = [*range(self._count_pages()), _PAGE_COUNT_RECORD, HEADER_RECORD]
        return list(map(compute_record_key, names))

    def _get_exact_search(self, digest: str) -> ExactSearch:
        if self._exact_search is None or self._exact_search.digest != digest:
            self._exact_search = ExactSearch(self, digest)
        return self._exact_search


def _select_client_class(vectors: VectorStore) -> type[DocumentClient]:
    """Compare names, since each implementation's library is optional."""
    class_names = {(cls.__module__.partition(".")[0], cls.__name__) for cls in type(vectors).__mro__}
    if ("langchain_postgres", "PGVector") in class_names:
        from emotune.retrievers.stores.pgvector import PGVectorClient

        return PGVectorClient
    if any(name == "Chroma" for _, name in class_names):
        from emotune.retrievers.stores.chroma import ChromaClient

        return ChromaClient
    return DocumentClient
