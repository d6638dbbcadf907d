"""A user's own module as a Runnable or a tool, and the runs, schemas and async calls shared with programs."""

import asyncio
import json

import dspy
import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

import emotune
from emotune.core.errors import InputError
from emotune.integrations.langchain import EmotuneRunnable, EmotuneTool, LangChainLM, RowFailed
from tests.fakes import create_scripted_lm, extract_query_text
from tests.integrations.chat_models import create_scripted_chat
from tests.programs.test_async import create_async_lm

HAPPY_TEXT, ANGRY_TEXT = "Brilliant, I love it!", "You idiots broke it again!"

pytestmark = pytest.mark.filterwarnings("ignore::langchain_core._api.LangChainBetaWarning")


class Triage(dspy.Module):
    """Routes a ticket."""

    def __init__(self, recognize):
        self.recognize = recognize

    def forward(self, ticket, context=(), priority: int = 1):
        result = self.recognize(ticket, context)
        return dspy.Prediction(result=result, rank=10 // priority, turn_count=len(context))


class RunRecorder(BaseCallbackHandler):
    """Records each chat model call's text with the input of its parent run."""

    def __init__(self):
        self.inputs_by_run, self.pairs = {}, []

    def on_chain_start(self, serialized, inputs, *, run_id, **kwargs):
        self.inputs_by_run[run_id] = inputs

    def on_chat_model_start(self, serialized, messages, *, parent_run_id, **kwargs):
        self.pairs.append((self.inputs_by_run[parent_run_id], extract_query_text(messages[0][-1].text)))


@pytest.fixture
def program(examples):
    return emotune.EICL(examples, space="tiny", lm="none")


@pytest.fixture(params=["sync", "async"])
def run_batch(request):
    if request.param == "sync":
        return lambda runnable, *arguments, **options: runnable.batch(*arguments, **options)
    return lambda runnable, *arguments, **options: asyncio.run(runnable.abatch(*arguments, **options))


def test_module_reads_every_input_type_and_returns_json(program, run_batch):
    chat = [AIMessage("Is it fixed?"), HumanMessage(HAPPY_TEXT)]
    inputs = [
        HAPPY_TEXT,
        {"ticket": HAPPY_TEXT, "priority": 5, "id": 7},
        {"input": HAPPY_TEXT, "priority": 2},
    ]
    inputs += [chat, {"ticket": HAPPY_TEXT, "chat_history": chat[:1]}]
    outputs = run_batch(EmotuneRunnable(Triage(program)), inputs)
    assert json.loads(json.dumps(outputs)) == outputs and outputs[0]["result"]["demos"][0]["label"] == "glad"
    assert [output["result"]["emotion"] for output in outputs] == ["glad"] * 5
    assert [(each["rank"], each["turn_count"]) for each in outputs] == [
        (10, 0),
        (2, 0),
        (5, 0),
        (10, 1),
        (10, 1),
    ]


def test_module_error_fails_only_its_input(program, run_batch):
    inputs = [{"ticket": HAPPY_TEXT, "priority": 0}, {"priority": 1}, HAPPY_TEXT]
    outputs = run_batch(EmotuneRunnable(Triage(program)), inputs, return_exceptions=True)
    assert list(map(type, outputs)) == [ZeroDivisionError, InputError, dict] and "Input 2" in str(outputs[1])


def test_failed_result_of_module_raises(examples):
    module = Triage(emotune.EICL(examples, lm=create_scripted_lm("peckish"), escalate="all"))
    module_type = type("Passthrough", (Triage,), {"forward": lambda self, text: self.recognize(text)})
    assert EmotuneRunnable(module).invoke(HAPPY_TEXT)["result"]["error"]
    with pytest.raises(RowFailed):
        EmotuneRunnable(module_type(module.recognize)).invoke(HAPPY_TEXT)


def test_predictor_takes_its_signature_inputs(run_batch):
    runnable = EmotuneRunnable(dspy.Predict("subject, body -> team"))
    with dspy.context(lm=create_scripted_lm("<team>\nbilling\n</team>")):
        output, error = run_batch(
            runnable, [{"subject": "Fee", "body": "Why?"}, "Fee"], return_exceptions=True
        )
    assert output == {"team": "billing"} and "['body'] are missing" in str(error)


@pytest.mark.parametrize("is_module", [False, True])
def test_chat_model_call_is_child_of_its_own_input_run(is_module, examples, run_batch):
    program = emotune.EICL(examples, lm=LangChainLM(create_scripted_chat(["glad"])), escalate="all")
    texts, recorder = [HAPPY_TEXT, ANGRY_TEXT, HAPPY_TEXT], RunRecorder()
    run_batch(EmotuneRunnable(Triage(program) if is_module else program), texts, {"callbacks": [recorder]})
    assert sorted(recorder.pairs) == sorted(zip(texts, texts, strict=True))


@pytest.mark.parametrize("create_tool", [EmotuneTool, lambda module: EmotuneRunnable(module).as_tool()])
class TestTools:
    def test_program_tool_has_schema_and_accepts_nulls(self, create_tool, program):
        tool = create_tool(program)
        schema = convert_to_openai_tool(tool)["function"]
        assert list(schema["parameters"]["properties"]) == ["text", "speaker", "context"]
        assert schema["parameters"]["required"] == ["text"] and "cross, glad" in schema["description"]
        for context in (None, [{"speaker": None, "text": "Done."}, {"text": "Try it."}]):
            arguments = {"text": HAPPY_TEXT, "speaker": None, "context": context}
            for output in (tool.invoke(arguments), asyncio.run(tool.ainvoke(arguments))):
                assert output["emotion"] == "glad" and not output.get("demos")

    def test_module_tool_has_parameters_of_forward(self, create_tool, program):
        tool = create_tool(Triage(program))
        assert (tool.name, tool.description) == ("Triage", "Routes a ticket.")
        assert [field.get("type") for field in tool.args.values()] == ["string", None, "integer"]
        output = tool.invoke({"ticket": ANGRY_TEXT, "priority": None})
        assert (output["rank"], output["result"]["emotion"], output["result"]["demos"]) == (10, "cross", [])


def test_chain_that_starts_with_runnable_has_its_schema(program):
    tool = (EmotuneRunnable(program) | (lambda result: result["emotion"])).as_tool(name="read")
    assert tool.invoke({"text": HAPPY_TEXT, "context": [{"speaker": "agent", "text": "Done."}]}) == "glad"


async def test_concurrent_ainvokes_are_all_in_flight(examples):
    lm = create_async_lm("glad", asyncio.Barrier(40).wait)
    runnable = EmotuneRunnable(emotune.EICL(examples, lm=lm, escalate="all"))
    async with asyncio.timeout(60):
        outputs = await asyncio.gather(*(runnable.ainvoke(HAPPY_TEXT) for _ in range(40)))
    assert [output["emotion"] for output in outputs] == ["glad"] * 40


async def test_cancelled_abatch_sends_no_further_request(examples):
    has_started = asyncio.Event()
    lm = create_async_lm("glad", lambda: has_started.set() or asyncio.sleep(60))
    runnable = EmotuneRunnable(emotune.EICL(examples, lm=lm, escalate="all"))
    task = asyncio.create_task(runnable.abatch([HAPPY_TEXT, ANGRY_TEXT], {"max_concurrency": 1}))
    await has_started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert lm.async_engine.request_count == 1 and asyncio.all_tasks() == {asyncio.current_task()}
