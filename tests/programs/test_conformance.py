"""What DSPy offers for any module, checked on each program and, as the reference, on a `dspy.Predict`."""

import asyncio
import copy
from dataclasses import dataclass
from functools import cache

import dspy
import pytest
from dspy import lm15
from dspy.utils import BaseCallback
from dspy.utils.callback import ACTIVE_CALL_ID

import emotune
from emotune.core.errors import BudgetSpent
from emotune.lm.models import make_lm
from tests.conftest import TEXTS_BY_LABEL
from tests.fakes import FakeServer, create_scripted_lm
from tests.programs.test_async import DRAFT, TEXT, create_async_lm
from tests.programs.test_sync_and_async import PAIRS


@dataclass
class Case:
    module: dspy.Module
    input_field: str = "text"
    output_field: str = "emotion"
    answer: str = "cross"
    response: str = "cross"

    @property
    def inputs(self):
        return {self.input_field: TEXT}

    def create_example(self, text):
        fields = {self.input_field: text, self.output_field: self.answer}
        return dspy.Example(fields).with_inputs(self.input_field)


class CallRecorder(BaseCallback):
    """Records each module and LM call as the list of its enclosing instances, the outermost first."""

    def __init__(self):
        self.stacks, self.inputs, self.outputs = {}, [], []

    def on_module_start(self, call_id, instance, inputs):
        self.stacks[call_id] = [*self.stacks.get(ACTIVE_CALL_ID.get(), []), instance]
        self.inputs.append(inputs)

    def on_module_end(self, call_id, outputs, exception=None):
        self.outputs.append(outputs)

    on_lm_start = on_module_start


class Wrapper(dspy.Module):
    def __init__(self, inner):
        self.inner = inner

    def forward(self, **inputs):
        return self.inner(**inputs)


@cache
def create_case(name):
    """Cached, since fitting a program to its examples takes longer than any test here."""
    if name == "Predict":
        return Case(dspy.Predict("text -> emotion"), response="<emotion>\ncross\n</emotion>")
    if name == "SupportReply":
        return Case(emotune.SupportReply(PAIRS, style="all", shots=1), "message", "reply", DRAFT, DRAFT)
    examples = [{"text": texts[0], "label": label} for label, texts in TEXTS_BY_LABEL.items()]
    return Case(getattr(emotune, name)(examples, escalate="all", **({"rounds": 1} if name == "AER" else {})))


@pytest.fixture(params=["Predict", "EICL", "AER", "SupportReply"])
def case(request):
    return copy.deepcopy(create_case(request.param))


