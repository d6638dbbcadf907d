"""The document client for `langchain_postgres.PGVector`, whose collections share one table."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from uuid import UUID, uuid5

from langchain_core.documents import Document
from langchain_core.vectorstores import VectorStore
from sqlalchemy import and_, delete, or_, select, text

from emotune.core.errors import InputError
from emotune.retrievers.stores.documents import (
    ENTRY_FIELDS,
    HEADER_RECORD,
    RECORD_PREFIX,
    DocumentClient,
    FilterBuilder,
    compute_record_key,
    get_document_key,
)
from emotune.retrievers.stores.entries import format_uuid

_MIN_EF_SEARCH, _MAX_EF_SEARCH = 400, 1000  # pgvector's default is 40, and its maximum is 1000
_RAISE_EF_SEARCH = text(  # for one transaction, and never below the user's setting
    "SELECT set_config('hnsw.ef_search', "
    "greatest(:ef_search, nullif(current_setting('hnsw.ef_search', true), '')::int)::text, true)"
)


class PGVectorClient(DocumentClient):
    """Ids are unique across collections, so each id is derived from the collection's UUID and the key.

    A collection that version 0.2.1 filled keeps using its keys as ids until it is cleared.
    """

    _namespace: UUID | None = None  # None for such a collection
    _collection_id: UUID | None = None

    def __init__(self, vectors: VectorStore, where: FilterBuilder | None = None) -> None:
        if getattr(vectors, "async_mode", False):
            raise InputError("Expected a synchronous PGVector, but got one with async_mode=True.")
        super().__init__(vectors, where)

    def format_id(self, key: int) -> str:
        if self._collection_id is None:
            self._resolve_collection()
        return str(uuid5(self._namespace, format_uuid(key))) if self._namespace else format_uuid(key)

    def read_header(self) -> str | None:
        self._resolve_collection()  # another process may have cleared or recreated it
        return super().read_header()

    def search_documents(
        self, vector: list[float], limit: int, conditions: Mapping[str, str]
    ) -> list[Document]:
        """An index yields `ef_search` rows before any filter. If too few remain, search exactly."""
        if self._where and conditions:
            return super().search_documents(vector, limit, conditions)
        with self._open_session() as (vectors, session):
            table, distance = vectors.EmbeddingStore, vectors.distance_strategy(vector)
            query = self._select_documents(table, limit)
            if conditions:
                query = query.where(table.cmetadata.contains(dict(conditions)))  # uses the metadata's index
            session.execute(_RAISE_EF_SEARCH, {"ef_search": min(max(limit, _MIN_EF_SEARCH), _MAX_EF_SEARCH)})
            rows = session.execute(query.order_by(distance)).all()
            if len(rows) < limit:
                rows = session.execute(query.order_by(distance + 0)).all()  # no vector index has this order
        return list(map(self._convert_row, rows))

    def sample_documents(self, limit: int) -> list[Document]:
        with self._open_session() as (vectors, session):
            rows = session.execute(self._select_documents(vectors.EmbeddingStore, limit)).all()
        return list(map(self._convert_row, rows))

    def finish_drop(self) -> None:
        """Delete the entries that no page lists, which version 0.2.1 left when two collections collided."""
        with self._open_session() as (vectors, session):
            table = vectors.EmbeddingStore
            is_entry = and_(*map(table.cmetadata.has_key, [*ENTRY_FIELDS, "page"]))
            is_own = or_(is_entry, table.document.startswith(RECORD_PREFIX))
            session.execute(delete(table).where(table.collection_id == self._collection_id, is_own))
            session.commit()
        self._resolve_collection()

    def _resolve_collection(self) -> None:
        with self._open_session() as (vectors, session):
            if (collection := vectors.get_collection(session)) is None:
                raise InputError(
                    f"The collection {vectors.collection_name} no longer exists. Build the PGVector again."
                )
            table, legacy_id = vectors.EmbeddingStore, format_uuid(compute_record_key(HEADER_RECORD))
            legacy_owner = session.scalar(select(table.collection_id).where(table.id == legacy_id))
            self._namespace = None if legacy_owner == collection.uuid else collection.uuid
            self._collection_id = collection.uuid

    def _select_documents(self, table: Any, limit: int) -> Any:
        if self._collection_id is None:
            self._resolve_collection()
        columns = select(table.id, table.document, table.cmetadata)
        return columns.where(table.collection_id == self._collection_id).limit(limit)

    def _convert_row(self, row: Any) -> Document:
        """An entry under an id that `format_id` does not give is unreachable, so its metadata is dropped."""
        document = Document(row.document or "", metadata=row.cmetadata or {})
        key = get_document_key(document)
        return document if key is None or row.id == self.format_id(key) else Document(document.page_content)

    @contextmanager
    def _open_session(self) -> Iterator[tuple[Any, Any]]:
        with self.open_vectors() as vectors, vectors.session_maker.session_factory() as session:
            yield vectors, session
