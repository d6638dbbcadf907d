import asyncio

import dspy
import pytest
from dspy.lm15 import Message, Request

from emotune.core.errors import ProviderDown
from emotune.lm.client.text import TextClient
from emotune.lm.execution import run_sync
from emotune.lm.models import make_lm
from emotune.lm.prompts.reply import ReplyPrompt
from emotune.lm.providers.connection import accepts_default_key
from emotune.lm.providers.hosts import get_remote_host
from emotune.signatures import RecognizeTurn, SoftExample
from emotune.signatures.reply import DraftReply, ReplyExample
from tests.fakes import CannedServer, FakeServer, create_scripted_lm
from tests.lm.helpers import ADAPTERS, query_labels

PRIVATE = ["jo@example.com", "415 555 0132", "4111 1111 1111 1111"]
TEXT = "Write to {}, or call {} about card {}.".format(*PRIVATE)


@pytest.fixture(autouse=True)
def local_price_list(monkeypatch):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "true")  # a plain `dspy.LM` would download one


@pytest.mark.parametrize("create_lm", [make_lm, lambda name, url: dspy.LM(name, api_base=url)])
@pytest.mark.parametrize(
    ("name", "url", "host"),
    [
        ("openai/gpt-4o-mini", None, "api.openai.com"),
        ("anthropic/claude", None, "api.anthropic.com"),
        ("gemini/flash", None, "generativelanguage.googleapis.com"),
        ("azure/mine", "https://acme.example", "acme.example"),
        ("ollama_chat/small", None, None),
        ("ollama_chat/small", "http://192.0.2.7:11434", "192.0.2.7"),
        ("ollama/large:cloud", None, "ollama.com"),
        ("openai/m", "http://LOCALHOST:8000/v1", None),
        ("openai/m", "http://[::1]:8000/v1", None),
        ("openai/m", "http://localhost.example/v1", "localhost.example"),
        ("openai/m", "http://127.0.0.1.example/v1", "127.0.0.1.example"),
    ],
)
def test_remote_host_is_resolved(create_lm, name, url, host):
    assert get_remote_host(create_lm(name, url)) == host


def test_environment_address_and_custom_engine_are_remote(monkeypatch):
    monkeypatch.setenv("OLLAMA_API_BASE", "http://gpu.example")
    assert get_remote_host(make_lm("ollama/m")) == get_remote_host(dspy.LM("ollama/m")) == "gpu.example"
    assert get_remote_host(create_scripted_lm("joy"))


def test_local_server_bypasses_proxy(monkeypatch):
    monkeypatch.delenv("no_proxy", raising=False), monkeypatch.delenv("NO_PROXY", raising=False)
    with FakeServer("anger") as proxy, FakeServer("joy") as server:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert query_labels(make_lm("openai/m", server.url), TEXT)[0].label == "joy"
    assert not proxy.requests
    monkeypatch.setenv("http_proxy", "http://proxy.example:3128")
    assert get_remote_host(dspy.LM("openai/m", api_base=server.url)) == "proxy.example"


@pytest.mark.parametrize("adapter", ADAPTERS[:2])
@pytest.mark.parametrize("is_plain_lm", [False, True])
def test_all_fields_are_masked_and_host_is_announced_once(is_plain_lm, adapter, remote_loopback, capsys):
    predict, labels = dspy.Predict(RecognizeTurn), ["joy", "call 415 555 0199"]
    predict.demos = [dspy.Example(text=f"A demo. {TEXT}", emotion=labels[1])]
    fields = {"examples": [SoftExample(text=TEXT, soft_label={labels[1]: 1})], "context": [TEXT]}
    with FakeServer(labels[1]) as server, dspy.context(adapter=adapter):
        plain_lm = dspy.LM("openai/m", "chat", api_base=server.url, api_key="none")
        lm = plain_lm if is_plain_lm else make_lm("openai/m", server.url)
        for _ in range(2):
            choices = query_labels(
                lm, TEXT, "Hm.", labels=labels, predict=predict, speaker=PRIVATE[0], **fields
            )
    assert choices[0].label == labels[1]
    assert not any(detail in str(server.bodies) for detail in PRIVATE)
    assert all(prompt.count("[email]") >= 4 and prompt.count(labels[1]) >= 3 for prompt in server.prompts)
    [notice] = capsys.readouterr().err.splitlines()
    assert "127.0.0.1" in notice and "examples" in notice


