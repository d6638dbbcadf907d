"""Adapts emotune's retrievers to LangChain's `BaseRetriever`."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor

from emotune.core.errors import InputError
from emotune.retrievers.nearest import Retriever
from emotune.retrievers.style import StyleRetriever


class EmotuneRetriever(BaseRetriever):
    """A `BaseRetriever` that returns each example as a Document, with its labels as metadata.

    Args:
        retriever: An `EmotionRetriever`, `SemanticRetriever` or `StyleRetriever`.
        k: The number of examples to return. The default is `retriever.k`.
        name: The run name in traces.
        tags: Tags that LangChain passes to callbacks.
        metadata: Metadata that LangChain passes to callbacks.
    """

    retriever: Any
    k: int | None = None

    def __init__(
        self,
        retriever: Retriever | StyleRetriever,
        k: int | None = None,
        *,
        name: str | None = None,
        tags: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        if not isinstance(retriever, Retriever | StyleRetriever):
            raise InputError(
                "Expected one of emotune's retrievers, such as emotune.EmotionRetriever(examples), "
                f"but got {type(retriever).__name__}."
            )
        fields: dict[str, Any] = {"retriever": retriever, "k": validate_k(k)}
        super().__init__(name=name, tags=tags, metadata=metadata, **fields)

    def _get_relevant_documents(
        self, query: str, *, run_manager: Any, k: int | None = None
    ) -> list[Document]:
        examples = [
            dict(example.items()) for example in self.retriever(query, self.k if k is None else validate_k(k))
        ]
        return [Document(fields.pop("text"), metadata=fields) for fields in examples]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: Any, k: int | None = None
    ) -> list[Document]:
        return await run_in_executor(None, self._get_relevant_documents, query, run_manager=run_manager, k=k)


def validate_k(k: int | None) -> int | None:
    if k is not None and not (isinstance(k, int) and k >= 0):
        raise InputError(f"k must be an integer >= 0, got {k!r}.")
    return k
