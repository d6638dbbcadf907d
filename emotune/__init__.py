"""Read the emotion in text, in your own labels. Exports load on first use, so importing is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from emotune import signatures as signatures
    from emotune.core.errors import EmotuneError as EmotuneError
    from emotune.core.labels import Label as Label
    from emotune.lm.connect import connect as connect
    from emotune.lm.meter import metering as metering
    from emotune.optimizers.tuners import AERTuner as AERTuner
    from emotune.optimizers.tuners import EICLTuner as EICLTuner
    from emotune.optimizers.tuners import ReplyTuner as ReplyTuner
    from emotune.programs.aer import AER as AER
    from emotune.programs.eicl import EICL as EICL
    from emotune.programs.replies.support_reply import SupportReply as SupportReply
    from emotune.programs.serialization.loading import load as load
    from emotune.programs.serialization.saving import save as save
    from emotune.retrievers.nearest import EmotionRetriever as EmotionRetriever
    from emotune.retrievers.nearest import SemanticRetriever as SemanticRetriever
    from emotune.retrievers.stores.langchain import LangChainStore as LangChainStore
    from emotune.retrievers.stores.memory import MemoryStore as MemoryStore
    from emotune.retrievers.stores.weaviate import WeaviateStore as WeaviateStore
    from emotune.retrievers.style import StyleRetriever as StyleRetriever
    from emotune.training.finetune import train as train

    __version__: str

_EXPORTS = {
    "AER": "emotune.programs.aer",
    "AERTuner": "emotune.optimizers.tuners",
    "EICL": "emotune.programs.eicl",
    "EICLTuner": "emotune.optimizers.tuners",
    "EmotionRetriever": "emotune.retrievers.nearest",
    "EmotuneError": "emotune.core.errors",
    "Label": "emotune.core.labels",
    "LangChainStore": "emotune.retrievers.stores.langchain",
    "MemoryStore": "emotune.retrievers.stores.memory",
    "ReplyTuner": "emotune.optimizers.tuners",
    "SemanticRetriever": "emotune.retrievers.nearest",
    "StyleRetriever": "emotune.retrievers.style",
    "SupportReply": "emotune.programs.replies.support_reply",
    "WeaviateStore": "emotune.retrievers.stores.weaviate",
    "connect": "emotune.lm.connect",
    "load": "emotune.programs.serialization.loading",
    "metering": "emotune.lm.meter",
    "save": "emotune.programs.serialization.saving",
    "train": "emotune.training.finetune",
}
_NEEDS_EXTRA = ("LangChainStore", "WeaviateStore", "train")
__all__ = [name for name in _EXPORTS if name not in _NEEDS_EXTRA]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("emotune")
    if name == "signatures":
        return import_module("emotune.signatures")
    if name not in _EXPORTS:
        raise AttributeError(f"module 'emotune' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "signatures", "train"]
