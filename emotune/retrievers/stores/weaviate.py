"""A store in a Weaviate collection, with self-provided vectors. It is tested only against a fake server."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from emotune.core.errors import InputError
from emotune.retrievers.stores.backend import StoreError, summarize_error
from emotune.retrievers.stores.entries import Entry, compute_key, format_uuid
from emotune.retrievers.stores.store import Store
from emotune.retrievers.stores.weaviate_connection import WeaviateConnection, classes
from emotune.retrievers.vector_index import build_filter
from emotune.spaces.space import Space, normalize_vectors

_COLLECTION_DESCRIPTION = "Examples kept by emotune"  # identifies the collections that emotune created
_HEADER_KEY = compute_key(" header")  # cannot collide, since no example starts with a space
_VECTOR_NAME = "default"
_PROPERTIES, _FILTERABLE_PROPERTIES = ["text", "label", "style", "details"], ("label", "style")
_MAX_RESULTS = 10_000  # the server's default QUERY_MAXIMUM_RESULTS


class WeaviateStore(Store):
    """A store on a Weaviate server or a Weaviate Cloud cluster. It connects on first use.

    Args:
        url: The server's REST address, without a path or credentials.
        collection: The name of the collection, which is created on the first write.
        grpc_host: The server's gRPC host name. The default is the host in `url`.
        grpc_port: The server's gRPC port. The default is 50051.
        grpc_secure: Whether gRPC uses TLS. The default is True if `url` starts with https.
        key_variable: The environment variable that holds the API key. The default is `WEAVIATE_API_KEY`.
    """

    def __init__(
        self,
        url: str = "http://localhost:8080",
        collection: str = "Emotune",
        *,
        grpc_host: str | None = None,
        grpc_port: int | None = None,
        grpc_secure: bool | None = None,
        key_variable: str | None = None,
    ) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,200}", collection):
            raise InputError(
                "collection must start with a letter and contain only letters, digits and _, "
                f"but got {collection!r}."
            )
        self._connection = WeaviateConnection(url, grpc_host, grpc_port, grpc_secure, key_variable)
        self.host, self.grpc_host = self._connection.host, self._connection.grpc_host
        self._name, self._exists = collection, False

    def __repr__(self) -> str:
        address = f"host={self.host!r}, port={self._connection.port}"
        return f"{type(self).__name__}({address}, collection={self._name!r})"

    def nearest(
        self, vectors: np.ndarray, k: int, label: str | None = None, style: str | None = None
    ) -> list[list[int]]:
        filter_class, conditions = classes.query.Filter, build_filter(label, style)
        filters = [filter_class.by_property(field).equal(value) for field, value in conditions.items()]
        options = {
            "limit": min(k, _MAX_RESULTS),
            "filters": filter_class.all_of(filters) if filters else None,
        }
        with self._open_collection() as collection:
            if collection is None or not k:
                return [[] for _ in vectors]
            responses = (
                collection.query.near_vector(
                    vector, target_vector=_VECTOR_NAME, return_properties=[], **options
                )
                for vector in normalize_vectors(vectors).tolist()
            )
            return [[result.uuid.int for result in response.objects] for response in responses]

    def get(self, keys: Sequence[int]) -> list[Entry]:
        return [Entry.of(result.uuid.int, result.properties) for result in self._fetch_objects(keys)]

    def scan(self) -> Iterator[Entry]:
        with self._open_collection() as collection:
            if collection is not None:
                for result in collection.iterator(return_properties=_PROPERTIES, cache_size=self.batch_size):
                    if result.uuid.int != _HEADER_KEY:
                        yield Entry.of(result.uuid.int, result.properties)

    def put(self, entries: Sequence[Entry], space: Space) -> dict[int, str]:
        vectors = normalize_vectors(space.encode([entry.text for entry in entries])).tolist()
        objects = [
            classes.data.DataObject(entry.fields(), format_uuid(entry.key), {_VECTOR_NAME: vector})
            for entry, vector in zip(entries, vectors, strict=True)
        ]
        secrets = [data_object.properties[name] for data_object in objects for name in ("text", "details")]
        with self._open_collection(secrets, create=True) as collection:
            errors = collection.data.insert_many(objects).errors
        return {
            entries[index].key: summarize_error(error.message, secrets) for index, error in errors.items()
        }

    def remove(self, keys: Sequence[int]) -> None:
        with self._open_collection() as collection:
            failure_count = (
                collection is not None and collection.data.delete_many(_build_id_filter(keys)).failed
            )
        if failure_count:
            raise StoreError(
                f"Weaviate failed to delete {failure_count:,} examples. See its log, and try again."
            )

    def read_header(self) -> str | None:
        self._exists = False  # another process may have dropped the collection
        return next((result.properties["details"] for result in self._fetch_objects([_HEADER_KEY])), None)

    def write_header(self, header: str) -> None:
        """The header has no vector, so no search returns it.

        At its object limit, a server rejects every insert but accepts an update. Deleting depends on that.
        """
        header_id, properties = format_uuid(_HEADER_KEY), {"details": header}
        with self._open_collection(create=True) as collection:
            if self._fetch_objects([_HEADER_KEY]):
                collection.data.update(header_id, properties)
            else:
                collection.data.insert_many([classes.data.DataObject(properties, header_id)])

    def drop(self) -> None:
        self._exists = False
        with self._open_collection() as collection, self._connection.open_client() as client:
            if collection is not None:
                client.collections.delete(self._name)
                self._exists = False

    def close(self) -> None:
        self._connection.close()

    def _fetch_objects(self, keys: Sequence[int]) -> list[Any]:
        with self._open_collection() as collection:
            if collection is None or not keys:
                return []
            options = {
                "filters": _build_id_filter(keys),
                "limit": len(keys),
                "return_properties": _PROPERTIES,
            }
            return list(collection.query.fetch_objects(**options).objects)

    @contextmanager
    def _open_collection(self, secrets: Sequence[str] = (), create: bool = False) -> Iterator[Any]:
        """Yield the collection, or None if it does not exist. Reject another application's collection."""
        with self._connection.open_client(secrets) as client:
            collection, exists = client.collections.use(self._name), self._exists
            if not exists and client.collections.exists(self._name):
                if collection.config.get(simple=True).description != _COLLECTION_DESCRIPTION:
                    raise InputError(
                        f"The collection {self._name} is not emotune's. Set collection to another name."
                    )
                exists = True
            if create and not exists:
                client.collections.create(self._name, description=_COLLECTION_DESCRIPTION, **_build_schema())
            self._exists = exists = exists or create
            yield collection if exists else None


def _build_id_filter(keys: Sequence[int]) -> Any:
    return classes.query.Filter.by_id().contains_any(list(map(format_uuid, keys)))


def _build_schema() -> dict[str, Any]:
    """Labels are matched as whole fields and without stop words, so that a label such as "not sure" works."""
    config = classes.config
    properties = [
        config.Property(
            name=name,
            data_type=config.DataType.TEXT,
            tokenization=config.Tokenization.FIELD,
            index_filterable=name in _FILTERABLE_PROPERTIES,
            index_searchable=False,
        )
        for name in _PROPERTIES
    ]
    return {
        "properties": properties,
        "vector_config": config.Configure.Vectors.self_provided(name=_VECTOR_NAME),  # the default index type
        "inverted_index_config": config.Configure.inverted_index(
            stopwords_preset=config.StopwordsPreset.NONE
        ),
    }
