"""Ollama's thinking, context window and timeout, against a loopback server."""

import pickle

import pytest

import emotune
from emotune.core.errors import InputError
from emotune.lm.connect import connect
from emotune.lm.models import make_lm
from emotune.lm.providers.connection import get_timeout
from emotune.signatures import SoftExample
from tests.fakes import CannedServer
from tests.lm.helpers import query_labels

LONG_TEXT = "Dear team, " + "the parcel is still missing and " * 3_000 + "I am furious."


def build_response(content="joy", prompt_tokens=50):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 1}}


@pytest.fixture
def server():
    with CannedServer(lambda body: build_response()) as server:
        server.lm = make_lm("ollama/qwen3", server.root_url)
        yield server


def set_context_window(server, token_count):
    server.get_routes["/api/ps"] = lambda: {
        "models": [{"name": "qwen3:latest", "context_length": token_count}]
    }


def get_last_prompt(server):
    return "\n".join(message["content"] for message in server.requests[-1].body["messages"])


def test_thinking_is_off_for_labels_unless_configured(server):
    query_labels(server.lm, "Hm.")
    query_labels(server.lm.copy(reasoning_effort="low"), "Hm.")
    assert [request.body.get("reasoning_effort") for request in server.requests] == ["none", "low"]


@pytest.mark.slow
def test_thinking_stays_on_for_drafts(server):
    emotune.SupportReply(lm=server.lm, shots=0)(message="My parcel is late.")
    assert "reasoning_effort" not in server.requests[0].body


def test_rejected_reasoning_effort_is_omitted(server):
    rejection = 400, {"error": {"message": "invalid reasoning value: 'none'"}}
    server.handler = lambda body: rejection if "reasoning_effort" in body else build_response()
    assert [query_labels(server.lm, "Hm.")[0].calls for _ in range(2)] == [2, 1]
    assert server.requests[-1].body["logprobs"]


@pytest.mark.parametrize("window_tokens", [1_024, None, 16_384])
def test_long_text_loses_its_middle(server, window_tokens, capsys):
    if window_tokens:
        set_context_window(server, window_tokens)
    [choice] = query_labels(server.lm, LONG_TEXT)
    prompt, window_tokens = get_last_prompt(server), window_tokens or 4_096
    assert (choice.label, choice.calls) == ("joy", 1)
    assert "Dear team" in prompt and "I am furious." in prompt
    assert window_tokens / 2 < len(prompt.split()) < window_tokens * 7 / 8
    assert capsys.readouterr().err.count("OLLAMA_CONTEXT_LENGTH") == 1


def test_unloaded_model_is_loaded_to_read_its_window(server):
    def load_model(body):
        set_context_window(server, 65_536)
        return build_response()

    server.handler, server.get_routes["/api/ps"] = load_model, lambda: {"models": []}
    query_labels(server.lm, LONG_TEXT)
    assert [request.path for request in server.requests] == ["/api/generate", "/v1/chat/completions"]
    assert LONG_TEXT in get_last_prompt(server)


def test_long_examples_and_old_turns_are_reduced_before_short_text(server):
    text, turns = "It broke again. " * 20, [f"turn {index} " * 20 for index in range(200)]
    examples = [SoftExample(text=LONG_TEXT, soft_label={"anger": 1})]
    query_labels(server.lm, text, examples=examples, context=turns)
    prompt = get_last_prompt(server)
    assert text.strip() in prompt and "I am furious. -> anger" in prompt
    assert "turn 199" in prompt and "turn 0" not in prompt


@pytest.mark.parametrize(
    "first_response",
    [
        (400, {"error": {"message": "the prompt is longer than the context length currently available"}}),
        build_response("anger", prompt_tokens=4_096),
        build_response("anger", prompt_tokens=2_050),
    ],
)
def test_underestimated_prompt_is_sent_again_shorter(server, first_response):
    responses = iter([first_response, build_response()])
    server.handler = lambda body: next(responses)
    assert query_labels(server.lm, LONG_TEXT)[0].label == "joy"
    first_length, second_length = (len(str(request.body)) for request in server.requests)
    assert second_length < first_length


def test_labels_that_exceed_window_fail_row_without_request(server):
    set_context_window(server, 256)
    [choice] = query_labels(server.lm, LONG_TEXT, labels=[f"label {index}" for index in range(200)])
    assert (choice.error, server.requests) == ("LM: the text is too long for this LM", [])


def test_timeout_is_read_from_argument_variable_and_file(workspace, monkeypatch):
    def read_timeouts(**arguments):
        with connect(lm="ollama/qwen3", **arguments) as lms:
            copied_lm = pickle.loads(pickle.dumps(lms["predict"]))
            return {get_timeout(copied_lm), get_timeout(make_lm("ollama/other"))}

    assert read_timeouts() == {120}
    (workspace.path / "emotune.toml").write_text("timeout = 300\n[profiles.slow]\n")
    assert read_timeouts(profile="slow") == {300}
    monkeypatch.setenv("EMOTUNE_TIMEOUT", "400")
    assert (read_timeouts(), read_timeouts(timeout=500)) == ({400}, {500})
    with pytest.raises(InputError, match="timeout"):
        make_lm("ollama/qwen3", timeout=0)
