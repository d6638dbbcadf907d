"""Conversion of a `store` argument to a `Store`."""

from typing import TYPE_CHECKING

from emotune.core.errors import InputError
from emotune.retrievers.stores.store import Store

if TYPE_CHECKING:
    from langchain_core.vectorstores import VectorStore

type StoreLike = Store | VectorStore


def resolve_store(store: StoreLike) -> Store:
    if isinstance(store, Store):
        return store
    if not hasattr(store, "similarity_search_by_vector"):
        raise InputError(
            "store takes a MemoryStore, a WeaviateStore or a LangChain VectorStore, "
            f"but got {type(store).__name__}."
        )
    from emotune.retrievers.stores.langchain import LangChainStore  # requires an extra

    return LangChainStore(store)
