"""Each test fails if DSPy changes a private interface that emotune.compat.dspy uses."""

import asyncio
import gzip
import inspect
import json

import dspy
import pytest
from dspy.lm15 import Message, Response, Usage

from emotune.compat import dspy as compat
from emotune.lm.models import make_lm
from tests.fakes import FakeServer


def test_optimizers_skip_frozen_module():
    parent = dspy.Module()
    parent.child = dspy.ChainOfThought("text -> label")
    assert parent.predictors() and not compat.is_frozen(parent.child)
    compat.freeze_module(parent.child)
    assert not parent.predictors() and compat.is_frozen(parent.child)


def test_module_signature_exposes_constructor_and_forward():
    class Module(dspy.Module):
        __signature__ = compat.ModuleSignature()

        def __init__(self, k=1): ...

        def forward(self, text): ...

    assert (str(inspect.signature(Module)), str(inspect.signature(Module()))) == ("(k=1)", "(text)")


def test_prompt_and_response_convert_to_plain_data():
    prompt = dspy.ChatAdapter().format(dspy.Signature("text -> label"), [], {"text": "Hello"})
    assert [message["role"] for message in compat.format_messages(prompt)] == ["system", "user"]
    response = Response(None, "model", Message.assistant("joy"), "stop", Usage())
    assert compat.get_response_text(response) == "joy"


def test_backend_has_the_client_options():
    lm = dspy.LM("openai/model", api_base="http://127.0.0.1:1/v1")
    assert compat.select_backend(lm).clients["api_base"] == "http://127.0.0.1:1/v1"


def test_lm_state_names_its_class():
    assert dspy.LM("openai/model").dump_state()[compat.get_lm_class_state_key()].endswith(".LM")


def test_price_snapshot_has_token_prices():
    assert json.loads(gzip.decompress(compat.read_price_snapshot()))["gpt-4o-mini"]["input_cost_per_token"]


def test_provider_endpoint_comes_from_environment():
    azure = compat.get_provider_definition("azure")
    assert compat.get_endpoint_from_environment(azure, {}) is None
    assert "a.example" in compat.get_endpoint_from_environment(
        azure, {"AZURE_OPENAI_ENDPOINT": "https://a.example"}
    )


def test_proxy_host_comes_from_environment(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.example:3128")
    monkeypatch.setenv("no_proxy", "direct.example")
    assert compat.get_proxy_host("http://other.example/v1") == "proxy.example"
    assert compat.get_proxy_host("http://direct.example/v1") is None


def test_refused_connection_is_connect_error():
    with FakeServer("joy") as server:
        lm = make_lm("openai/m", server.url).copy(num_retries=0)
    with pytest.raises(dspy.LMError) as raised:
        lm("Hm.")
    error = raised.value
    while error and not compat.is_connect_error(error):
        error = error.__cause__
    assert error is not None


def test_each_event_loop_gets_own_transport():
    with FakeServer("joy") as server:
        lm, transports = make_lm("openai/m", server.url), []
        for _ in range(2):
            assert asyncio.run(lm.acall("Hm.")) == ["joy"]
            transports += lm.async_engine.config.transport._transport_by_loop.values()
    assert len(transports) == 2 and transports[0] is not transports[1]
