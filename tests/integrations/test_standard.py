"""LangChain's standard test suites."""

from typing import ClassVar

from langchain_tests import integration_tests, unit_tests

import emotune
from emotune.integrations.langchain import EmotuneEmbeddings, EmotuneRetriever, EmotuneTool
from tests.fakes import create_scripted_lm
from tests.integrations.chat_models import DRAFT, PAIRS


class EmbeddingsMixin:
    embeddings_class = EmotuneEmbeddings


class LabelToolMixin:
    tool_constructor = EmotuneTool
    tool_invoke_params_example: ClassVar = {
        "text": "Again?",
        "context": [{"speaker": "agent", "text": "Oops."}],
    }

    @property
    def tool_constructor_params(self):
        return {"program": emotune.EICL()}


class ReplyToolMixin:
    tool_constructor = EmotuneTool
    tool_invoke_params_example: ClassVar = {"message": "My kettle arrived cracked."}

    @property
    def tool_constructor_params(self):
        return {"program": emotune.SupportReply(PAIRS, lm=create_scripted_lm(DRAFT))}


class TestEmbeddingsUnit(EmbeddingsMixin, unit_tests.EmbeddingsUnitTests): ...


class TestEmbeddings(EmbeddingsMixin, integration_tests.EmbeddingsIntegrationTests): ...


class TestLabelToolUnit(LabelToolMixin, unit_tests.ToolsUnitTests): ...


class TestLabelTool(LabelToolMixin, integration_tests.ToolsIntegrationTests): ...


class TestReplyToolUnit(ReplyToolMixin, unit_tests.ToolsUnitTests): ...


class TestReplyTool(ReplyToolMixin, integration_tests.ToolsIntegrationTests): ...


class RetrieverMixin:
    retriever_constructor = EmotuneRetriever
    retriever_query_example = "My parcel is a week late!"


class TestEmotionRetriever(RetrieverMixin, integration_tests.RetrieversIntegrationTests):
    @property
    def retriever_constructor_params(self):
        rows = [{"text": pair[key], "label": key} for pair in PAIRS for key in ("text", "reply")]
        return {"retriever": emotune.EmotionRetriever(rows)}


class TestStyleRetriever(RetrieverMixin, integration_tests.RetrieversIntegrationTests):
    @property
    def retriever_constructor_params(self):
        return {"retriever": emotune.StyleRetriever(PAIRS)}
