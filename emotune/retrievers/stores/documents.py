"""Access to the documents of a LangChain `VectorStore`, and their conversion to and from entries.

A document is an entry or a record, which is a named string such as the header. Each has a key, from which
its id is derived. `Document.id` is optional, so a stored document's key is read from its content.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from emotune.core.errors import EmotuneError, InputError
from emotune.core.extras import translate_import_errors
from emotune.retrievers.stores.backend import StoreError, summarize_error
from emotune.retrievers.stores.entries import Entry, compute_key, format_uuid
from emotune.retrievers.stores.header import PROBE_TEXT
from emotune.spaces.space import Space

with translate_import_errors("langchain"):
    from langchain_core.documents import Document
    from langchain_core.vectorstores import VectorStore

type FilterBuilder = Callable[[str, str], dict[str, Any]]
HEADER_RECORD = "header"
RECORD_PREFIX = "emotune's own record: "
ENTRY_FIELDS = frozenset({"key", "details"})
_UPSERTING_CLASSES = {"Chroma", "InMemoryVectorStore", "PGVector", "PGVectorStore", "QdrantVectorStore"}


class DocumentClient:
    """Uses only the `VectorStore` interface. A subclass adapts it to one implementation."""

    def __init__(self, vectors: VectorStore, where: FilterBuilder | None = None) -> None:
        self.vectors, self.class_name, self._where = vectors, type(vectors).__name__, where

    def use_space(self, space: Space) -> None:
        """Switch the embeddings to `space`, unless they are the user's."""

    def get_space(self) -> object:
        """Return the space of the user's embeddings, or None."""
        return getattr(self.vectors.embeddings, "space", None)

    def format_id(self, key: int) -> str:
        return format_uuid(key)

    def read_header(self) -> str | None:
        """Every operation on a store starts with this call, so a subclass refreshes its state here."""
        return self.read_record(HEADER_RECORD)

    def write_header(self, header: str) -> None:
        self.upsert_documents([create_record(HEADER_RECORD, header)])

    def read_record(self, name: str | int) -> str | None:
        documents = self.get_documents([compute_record_key(name)])
        return documents[0].metadata["note"] if documents else None

    def get_documents(self, keys: Sequence[int]) -> list[Document]:
        with self.open_vectors() as vectors:
            return vectors.get_by_ids(list(map(self.format_id, keys))) if keys else []

    def search_documents(
        self, vector: list[float], limit: int, conditions: Mapping[str, str]
    ) -> list[Document]:
        """Return at most `limit` documents, nearest first. They need not satisfy `conditions`."""
        options = self._where(*next(iter(conditions.items()))) if self._where and conditions else {}
        with self.open_vectors() as vectors:
            return vectors.similarity_search_by_vector(vector, k=limit, **options)

    def sample_documents(self, limit: int) -> list[Document]:
        """Return any `limit` documents, whichever embeddings they were written with."""
        with self.open_vectors() as vectors:
            return vectors.similarity_search(PROBE_TEXT, k=limit)

    def upsert_documents(self, documents: list[Document]) -> None:
        keys = [key for key in map(get_document_key, documents) if key is not None]
        if self.class_name not in _UPSERTING_CLASSES:  # others may reject or duplicate an existing id
            self.delete_existing_documents(keys)
        secrets = [
            text for document in documents for text in (document.page_content, *document.metadata.values())
        ]
        ids = list(map(self.format_id, keys))
        for document, document_id in zip(documents, ids, strict=True):
            document.id = document_id
        with self.open_vectors(secrets) as vectors:
            vectors.add_documents(documents, ids=ids)

    def delete_documents(self, keys: Sequence[int]) -> None:
        ids = list(map(self.format_id, keys))
        with self.open_vectors() as vectors:
            if ids and vectors.delete(ids) is False:  # some stores delete everything if `ids` is empty
                raise StoreError(f"{self.class_name} did not delete the examples. Check it, and try again.")

    def delete_existing_documents(self, keys: Sequence[int]) -> None:
        stored_keys = set(map(get_document_key, self.get_documents(keys)))
        self.delete_documents([key for key in keys if key in stored_keys])

    def finish_drop(self) -> None:
        """Remove what remains after the listed entries and the records have been deleted."""

    @contextmanager
    def open_vectors(self, secrets: Sequence[str] = ()) -> Iterator[Any]:
        """Yield the vector store, and convert its errors to `StoreError` with `secrets` redacted."""
        with translate_errors(self.class_name, secrets):
            yield self.vectors


def create_entry_document(entry: Entry, page: int) -> Document:
    fields = entry.fields() | {"key": str(entry.key), "page": str(page)}
    return Document(fields.pop("text"), metadata=fields)


def parse_entries(documents: list[Document]) -> Iterator[Entry]:
    """Skip records and other applications' documents."""
    for document in documents:
        if document.metadata.keys() >= ENTRY_FIELDS:
            yield Entry.of(
                int(document.metadata["key"]), {**document.metadata, "text": document.page_content}
            )


def create_record(name: str | int, content: str) -> Document:
    return Document(f"{RECORD_PREFIX}{name}", metadata={"note": content})


def compute_record_key(name: str | int) -> int:
    return compute_key(f" {name}")  # cannot collide, since no example starts with a space


def get_document_key(document: Document) -> int | None:
    """Return the key of an entry or a record, or None for another application's document."""
    if document.metadata.keys() >= ENTRY_FIELDS:
        return int(document.metadata["key"])
    if document.page_content.startswith(RECORD_PREFIX):
        return compute_record_key(document.page_content.removeprefix(RECORD_PREFIX))
    return None


@contextmanager
def translate_errors(class_name: str, secrets: Sequence[str] = ()) -> Iterator[None]:
    try:
        yield
    except EmotuneError:
        raise
    except NotImplementedError:
        raise InputError(
            f"{class_name} lacks get_by_ids, delete or similarity_search_by_vector. "
            "Use a vector store that implements all three."
        ) from None
    except Exception as error:  # vector stores have no common exception class
        raise StoreError(
            f"{class_name} failed: {summarize_error(error, secrets)}. Check it, and try again."
        ) from None
