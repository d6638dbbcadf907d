import asyncio
import json
import subprocess
import sys
import threading
import time

import dspy
import pytest
from langchain_core.callbacks import BaseCallbackHandler, UsageMetadataCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool

import emotune
from emotune.core.errors import BudgetSpent, InputError
from emotune.core.records import Turn
from emotune.integrations.langchain import EmotuneRunnable, EmotuneTool, LangChainLM, RowFailed
from tests.fakes import create_scripted_lm, extract_query_text
from tests.integrations.chat_models import DRAFT, PAIRS, create_scripted_chat

HAPPY_TEXT, ANGRY_TEXT = "Brilliant, I love it!", "You idiots broke it again!"


class EventRecorder(BaseCallbackHandler):
    def __init__(self):
        self.events = []

    def on_chain_start(self, serialized, inputs, **kwargs):
        self.events.append(("start", kwargs["name"], inputs))

    def on_chain_end(self, outputs, **kwargs):
        self.events.append(("end", outputs["emotion"]))

    def on_chain_error(self, error, **kwargs):
        self.events.append(("error", type(error)))


@pytest.fixture
def program(examples):
    return emotune.EICL(examples, lm="none")


@pytest.fixture
def batches(monkeypatch):
    """Record the rows of each `predict_many` or `apredict_many` call."""
    calls, original_predict_source = [], emotune.EICL._predict_source

    def record_batch(self, rows, *arguments):
        calls.append(rows)
        return original_predict_source(self, rows, *arguments)

    monkeypatch.setattr("emotune.programs.program.Program._predict_source", record_batch)
    return calls


@pytest.fixture
def failing_program(examples):
    """A program whose LM returns an invalid label for `ANGRY_TEXT`."""
    lm = create_scripted_lm(lambda prompt: "peckish" if extract_query_text(prompt) == ANGRY_TEXT else "glad")
    return emotune.EICL(examples, lm=lm, escalate="all")


def test_every_input_type_returns_json_serializable_result(program):
    inputs = [
        HAPPY_TEXT,
        {"text": HAPPY_TEXT, "id": 1},
        {"input": HAPPY_TEXT, "tone": "dry"},
        {"ticket": HAPPY_TEXT},
    ]
    inputs += [
        {"id": 7, "Customer comment": HAPPY_TEXT},
        Document(HAPPY_TEXT, metadata={"context": "a manual"}),
    ]
    inputs += [
        HumanMessage([{"type": "text", "text": HAPPY_TEXT}]),
        [SystemMessage("Be cross."), AIMessage(HAPPY_TEXT)],
    ]
    inputs += [
        {"messages": [("human", HAPPY_TEXT)]},
        ChatPromptTemplate(["{said}"]).invoke({"said": HAPPY_TEXT}),
    ]
    direct, runnable = program(text=HAPPY_TEXT), EmotuneRunnable(program)
    for result in [*runnable.batch(inputs), *map(runnable.invoke, inputs)]:
        assert json.loads(json.dumps(result)) == result
        assert result["emotion"] == "glad" and result["confidence"] == pytest.approx(
            direct.confidence, abs=1e-5
        )
        assert [demo["text"] for demo in result["demos"]] == [demo.text for demo in direct.demos]


def test_text_key_is_selected_by_name_only(program, batches):
    runnable, instructions = EmotuneRunnable(program), "Answer politely, and sign as the support team."
    runnable.batch([{"comment": "Help!", "rules": instructions}, {"id": 1, "ticket": {"body": "Help!"}}])
    assert [row.text for row in batches[0]] == ["Help!", "Help!"]
    with pytest.raises(InputError, match="which key holds the text"):
        runnable.invoke({"ticket": "Help!", "rules": instructions})


def test_last_turn_is_text_and_earlier_turns_are_context(examples, batches):
    chat = [SystemMessage("Help."), HumanMessage(ANGRY_TEXT, name="Ana"), AIMessage("Sorry.")]
    chat += [ToolMessage("{}", tool_call_id="1"), ("Ana", "And again.")]
    runnable = EmotuneRunnable(emotune.AER(examples, lm="none"))
    runnable.batch([chat, {"input": "And again.", "speaker": "Ana", "chat_history": chat[:-1]}])
    for row in batches[0]:
        assert (row.speaker, row.text) == ("Ana", "And again.")
        assert row.context == (Turn("Ana", ANGRY_TEXT), Turn("assistant", "Sorry."))


