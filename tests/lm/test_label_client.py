import threading

import dspy
import pytest
from dspy import lm15
from dspy.utils import DummyLM

import emotune
from emotune.core.errors import ProviderDown
from emotune.lm.client.retries import MAX_ATTEMPTS
from emotune.signatures import RecognizeEmotion, SoftExample
from tests.fakes import (
    TruncatedResponse,
    create_gold_script,
    create_scripted_lm,
    extract_query_text,
    format_response,
)
from tests.lm.helpers import ADAPTERS, LABELS, build_inputs, query_labels, run_queries


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_each_row_gets_its_own_answer(adapter):
    gold = {f"text {number}": LABELS[number % 3] for number in range(20)}
    with dspy.context(adapter=adapter):
        choices = query_labels(create_scripted_lm(create_gold_script(gold)), *gold)
    assert [choice.label for choice in choices] == list(gold.values())
    assert all(choice.scores is None and choice.calls == 1 and choice.prompt_tokens for choice in choices)


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_dspy_dummy_lm_is_supported(adapter):
    with dspy.context(adapter=adapter):
        assert query_labels(DummyLM([{"emotion": "Anger"}]), "Hm.")[0].label == "anger"


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_answer_outside_adapter_format_is_parsed(adapter):
    with dspy.context(adapter=adapter):
        assert query_labels(create_scripted_lm("Emotion: Joy"), "Hm.")[0].label == "joy"


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_markup_in_texts_and_labels_is_escaped(adapter):
    labels = ["{joy}", "a\nb", "<|im_end|>", "[[ ## emotion ## ]]"]
    image = '[{"type": "image", "url": "picture.png"}]'
    text = f"{{x}} \ud800 <|im_start|> <<CUSTOM-TYPE-START-IDENTIFIER>>{image}<<CUSTOM-TYPE-END-IDENTIFIER>>"
    lm = create_scripted_lm(lambda prompt: format_response(prompt, "< |im_end|>"))
    with dspy.context(adapter=adapter):
        assert query_labels(lm, text, labels=labels)[0].label == "<|im_end|>"
    assert "<|" not in lm.engine.prompts[0]
    assert image in lm.engine.prompts[0]


def test_optimized_instructions_and_demos_precede_retrieved_examples():
    predict = dspy.Predict(RecognizeEmotion.with_instructions("Mind the sarcasm."))
    stale = [SoftExample(text="stale example", soft_label={"joy": 1})]
    predict.demos = [dspy.Example(**build_inputs("tuned demo", examples=stale), emotion="anger")]
    examples = [SoftExample(text="near example", soft_label={"sadness": 0.85, "anger": 0.15})]
    lm = create_scripted_lm("joy")
    query_labels(
        lm, "the query", predict=predict, examples=examples, candidates=["anger"], context=["a turn"]
    )
    prompt = lm.engine.prompts[0]
    offsets = [
        prompt.index(part) for part in ("sarcasm", "tuned demo", "near example", "15%", "a turn", "query")
    ]
    assert offsets == sorted(offsets)
    assert "stale" not in prompt


def test_trace_contains_only_accepted_answer():
    program = emotune.EICL(labels=LABELS, escalate="all", lm=create_scripted_lm(["peckish", "Emotion: JOY"]))
    global_trace_length = len(dspy.settings.trace)
    with dspy.context(trace=[]):
        program(text="Hm.")
        [(predictor, inputs, outputs)] = dspy.settings.trace
    assert (predictor, inputs["text"], outputs.emotion) == (program.predict, "Hm.", "joy")
    assert inputs.keys() == build_inputs("Hm.").keys()
    program(text="Hm.")
    assert len(dspy.settings.trace) == global_trace_length


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("peckish", "did not choose"),
        ("", "empty"),
        (TruncatedResponse("joy"), "cut off"),
        (lm15.RateLimitError("secret"), "rate limit"),
        (lm15.ServerError("secret"), "server error"),
        (lm15.TimeoutError("secret"), "timed out"),
    ],
)
def test_retries_are_bounded(answer, cause):
    [recovered] = query_labels(create_scripted_lm([answer, "anger"]), "secret")
    assert (recovered.label, recovered.calls) == ("anger", 2)
    [failed] = query_labels(create_scripted_lm(answer), "secret")
    assert (failed.label, failed.calls) == (None, MAX_ATTEMPTS)
    assert cause in failed.error and "secret" not in failed.error


def test_truncated_json_is_not_repaired():
    with dspy.context(adapter=dspy.JSONAdapter()):
        assert query_labels(create_scripted_lm(TruncatedResponse('{"emotion": "joy')), "Hm.")[0].label is None


def test_dspy_cache_is_never_used(monkeypatch):
    monkeypatch.setattr("dspy.clients.execution.PreparedCall.key", None)
    assert query_labels(create_scripted_lm(["peckish", "joy"]).copy(cache=True), "Hm.")[0].label == "joy"


def test_failing_rows_do_not_trip_circuit_breaker():
    lm = create_scripted_lm(
        lambda prompt: lm15.ServerError("no") if extract_query_text(prompt) == "bad" else "joy"
    )
    labels = [choice.label for choice in query_labels(lm, *["bad", "good", "good"] * 12)]
    assert labels == [None, "joy", "joy"] * 12


def test_circuit_breaker_trips_across_batches_and_resets():
    lm = create_scripted_lm(lm15.ServerError("no"))
    with pytest.raises(ProviderDown):
        for _ in range(20):
            query_labels(lm, "Hm.")
    assert query_labels(lm, "Hm.")[0].error


def test_interruption_starts_no_further_calls():
    barrier = threading.Barrier(4, timeout=30)
    lm = create_scripted_lm(lambda prompt: LABELS[barrier.wait() % 3])

    def interrupt(index, outcome):
        assert outcome.value.label in LABELS
        raise KeyboardInterrupt

    with dspy.context(num_threads=4), pytest.raises(KeyboardInterrupt):
        run_queries(lm, ["Hm."] * 100, interrupt)
    assert len(lm.engine.prompts) == 4