@pytest.fixture(autouse=True)
def shared_cache(cache_directory, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EMOTUNE_CACHE", str(tmp_path_factory.getbasetemp() / "conformance-cache"))


@pytest.fixture
def lm(case):
    with dspy.context(lm=(scripted_lm := create_scripted_lm(case.response))):
        yield scripted_lm


@pytest.fixture(params=["sync", "async"])
def call_module(request):
    if request.param == "sync":
        return lambda module, inputs: module(**inputs)
    return lambda module, inputs: asyncio.run(module.acall(**inputs))


def test_call_returns_prediction_with_usage(case, lm, call_module):
    with dspy.context(track_usage=True):
        result = call_module(case.module, case.inputs)
    assert isinstance(result, dspy.Prediction) and result[case.output_field] == case.answer
    [prompt] = lm.engine.prompts
    assert result.get_lm_usage()[lm.model]["prompt_tokens"] == len(prompt.split())
    assert len(lm.history) == len(case.module.history) == 1


def test_set_lm_overrides_context(case, lm):
    case.module.set_lm(own_lm := create_scripted_lm(case.response))
    case.module(**case.inputs)
    assert case.module.get_lm() is own_lm and (len(own_lm.engine.prompts), lm.engine.prompts) == (1, [])


def test_trace_has_accepted_answer(case, lm, call_module):
    with dspy.context(trace=(trace := [])):
        call_module(case.module, case.inputs)
    [(predictor, inputs, outputs)] = trace
    assert predictor is case.module.predictors()[0]
    assert (inputs[case.input_field], outputs[case.output_field]) == (TEXT, case.answer)


def test_callbacks_nest_lm_call_in_one_module_call(case, lm, call_module):
    with dspy.context(callbacks=[recorder := CallRecorder()]):
        result = call_module(case.module, case.inputs)
    *modules, called_lm = max(recorder.stacks.values(), key=len)
    assert modules == list(dict.fromkeys([case.module, case.module.predictors()[0]]))
    assert called_lm.model == lm.model and recorder.outputs[-1] is result


def test_metering_counts_and_limits_calls(case, lm, call_module):
    with emotune.metering(max_calls=1) as meter:
        call_module(case.module, case.inputs)
        with pytest.raises(BudgetSpent):
            call_module(case.module, case.inputs)
    [prompt] = lm.engine.prompts
    assert (meter.calls, meter.prompt_tokens) == (1, len(prompt.split()))


def test_batch_and_evaluate_run_in_threads(case, lm):
    examples = [case.create_example(f"Parcel {index} is late.") for index in range(3)]
    results = case.module.batch(examples, num_threads=2, disable_progress_bar=True)
    assert [result[case.output_field] for result in results] == [case.answer] * 3
    evaluate = dspy.Evaluate(devset=examples, num_threads=2)
    assert evaluate(case.module, lambda _, result: result[case.output_field] == case.answer).score == 100


def test_copy_is_independent(case, lm):
    clone = copy.deepcopy(case.module)
    predictor = clone.predictors()[0]
    predictor.signature = predictor.signature.with_instructions("Read between the lines.")
    clone(**case.inputs), case.module(**case.inputs)
    assert ["between the lines" in prompt for prompt in lm.engine.prompts] == [True, False]


def test_bootstrapped_demos_survive_save_and_load(case, lm, tmp_path):
    optimizer = dspy.BootstrapFewShot(metric=lambda *_: True, max_labeled_demos=0)
    optimized = optimizer.compile(Wrapper(case.module), trainset=[case.create_example("My kettle leaks.")])
    optimized.save(tmp_path / "state.json")
    (restored := Wrapper(case.module)).load(tmp_path / "state.json")
    assert restored(**case.inputs)[case.output_field] == case.answer
    assert "My kettle leaks." in lm.engine.prompts[-1] and TEXT in lm.engine.prompts[-1]


async def test_concurrent_calls_are_all_in_flight(case):
    with dspy.context(lm=create_async_lm(case.response, asyncio.Barrier(40).wait)):
        async with asyncio.timeout(60):
            results = await asyncio.gather(*(case.module.acall(**case.inputs) for _ in range(40)))
    assert [result[case.output_field] for result in results] == [case.answer] * 40


@pytest.mark.parametrize("is_in_flight", [True, False], ids=["in flight", "in backoff"])
async def test_cancellation_sends_no_further_request(case, is_in_flight):
    has_started = asyncio.Event()

    async def gate():
        has_started.set()
        await asyncio.sleep(60 if is_in_flight else 0)

    lm = create_async_lm(lm15.ServerError("busy", retry_after=0.1), gate)
    with dspy.context(lm=lm), emotune.metering(prices={lm.model: (1, 1)}) as meter:
        task = asyncio.create_task(case.module.acall(**case.inputs))
        await has_started.wait()
        await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
    assert meter.committed == meter.spent > 0  # the request may have been billed
    await asyncio.sleep(0.15)
    assert lm.async_engine.request_count == meter.calls == 1


@pytest.mark.parametrize("is_async_program", [False, True])
async def test_streamify_ends_with_prediction_after_one_request(case, is_async_program):
    stream = dspy.streamify(case.module, is_async_program=is_async_program)
    with FakeServer(case.response) as server, dspy.context(lm=make_lm("openai/m", server.url)):
        *chunks, result = [item async for item in stream(**case.inputs)]
    assert (result[case.output_field], len(server.prompts)) == (case.answer, 1)
    assert bool(chunks) == isinstance(case.module, dspy.Predict)  # a program's answer may yet be rejected


@pytest.mark.parametrize("case", ["SupportReply"], indirect=True)
async def test_rejected_draft_is_never_streamed(case):
    listener = dspy.streaming.StreamListener("reply", case.module.predict, "predict")
    stream = dspy.streamify(case.module, stream_listeners=[listener])
    with FakeServer(["We will refund you $500 today.", DRAFT]) as server:
        case.module.set_lm(make_lm("openai/m", server.url))
        [result] = [item async for item in stream(**case.inputs)]
    assert (result.reply, len(server.prompts)) == (DRAFT, 2)


@pytest.mark.parametrize("case", ["EICL", "AER", "SupportReply"], indirect=True)
class TestProgramsOnly:
    def test_tool_has_parameters_of_forward(self, case, lm):
        tool, async_tool = dspy.Tool(case.module), dspy.Tool(case.module.acall)
        assert list(tool.args)[:2] == [case.input_field, "context"] and async_tool.args == tool.args
        assert tool.as_function_tool().parameters["required"] == [case.input_field]
        assert f"{case.input_field}: " in tool.desc and "examples" not in tool.desc
        result = tool(
            **case.inputs, context=[{"speaker": "agent", "text": "Hello."}, ["Ana", "Hi."], "Well?"]
        )
        assert result[case.output_field] == asyncio.run(async_tool.acall(**case.inputs))[case.output_field]
        assert result[case.output_field] == case.answer and "agent: Hello." in lm.engine.prompts[0]

    @pytest.mark.parametrize("is_async", [False, True])
    def test_predict_many_is_one_module_call(self, case, lm, is_async):
        texts = [TEXT, "It is still missing."]
        with dspy.context(callbacks=[recorder := CallRecorder()]):
            results = (
                asyncio.run(case.module.apredict_many(texts)) if is_async else case.module.predict_many(texts)
            )
        stacks = list(recorder.stacks.values())
        assert [stack for stack in stacks if len(stack) == 1] == [[case.module]]
        assert stacks.count([case.module, case.module.predict]) == 2 and recorder.outputs[-1] is results
        assert [row.text for row in recorder.inputs[0]["rows"]] == texts
        assert sum(type(stack[-1]).__name__.endswith("Retriever") for stack in stacks) == 1


@pytest.mark.parametrize("retriever_type", [emotune.EmotionRetriever, emotune.StyleRetriever])
def test_retriever_is_one_module_call(retriever_type, examples):
    retriever = retriever_type([row | {"reply": DRAFT, "style": "emotional"} for row in examples], k=2)
    with dspy.context(callbacks=[recorder := CallRecorder()]):
        demos = retriever(TEXT)
    assert (list(recorder.stacks.values()), recorder.outputs) == ([[retriever]], [demos])
    assert recorder.inputs[0]["kwargs"].items() >= {"text": TEXT, "k": 2}.items()


def test_tool_follows_overridden_forward(examples):
    class TicketReader(emotune.EICL):
        def forward(self, subject: str, body: str):
            """Label a ticket."""
            return self.predict_many([f"{subject} {body}"])[0]

    tool = dspy.Tool(TicketReader(examples, lm="none"))
    assert (list(tool.args), tool.desc) == (["subject", "body"], "Label a ticket.")
    assert tool(subject="Wonderful!", body="I love it.").emotion == "glad"
