"""An adapter from a space to LangChain's `Embeddings`."""

from emotune.core.errors import InputError
from emotune.core.extras import translate_import_errors
from emotune.data.source import ReadOptions, read_rows
from emotune.spaces.loading import SpaceName, load_space
from emotune.spaces.space import normalize_vectors

with translate_import_errors("langchain"):
    from langchain_core.embeddings import Embeddings


class EmotuneEmbeddings(Embeddings):
    """The retrievers' vectors, with unit length, so that cosine, dot product and L2 give the same ranking.

    Args:
        space: The name or directory of a space.
        raw: Whether to keep HTML, quoted history and signatures in the texts.
    """

    def __init__(self, space: SpaceName = "mini", raw: bool = False) -> None:
        self.space, self.raw = load_space(space), raw

    def __repr__(self) -> str:
        return f"{type(self).__name__}(space={self.space.name!r}, raw={self.raw})"

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        if isinstance(texts, str):
            raise InputError(
                "embed_documents takes a list of texts, but got a string. Call embed_query instead."
            )
        rows = read_rows(texts, ReadOptions(raw=self.raw))
        return normalize_vectors(self.space.encode([row.text for row in rows])).tolist()

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]