def test_inputs_are_independent_and_never_read_as_paths(program, examples, workspace, batches):
    workspace.write_csv("tickets.csv", [HAPPY_TEXT, ANGRY_TEXT])
    turns = [{"conversation": 1, "text": ANGRY_TEXT}, {"conversation": 1, "text": "Well."}]
    EmotuneRunnable(emotune.AER(examples, lm="none")).batch(["tickets.csv", "-", *turns])
    assert [(row.text, row.context) for row in batches[0]] == [
        (text, ()) for text in ("tickets.csv", "", ANGRY_TEXT, "Well.")
    ]
    with pytest.raises(InputError, match="call invoke"):
        EmotuneRunnable(program).batch("tickets.csv")


def test_batch_makes_one_predict_many_call(program, batches):
    runnable = EmotuneRunnable(program)
    chain = RunnableLambda(str.strip) | runnable | (lambda result: result["emotion"])
    assert (
        chain.batch([HAPPY_TEXT, ANGRY_TEXT, " "])
        == asyncio.run(chain.abatch([HAPPY_TEXT, ANGRY_TEXT, " "]))
        == ["glad", "cross", None]
    )
    assert asyncio.run(runnable.abatch([HAPPY_TEXT, ANGRY_TEXT])) == runnable.batch([HAPPY_TEXT, ANGRY_TEXT])
    assert [len(rows) for rows in batches] == [3, 3, 2, 2]
    assert runnable.batch([]) == [] and list(chain.stream(HAPPY_TEXT)) == [
        asyncio.run(chain.ainvoke(HAPPY_TEXT))
    ] == ["glad"]
    assert runnable.bind(explain=False).invoke(HAPPY_TEXT)["demos"] == []


@pytest.mark.parametrize("config", [None, {"callbacks": [BaseCallbackHandler()]}])
def test_failed_input_returns_exception_at_its_index(failing_program, config):
    runnable, inputs = (
        EmotuneRunnable(failing_program),
        [ANGRY_TEXT, object(), HAPPY_TEXT, "a" * 2_000_000, {"a": 1, "b": 2}],
    )
    for results in (
        runnable.batch(inputs, config, return_exceptions=True),
        asyncio.run(runnable.abatch(inputs, config, return_exceptions=True)),
    ):
        assert list(map(type, results)) == [RowFailed, InputError, dict, InputError, InputError]
        assert [str(results[index])[:7] for index in (0, 1, 3, 4)] == [
            "Input 1",
            "Input 2",
            "Input 4",
            "Input 5",
        ]
        assert results[2]["emotion"] == "glad" and ANGRY_TEXT not in str(results[0])
    with pytest.raises(RowFailed):
        runnable.batch([HAPPY_TEXT, ANGRY_TEXT], config)


def test_fallback_handles_failed_inputs(failing_program, program):
    with_fallback = EmotuneRunnable(failing_program).with_fallbacks([EmotuneRunnable(program)])
    assert [result["decided_by"] for result in with_fallback.batch([HAPPY_TEXT, ANGRY_TEXT])] == [
        "lm",
        "encoder",
    ]


def test_completed_results_survive_budget_exhaustion(failing_program):
    with emotune.metering(max_calls=1):
        first, second = EmotuneRunnable(failing_program).batch(
            [HAPPY_TEXT, "Fine."], {"max_concurrency": 1}, return_exceptions=True
        )
    assert first["emotion"] == "glad" and isinstance(second, BudgetSpent)


def test_callbacks_receive_events_for_each_input(failing_program):
    runnable, sync_recorder, async_recorder = (
        EmotuneRunnable(failing_program),
        EventRecorder(),
        EventRecorder(),
    )
    runnable.batch([HAPPY_TEXT, ANGRY_TEXT], {"callbacks": [sync_recorder]}, return_exceptions=True)
    asyncio.run(
        runnable.abatch([HAPPY_TEXT, ANGRY_TEXT], {"callbacks": [async_recorder]}, return_exceptions=True)
    )
    start_events = [("start", "EICL", HAPPY_TEXT), ("start", "EICL", ANGRY_TEXT)]
    assert sync_recorder.events == [*start_events, ("end", "glad"), ("error", RowFailed)]
    assert set(async_recorder.events) == set(sync_recorder.events)


