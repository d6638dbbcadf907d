"""LangChain interfaces for emotune's programs, and adapters for LangChain's chat models and loaders."""

from emotune.core.extras import translate_import_errors

with translate_import_errors("langchain"):
    from emotune.integrations.langchain.chat_model import LangChainLM
    from emotune.integrations.langchain.loaders import load_rows
    from emotune.integrations.langchain.prediction import RowFailed
    from emotune.integrations.langchain.retrieval import EmotuneRetriever
    from emotune.integrations.langchain.runnable import EmotuneRunnable
    from emotune.integrations.langchain.selector import EmotuneExampleSelector
    from emotune.integrations.langchain.tool import EmotuneTool
    from emotune.retrievers.stores.embeddings import EmotuneEmbeddings

__all__ = [
    "EmotuneEmbeddings",
    "EmotuneExampleSelector",
    "EmotuneRetriever",
    "EmotuneRunnable",
    "EmotuneTool",
    "LangChainLM",
    "RowFailed",
    "load_rows",
]