@pytest.mark.parametrize(
    ("name", "is_masked"),
    [("openai/m", True), ("ollama/m", False), ("ollama_chat/m", False), ("ollama/m:120b-cloud", True)],
)
def test_loopback_server_gets_masked_text_except_local_ollama(name, is_masked):
    with FakeServer("joy") as server:
        query_labels(lm := make_lm(name, server.url), TEXT)
        lm(TEXT)
    assert [TEXT not in prompt for prompt in server.prompts] == [is_masked] * 2


def test_direct_calls_are_masked_and_announced(remote_loopback, capsys):
    with FakeServer("<proposal>Be brief.</proposal>") as server, dspy.context(adapter=dspy.XMLAdapter()):
        lm = make_lm("openai/m", server.url)
        query_labels(lm, "Hm.", labels=["Be brief."])  # a program's call does not disable masking on `lm`
        server.prompts.clear()
        request = Request(lm.model, [Message.user(TEXT)], system=TEXT)
        lm(TEXT), lm(request), lm(request=request), lm.copy(temperature=1)(prompt=TEXT)
        asyncio.run(lm.acall(TEXT))
        dspy.Predict("examples -> proposal")(examples=repr([TEXT.replace("1 1", "1\n1")]), lm=lm)
    assert len(server.prompts) == 6
    assert all("[email], or call [phone] about card [card]." in prompt for prompt in server.prompts)
    assert not any(detail in str(server.bodies) for detail in PRIVATE)
    assert "Sending texts to 127.0.0.1" in capsys.readouterr().err


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "groq"])
def test_default_key_reaches_other_address_only_when_named(provider, monkeypatch):
    monkeypatch.setenv(variable := f"{provider.upper()}_API_KEY", "sk-secret")
    with CannedServer(lambda body: (401, {"error": {"message": "No."}})) as server:
        with pytest.raises(ProviderDown, match="key in key_variable"):
            query_labels(make_lm(f"{provider}/m", server.url), "Hm.")
        with pytest.raises(ProviderDown, match=f"Set a valid key in {variable}"):
            query_labels(make_lm(f"{provider}/m", server.url, variable), "Hm.")
    assert ["sk-secret" in str(arrival.headers) for arrival in server.requests] == [False, True]


@pytest.mark.parametrize(
    ("name", "api_base", "expected"),
    [
        ("openai/m", "https://api.openai.com/v1", True),
        ("openai/m", "https://eu.api.openai.com/v1", True),
        ("openai/m", "http://api.openai.com/v1", False),
        ("openai/m", "https://api.openai.com.example/v1", False),
        ("openai/m", "https://configured.example/v1", True),
        ("anthropic/m", "https://api.anthropic.com", True),
        ("anthropic/m", "https://configured.example/v1", False),
        ("azure/m", "https://acme.openai.azure.com", True),
        ("azure/m", "https://acme.example", False),
    ],
)
def test_default_key_is_accepted_only_at_provider_addresses(name, api_base, expected, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://configured.example/v1")
    assert accepts_default_key(name, api_base) is expected


def test_contacts_in_guidelines_are_not_masked(remote_loopback):
    predict = dspy.Predict(DraftReply)
    predict.demos = [dspy.Example(message=TEXT, reply=TEXT)]
    request = {"length": "short", "context": [], "emotions": {}, "advice": "", "message": TEXT}
    request |= {
        "guidelines": "Our desk is help@acme.example.",
        "examples": [ReplyExample(message=TEXT, reply=TEXT)],
    }
    with FakeServer("Sorry!") as server:
        client = TextClient(predict, make_lm("openai/m", server.url), ReplyPrompt())
        outcome = run_sync(client.query(request))
    assert outcome.value.text == "Sorry!" and "help@acme.example" in server.prompts[0]
    assert not any(detail in server.prompts[0] for detail in PRIVATE)


def test_plain_dspy_lm_accepts_bare_ollama_address():
    with FakeServer("joy") as server:
        assert (
            query_labels(dspy.LM("ollama_chat/m", api_base=server.url.removesuffix("/v1")), "Hm.")[0].label
            == "joy"
        )


def test_self_hosted_server_gets_label_schema_and_max_tokens():
    with FakeServer('{"emotion": "joy"}') as server, dspy.context(adapter=dspy.ChatAdapter()):
        [choice] = query_labels(make_lm("openai/m", server.url), "Hm.")
    assert (choice.label, choice.calls) == ("joy", 1)
    assert server.bodies[0]["max_tokens"] and "sadness" in str(server.bodies[0]["response_format"])
