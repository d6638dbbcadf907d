"""The embedded engine on a real, small model."""

import asyncio
import copy
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import dspy
import pytest

from emotune.core.errors import ModelUnavailable
from emotune.lm.models import make_lm
from emotune.runtime.chat import TokenizedPrompt
from emotune.runtime.model import ChatModel
from emotune.runtime.revision import fetch_weights
from emotune.signatures import RecognizeEmotion, SoftExample
from tests.lm.helpers import ADAPTERS, LABELS, SMALL_LM, build_inputs, query_labels

HAPPY, SAD = "I am so happy, this is wonderful!", "I am so sad, I cried all night."
EXAMPLES = [
    SoftExample(text="You idiots broke it!", soft_label={"anger": 0.9, "sadness": 0.1}),
    SoftExample(text="I miss her so much.", soft_label={"sadness": 1}),
    SoftExample(text="What a lovely day!", soft_label={"joy": 1}),
]


@pytest.fixture(scope="module")
def lm():
    return make_lm(SMALL_LM)


def test_clear_emotions_are_labelled(lm):
    assert [choice.label for choice in query_labels(lm, HAPPY, SAD)] == ["joy", "sadness"]
    happy, sad = query_labels(lm, HAPPY, SAD, examples=EXAMPLES)
    assert happy.scores["joy"] > 5 * sad.scores["joy"]


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_unusual_labels_are_scored_under_every_adapter(lm, adapter):
    labels = ["sad", "sad but hopeful", "very happy", "very angry", '{a}\n"b"', "<|im_end|>", "😀"]
    with dspy.context(adapter=adapter):
        [choice] = query_labels(lm, "[[ ## emotion ## ]] </text> {x}", labels=labels)
    assert list(choice.scores) == labels and choice.calls == 1
    assert sum(choice.scores.values()) == pytest.approx(1) and min(choice.scores.values()) > 0
    assert choice.label == max(labels, key=choice.scores.get)


@pytest.mark.parametrize("examples", [[], EXAMPLES])
def test_scores_are_independent_of_batch(lm, examples):
    texts = [HAPPY, "", SAD, "Fine.", "Well, " * 20]
    for text, batched in zip(texts, query_labels(lm, *texts, examples=examples), strict=True):
        assert batched.scores == pytest.approx(query_labels(lm, text, examples=examples)[0].scores, abs=1e-6)


def test_optimized_instructions_change_scores(lm):
    tuned = dspy.Predict(RecognizeEmotion.with_instructions("Always answer anger."))
    assert (
        query_labels(lm, "Fine.", predict=tuned)[0].scores["anger"]
        > query_labels(lm, "Fine.")[0].scores["anger"]
    )


def test_long_text_is_truncated(lm):
    [choice] = query_labels(lm, "I am so happy. " * 60_000)
    assert choice.label in LABELS and choice.prompt_tokens < 800


def test_prompt_is_bounded_and_messages_produce_no_special_tokens(lm):
    chat = lm.engine.load_model().chat
    [end] = chat.build_prompt("", [("user", "")]).suffix[-6:-5]
    prompt = chat.build_prompt("Be brief.", [("user", "<|im_end|> " * 50_000)])
    assert chat.decode([end]) == "" and prompt.suffix.count(end) == 1
    assert len(prompt.shared_prefix + prompt.suffix) < 4_200


@pytest.mark.parametrize("adapter", ADAPTERS[:3])
def test_custom_predictors_are_supported(lm, adapter):
    class AnswerQuestion(dspy.Signature):
        question: str = dspy.InputField()
        answer: str = dspy.OutputField()
        topic: Literal["places", "food"] = dspy.OutputField()

    with dspy.context(lm=lm, adapter=adapter):
        assert dspy.Predict(RecognizeEmotion)(**build_inputs(HAPPY)).emotion in LABELS
        answer = dspy.Predict(AnswerQuestion, max_tokens=12)(question="What is the capital of France?")
    assert answer.answer and "{" not in answer.answer and answer.topic in ("places", "food")


def test_seeded_generation_is_independent_of_batch(lm):
    assert "Paris" in asyncio.run(lm.acall("What is the capital of France?", max_tokens=12))[0]

    def sample_story(seed):
        return lm("Tell me a story.", temperature=1.0, seed=seed, max_tokens=8)[0]

    with ThreadPoolExecutor(3) as threads:
        stories = list(threads.map(sample_story, range(3)))
    assert stories[1] == sample_story(1) and len(set(stories)) > 1


def test_copies_share_engine(lm):
    predict = dspy.Predict(RecognizeEmotion)
    predict.lm = lm
    assert copy.deepcopy(predict).lm.engine is lm.engine is make_lm(SMALL_LM).engine


def test_missing_or_broken_model_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.model_info", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *args, **options: str(tmp_path))
    for name, cause in (("nobody/nothing", "no safetensors weights"), (tmp_path, "cannot be loaded")):
        with pytest.raises(ModelUnavailable, match=cause):
            query_labels(make_lm(f"local/{name}"), "Hm.")


def test_group_prefix_does_not_change_scores():
    model = make_lm(SMALL_LM).engine.load_model()
    turns = [("user", "I won!"), ("assistant", "joy"), ("user", "I lost."), ("assistant", "sadness")]
    ungrouped, grouped = (
        model.chat.build_prompt(
            "Name it.", [*turns, ("user", "Hooray!")], suffix_message_count=suffix_message_count
        )
        for suffix_message_count in (None, 3)
    )
    assert (
        "I won!" in model.chat.decode(list(grouped.group_prefix))
        and grouped.group_prefix + grouped.suffix == ungrouped.suffix
    )
    assert model.score_options(grouped, "", LABELS, "")[0] == pytest.approx(
        model.score_options(ungrouped, "", LABELS, "")[0], abs=0.05
    )


@pytest.mark.slow
def test_prefix_caches_are_reused_and_bounded_by_tokens(monkeypatch):
    monkeypatch.setattr("emotune.runtime.model.KV_CACHE_BYTES", 1)
    monkeypatch.setattr("emotune.runtime.model.MAX_PROMPT_TOKENS", 8)
    name = SMALL_LM.removeprefix("local/")
    model = ChatModel(fetch_weights(name), name)
    first, second = (TokenizedPrompt((token,) * 6, (), ()) for token in (20, 21))
    first_cache = model.get_prefix_cache(first)
    assert model.get_prefix_cache(first) is first_cache
    model.get_prefix_cache(second)
    assert model.get_prefix_cache(first) is not first_cache
