import asyncio
import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import dspy
import pytest

from emotune.core.errors import InputError, ProviderDown
from emotune.core.hub import EMBEDDED_MODEL
from emotune.lm.models import make_lm
from emotune.lm.providers.lm_properties import get_lm_identity, is_embedded
from tests.fakes import FakeServer, create_gold_script
from tests.lm.helpers import LABELS, query_labels


@pytest.mark.parametrize(
    ("name", "api_base"),
    [
        ("gpt", None),
        ("openai/", None),
        ("nobody/model", None),
        ("local/model", "http://localhost:1/v1"),
        ("openai/model", "localhost:8000"),
        ("openai/model", "http://me:secret@localhost/v1"),
    ],
)
def test_invalid_name_or_address_is_rejected(name, api_base):
    with pytest.raises(InputError) as error:
        make_lm(name, api_base)
    assert "secret" not in str(error.value)


def test_local_names_the_embedded_lm():
    lm = make_lm("local")
    assert is_embedded(lm) and lm.model == f"local/{EMBEDDED_MODEL}" and dspy.settings.lm is None


def test_identity_has_address_without_secrets():
    lm = dspy.LM("openai/m", api_base="http://me:secret@localhost:1/v1?key=secret", api_key="secret")
    assert get_lm_identity(lm) == "openai/m at http://localhost:1/v1"
    assert get_lm_identity(make_lm("openai/m", "http://localhost:1/v1/")) == get_lm_identity(lm)
    assert get_lm_identity(make_lm("ollama_chat/m", "http://localhost:1")).endswith(":1/v1")


def test_environment_base_url_is_honoured(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:1/v1")
    assert get_lm_identity(make_lm("openai/m")) == "openai/m at http://localhost:1/v1"


def test_copies_and_saved_state_reach_server_without_storing_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    with FakeServer("joy", key="sk-secret") as server:
        lm = make_lm("openai/m", server.url, "OPENAI_API_KEY")
        assert b"sk-secret" not in pickle.dumps(lm)
        loaded = dspy.BaseLM.load_state(lm.dump_state(), allow_custom_lm_class=True)
        for clone in (copy.deepcopy(lm), pickle.loads(pickle.dumps(lm)), loaded):
            assert query_labels(clone, "Hm.")[0].label == "joy"
        assert asyncio.run(lm.acall("Hm.")) == ["joy"]


def test_flaky_server_loses_no_row_and_invents_no_label(caplog):
    gold = {f"secret {number}": LABELS[number % 3] for number in range(150)}
    with FakeServer(create_gold_script(gold), failure_rate=0.3) as server:
        choices = query_labels(make_lm("openai/m", server.url), *gold)
    assert all(
        choice.label == label or choice.error for choice, label in zip(choices, gold.values(), strict=True)
    )
    assert sum(choice.label is None for choice in choices) <= 3
    assert sum(choice.calls for choice in choices) == len(server.bodies) > len(gold)
    assert "secret" not in caplog.text + str(choices)


@pytest.mark.parametrize(
    ("server_options", "expected_message"),
    [
        ({"key": "another"}, "OPENAI_API_KEY"),
        ({"model": "another"}, "not found"),
        ({"failure_rate": 1, "faults": ["500"]}, "server error"),
        ({"failure_rate": 1, "faults": ["400"]}, "rejected"),
        ({"failure_rate": 1, "faults": ["hang-up"]}, "connection"),
        ({"failure_rate": 1, "faults": ["stall"]}, "timed out.*raise timeout"),
    ],
)
def test_unusable_provider_aborts_batch_early(server_options, expected_message, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    timeout = 0.05 if "timed out" in expected_message else None
    with (
        FakeServer("joy", **server_options) as server,
        pytest.raises(ProviderDown, match=expected_message) as error,
    ):
        query_labels(make_lm("openai/m", server.url, timeout=timeout), *["secret"] * 500)
    assert len(server.bodies) < 100
    assert "secret" not in str(error.value) and error.value.__context__ is None


def test_server_calls_store_and_download_nothing(tmp_path):
    script = """
import sys, dspy
from emotune.lm.models import make_lm
from emotune.lm.providers.lm_properties import get_lm_identity
from tests.lm.helpers import query_labels

def refuse_downloads(event, arguments):
    if event == "urllib.Request":
        raise SystemExit("a download was tried")

sys.addaudithook(refuse_downloads)
lm = make_lm("openai/m", sys.argv[1])
with dspy.context(adapter=dspy.JSONAdapter()):
    assert query_labels(lm, "Hm.")[0].label == "joy"
assert lm("Hm.") and not lm.history and not dspy.clients.base_lm.GLOBAL_HISTORY
assert "2b-instruct@" in get_lm_identity(make_lm("local"))
assert not {"torch", "transformers", "onnxruntime"} & set(sys.modules)
"""
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    with FakeServer("joy") as server:
        command = [sys.executable, "-c", script, server.url]
        subprocess.run(command, env=os.environ | home, cwd=Path(__file__).parents[2], check=True)
    assert all(body["store"] is False for body in server.bodies)
    assert not (tmp_path / ".dspy_cache").exists()
