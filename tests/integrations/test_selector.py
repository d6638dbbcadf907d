import asyncio
import re

import numpy as np
import pytest
from langchain_core.prompts import (
    ChatPromptTemplate,
    FewShotChatMessagePromptTemplate,
    FewShotPromptTemplate,
    PromptTemplate,
)
from langchain_core.vectorstores import InMemoryVectorStore

import emotune
from emotune.core.errors import InputError
from emotune.integrations.langchain import EmotuneEmbeddings, EmotuneExampleSelector, EmotuneRetriever
from tests.integrations.chat_models import PAIRS

QUERY = "I am so afraid of the dark."
TEXT_WITH_BRACES = 'Furious: it prints {"a": {text}} and a stray }'


def select_texts(selector, query=QUERY):
    return [example["text"] for example in selector.select_examples({"text": query})]


def test_selector_matches_retriever_and_formats_soft_labels(examples):
    selected = EmotuneExampleSelector(examples, k=3, alpha=0.5).select_examples({"input": QUERY})
    retrieved = emotune.EmotionRetriever(examples, k=3, alpha=0.5)(QUERY)
    assert [item["text"] for item in selected] == [item.text for item in retrieved]
    for item, example in zip(selected, retrieved, strict=True):
        assert item["label"] == "scared" and re.fullmatch(r"scared \d+%(, \w+ \d+%)*", item["soft_label"])
        assert item["soft_label"].startswith(f"scared {example.soft_label['scared']:.0%}")


def test_braces_are_preserved_in_string_and_chat_prompts(examples):
    rows = [*examples, {"text": TEXT_WITH_BRACES, "label": "cross {x}", "more": {"a": 1}}]
    rows = [{"more": "", **row} for row in rows]
    prompt = FewShotPromptTemplate(
        example_selector=EmotuneExampleSelector(rows, k=13),
        example_prompt=PromptTemplate.from_template("{text} {more} -> {label}"),
        suffix="{text} ->",
    )
    for formatted in prompt.format(text="{why}"), asyncio.run(prompt.aformat(text="{why}")):
        assert f"{TEXT_WITH_BRACES} {{'a': 1}} -> cross {{x}}" in formatted and formatted.endswith("{why} ->")
    chat = FewShotChatMessagePromptTemplate(
        example_selector=EmotuneExampleSelector(rows, k=13, escape_braces=False),
        example_prompt=ChatPromptTemplate([("human", "{text}"), ("ai", "{soft_label}")]),
        input_variables=["text"],
    )
    assert TEXT_WITH_BRACES in [message.content for message in chat.format_messages(text="{why}")]


def test_duplicate_texts_merge_with_majority_label(examples):
    rows = [{"input": row["text"], "output": row["label"]} for row in examples]
    rows += [{"input": "I fear the dark.", "output": label} for label in ("glad", "scared", "scared")]
    selector = EmotuneExampleSelector(rows, k=20)
    selected = {item["input"]: item["output"] for item in selector.select_examples({"input": QUERY})}
    assert len(selected) == len(select_texts(selector)) == 13 and selected["I fear the dark."] == "scared"
    assert "I fear the dark." not in select_texts(selector, "I fear the dark.")


def test_add_example_encodes_only_new_text_and_preserves_ranking(examples, monkeypatch):
    selector = EmotuneExampleSelector(examples[::2], k=4)
    select_texts(selector)
    space, encoded = selector.retriever.bank.space, []
    with monkeypatch.context() as patch:
        encode = space.encode
        patch.setattr(space, "encode", lambda batch: encoded.extend(batch) or encode(batch))
        for example in examples[1::2]:
            selector.add_example(example)
        select_texts(selector)
    assert encoded == [*(example["text"] for example in examples[1::2]), QUERY]
    full_selector = EmotuneExampleSelector(examples, k=4)
    for query in QUERY, "Wonderful!", examples[1]["text"]:
        assert select_texts(selector, query) == select_texts(full_selector, query)


def test_store_backed_selector_matches_default_selector(examples):
    stored = EmotuneExampleSelector(examples[1:], store=InMemoryVectorStore(EmotuneEmbeddings()))
    stored.add_example(examples[0])
    assert select_texts(stored, "I am furious.") == select_texts(
        EmotuneExampleSelector(examples), "I am furious."
    )


def test_add_example_relabels_duplicates_and_validates_labels(examples):
    selector = EmotuneExampleSelector(examples, k=20)
    nearest = select_texts(selector)[0]
    selector.add_example({"text": nearest, "label": "Cross"})
    selected = selector.select_examples({"text": QUERY})
    assert len(selected) == 12 and (selected[0]["text"], selected[0]["label"]) == (nearest, "cross")
    asyncio.run(selector.aadd_example({"text": "Yawn.", "label": "bored"}))
    assert "bored 100%" in [item["soft_label"] for item in selector.select_examples({"text": QUERY})]
    with pytest.raises(InputError, match="not in the label set"):
        EmotuneExampleSelector(labels="four").add_example({"text": "Yawn.", "label": "bored"})
    with pytest.raises(InputError, match="both a text and a label"):
        selector.add_example({"text": " ", "label": "glad"})


def test_ambiguous_variables_require_input_key(examples):
    variables = {"ticket": QUERY, "tone": "delighted"}
    with pytest.raises(InputError, match="input_key"):
        EmotuneExampleSelector(examples).select_examples(variables)
    [selected] = EmotuneExampleSelector(examples, k=1, input_key="ticket").select_examples(variables)
    assert selected["label"] == "scared"


def test_selector_accepts_retriever_without_retriever_arguments():
    [selected] = EmotuneExampleSelector(emotune.StyleRetriever(PAIRS, k=1)).select_examples(
        {"text": "It is late."}
    )
    assert selected["reply"] and "%" in selected["soft_label"]
    with pytest.raises(InputError, match="pass alpha to that retriever"):
        EmotuneExampleSelector(emotune.StyleRetriever(PAIRS), alpha=0.1)


def test_vector_store_with_embeddings_matches_retriever(examples):
    embeddings = EmotuneEmbeddings()
    store = InMemoryVectorStore.from_texts([row["text"] for row in examples], embeddings)
    retriever = EmotuneRetriever(emotune.EmotionRetriever(examples, k=3))
    retrieved = retriever.invoke(QUERY)
    assert [item.page_content for item in retrieved] == [
        item.page_content for item in store.similarity_search(QUERY, 3)
    ]
    assert retrieved[0].metadata["label"] == "scared" and sum(
        retrieved[0].metadata["soft_label"].values()
    ) == pytest.approx(1)
    assert asyncio.run(retriever.ainvoke(QUERY, k=1))[0].page_content == retrieved[0].page_content
    assert np.linalg.norm(embeddings.embed_query("half an emoji \ud83d")) == pytest.approx(1)
    assert embeddings.embed_documents([]) == []
    with pytest.raises(InputError, match="k must be an integer >= 0"):
        retriever.invoke(QUERY, k=-1)
