"""The document clients for Chroma."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from emotune.core.extras import translate_import_errors
from emotune.retrievers.stores.documents import (
    HEADER_RECORD,
    DocumentClient,
    FilterBuilder,
    compute_record_key,
    translate_errors,
)
from emotune.retrievers.stores.embeddings import EmotuneEmbeddings
from emotune.spaces.space import Space

with translate_import_errors("chroma"):
    import chromadb
    from chromadb.errors import NotFoundError
    from langchain_core.documents import Document
    from langchain_core.vectorstores import VectorStore


class ChromaClient(DocumentClient):
    def __init__(self, vectors: VectorStore, where: FilterBuilder | None = None) -> None:
        super().__init__(vectors, where or (lambda field, value: {"filter": {field: value}}))

    def sample_documents(self, limit: int) -> list[Document]:
        with self.open_vectors() as vectors:
            result = vectors.get(limit=limit)
        pairs = zip(result["documents"], result["metadatas"], strict=True)
        return [Document(text or "", metadata=metadata or {}) for text, metadata in pairs]

    def finish_drop(self) -> None:
        """The vector width is fixed until a reset, which would also delete other applications' documents."""
        if not self.sample_documents(1):
            with self.open_vectors() as vectors:
                vectors.reset_collection()


class _Database:
    """This process's only client for a directory. Chroma unloads its indexes when the last client closes."""

    def __init__(self, directory: Path) -> None:
        self._directory, self.lock = directory, threading.RLock()
        self._open_client()

    def reopen(self) -> None:
        self.client.close()
        self._open_client()

    def _open_client(self) -> None:
        settings = chromadb.Settings(_env_file=None, anonymized_telemetry=False)  # type: ignore[call-arg]
        self.client: Any = chromadb.PersistentClient(str(self._directory), settings)
        self.headers: dict[str, str | None] = {}  # by collection, as this client last read or wrote them


_get_database = cache(_Database)


class LocalChromaClient(ChromaClient):
    """Chroma reads documents from disk, but searches an index that it loaded once.

    A header that this process did not write shows that the index is stale, so the database is reopened.
    """

    def __init__(self, directory: Path, collection: str) -> None:
        self._collection, self._embeddings = collection, EmotuneEmbeddings(raw=True)
        with translate_errors("Chroma"):
            self._database = _get_database(directory)
            with self._database.lock:
                super().__init__(self._create_vectors())

    def use_space(self, space: Space) -> None:
        self._embeddings.space = space

    def get_space(self) -> object:
        return None

    def read_header(self) -> str | None:
        with self.open_vectors() as vectors:
            try:
                documents = vectors.get_by_ids([self.format_id(compute_record_key(HEADER_RECORD))])
                header = documents[0].metadata["note"] if documents else None
                if self._database.headers.setdefault(self._collection, header) == header:
                    return header
            except NotFoundError:  # another store has reset the collection
                pass
            self._database.reopen()
            header = self._database.headers[self._collection] = super().read_header()
            return header

    def write_header(self, header: str) -> None:
        with self._database.lock:
            super().write_header(header)
            self._database.headers[self._collection] = header

    @contextmanager
    def open_vectors(self, secrets: Sequence[str] = ()) -> Iterator[Any]:
        """Hold the lock, so that no other thread closes the client during a call."""
        with self._database.lock, translate_errors(self.class_name, secrets):
            if self._client is not self._database.client:
                self.vectors = self._create_vectors()
            yield self.vectors

    def _create_vectors(self) -> VectorStore:
        with translate_import_errors("chroma"):
            from langchain_chroma import Chroma

        self._client = self._database.client
        return Chroma(self._collection, self._embeddings, client=self._client)