def test_chat_model_calls_notify_only_their_own_handlers(examples):
    usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
    response = AIMessage("glad", usage_metadata=usage, response_metadata={"model_name": "small"})
    runnable = EmotuneRunnable(
        emotune.EICL(examples, lm=LangChainLM(create_scripted_chat([response])), escalate="all")
    )
    shared, unshared = UsageMetadataCallbackHandler(), UsageMetadataCallbackHandler()
    runnable.batch([HAPPY_TEXT, ANGRY_TEXT], {"callbacks": [shared]})
    runnable.batch([HAPPY_TEXT, ANGRY_TEXT], [{"callbacks": [unshared]}, {}])
    assert [handler.usage_metadata["small"]["input_tokens"] for handler in (shared, unshared)] == [20, 10]


def test_context_meters_and_concurrency_propagate_to_workers(examples):
    runnable, lock = EmotuneRunnable(emotune.EICL(examples, escalate="all")), threading.Lock()

    def detect_overlap(prompt):
        if not lock.acquire(blocking=False):
            return "cross"
        time.sleep(0.01)
        lock.release()
        return "scared"

    chain, config = RunnableLambda(str.strip) | runnable, {"max_concurrency": 1}
    with dspy.context(lm=create_scripted_lm(detect_overlap)), emotune.metering() as meter:
        results = chain.batch([HAPPY_TEXT, ANGRY_TEXT, "Fine."], config) + asyncio.run(
            chain.abatch([HAPPY_TEXT, ANGRY_TEXT], config)
        )
    assert [result["emotion"] for result in results] == ["scared"] * 5 and meter.calls == 5


def test_runnable_accepts_loaded_program(program, tmp_path):
    loaded = emotune.load(emotune.save(program, tmp_path / "saved"))
    assert EmotuneRunnable(loaded).invoke(ANGRY_TEXT)["emotion"] == "cross"
    with pytest.raises(InputError, match=r"emotune\.load"):
        EmotuneRunnable(str(tmp_path / "saved"))


def test_reply_is_skipped_after_assistant_turn():
    lm, chat = create_scripted_lm(DRAFT), [HumanMessage("Hello?"), AIMessage("How can I help?")]
    runnable = EmotuneRunnable(emotune.SupportReply(PAIRS, style="all", lm=lm))
    drafted, answered = runnable.batch([[*chat, HumanMessage("My kettle arrived cracked.")], chat])
    assert (
        json.loads(json.dumps(drafted))["reply"] == DRAFT and "agent: How can I help?" in lm.engine.prompts[0]
    )
    assert (answered["reply"], answered["review"]) == ("", "already answered")


def test_tool_lists_labels_omits_examples_and_reports_failures(failing_program, batches):
    tool = EmotuneTool(failing_program)
    tool_schema = convert_to_openai_tool(tool)["function"]
    assert "cross, glad, scared" in tool_schema["description"] and tool_schema["parameters"]["required"] == [
        "text"
    ]

    def call_tool(**arguments):
        return tool.invoke({"type": "tool_call", "id": "1", "name": tool.name, "args": arguments})

    response = call_tool(text=HAPPY_TEXT, context=[{"speaker": "agent", "text": "Done."}, "Really?"])
    assert json.loads(response.content).keys() == {"emotion", "confidence", "review"}
    assert batches[0][0].context == (Turn("agent", "Done."), Turn("", "Really?"))
    assert call_tool(text=ANGRY_TEXT).status == "error" and tool.invoke(HAPPY_TEXT)["emotion"] == "glad"
    reply_tool = EmotuneTool(
        emotune.SupportReply(PAIRS, style="all", lm=create_scripted_lm(DRAFT)), name="draft"
    )
    assert reply_tool.invoke({"message": "My kettle arrived cracked."}) == {"reply": DRAFT, "review": None}


@pytest.mark.slow
def test_integration_needs_no_network_or_langchain_community(monkeypatch):
    code = """
import sys
def block_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(event)
        raise OSError
sys.addaudithook(block_network)
import emotune
from emotune.integrations.langchain import EmotuneRunnable, EmotuneTool
program = emotune.EICL()
(EmotuneRunnable(program) | str).batch(["Lovely!"]), EmotuneTool(program).invoke("Lovely!")
print("langchain_community" in sys.modules)
"""
    monkeypatch.setenv("LANGSMITH_API_KEY", "a key alone turns nothing on")
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert process.stdout == "False\n"


def test_missing_langchain_error_includes_install_command(monkeypatch):
    for name in list(sys.modules):
        if name.startswith("emotune.integrations.langchain"):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "langchain_core.messages", None)
    with pytest.raises(ImportError, match=r"pip install \"\.\[langchain\]\""):
        __import__("emotune.integrations.langchain")
