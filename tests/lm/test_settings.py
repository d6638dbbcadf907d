import os
import subprocess
import sys

import dspy
import pytest

from emotune.core.errors import InputError
from emotune.lm.connect import connect
from emotune.lm.providers.lm_properties import get_lm_identity
from emotune.lm.settings import read_settings
from tests.fakes import FakeServer
from tests.lm.helpers import query_labels

TEAM = """
lm = "ollama/small"
concurrency = 2
prices."openai/big" = { input = 1, output = 2 }

[profiles.cloud]
lm = "openai/big"
api_base = "https://llm.example/v1"
paraphrase = "openai/cheap"
reply = "anthropic/writer"
style = { lm = "openai/tiny", api_base = "http://localhost:1/v1" }
rate = 100

[profiles.partial]
predict = "none"
"""


@pytest.fixture
def write_settings(workspace, monkeypatch):
    for name in os.environ.keys() - {"EMOTUNE_CACHE"}:
        if name.startswith("EMOTUNE_"):
            monkeypatch.delenv(name)
    return (workspace.path / "emotune.toml").write_text


def resolve_roles(**arguments):
    with connect(**arguments) as lms:
        return {role: get_lm_identity(lm) if isinstance(lm, dspy.LM) else lm for role, lm in lms.items()}


def test_no_settings_file_names_no_lm(write_settings):
    assert set(resolve_roles().values()) == {None}
    assert set(resolve_roles(lm="none").values()) == {"none"}


def test_roles_resolve_lms_and_addresses_by_provider(write_settings):
    write_settings(TEAM)
    assert resolve_roles(profile="cloud") == {
        "predict": "openai/big at https://llm.example/v1",
        "paraphrase": "openai/cheap at https://llm.example/v1",
        "style": "openai/tiny at http://localhost:1/v1",
        "reply": "anthropic/writer",
    }
    assert resolve_roles(profile="cloud", lm="gemini/flash")["predict"] == "gemini/flash"
    assert (
        resolve_roles(profile="cloud", lm="openai/new")["predict"] == "openai/new at https://llm.example/v1"
    )
    relocated = resolve_roles(profile="cloud", api_base="http://localhost:2/v1")
    assert (relocated["predict"], relocated["reply"]) == (
        "openai/big at http://localhost:2/v1",
        "anthropic/writer",
    )


def test_profile_inherits_limits_but_not_lms(write_settings):
    write_settings(TEAM)
    with connect("partial") as lms:
        assert (lms["predict"], lms["reply"], dspy.settings.num_threads) == ("none", None, 2)
        assert lms.meter.prices["openai/big"].output == 2


def test_arguments_override_environment_which_overrides_file(write_settings, monkeypatch):
    write_settings(TEAM)
    assert resolve_roles()["predict"] == "ollama/small"
    monkeypatch.setenv("EMOTUNE_LM", "ollama/medium"), monkeypatch.setenv("EMOTUNE_CONCURRENCY", "3")
    with connect() as lms:
        assert (lms["predict"].model, dspy.settings.num_threads) == ("ollama/medium", 3)
    monkeypatch.setenv("EMOTUNE_API_BASE", "http://localhost:3")
    with connect(lm="none", concurrency=4) as lms:
        assert (lms["predict"], dspy.settings.num_threads) == ("none", 4)
    monkeypatch.setenv("EMOTUNE_RATE", "fast")
    with pytest.raises(InputError, match="EMOTUNE_RATE"):
        resolve_roles()


@pytest.mark.parametrize(
    ("text", "lm"),
    [
        ('lm = "openai/gpt-4o-mini"', None),
        ('reply = "anthropic/writer"', None),
        ('default_profile = "a"\n[profiles.a]\nlm = "openai/gpt-4o-mini"', None),
        ('api_base = "https://llm.example/v1"', "ollama/small"),
        ('lm = "ollama/large:cloud"', None),
        ('lm = "openai/m"\napi_base = "http://localhost:1/v1"\nkey_variable = "AWS_SECRET"', None),
        ('lm = "local/nobody/unheard-of"', None),
    ],
)
def test_discovered_file_cannot_reach_other_machines(write_settings, text, lm):
    write_settings(text)
    with pytest.raises(InputError, match=r"select it with (profile='a'|config='emotune\.toml')"):
        resolve_roles(lm=lm)
    assert set(resolve_roles(lm="none").values()) == {"none"}
    with connect(config="emotune.toml", lm=lm) as lms:
        assert isinstance(lms["reply"], dspy.LM)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("concurency = 3", "Did you mean concurrency"),
        ('[profiles.a]\nmodel = "x"', "profiles.a: .* Did you mean lm"),
        ('[profile.a]\nlm = "x"', "Did you mean profiles"),
        ('reply = { base_url = "x" }', "reply: .* Did you mean api_base"),
        ('[profiles.a]\napi_key = "sk-secret"', "keys come only from the environment"),
        ('OPENAI_API_KEY = "sk-secret"', "keys come only from the environment"),
        ('key_variable = "sk-secret"', "key_variable"),
        ('lm = "openai/m"\napi_base = "https://me:sk-secret@llm.example"', "emotune.toml: .*plain http"),
        ('rate = "fast"', "rate: it should be a valid number"),
        ("max_cost = nan", "max_cost"),
        ("concurrency = 0", "concurrency"),
        ("reply = 3", "reply: it should be a table"),
        ('prices."a/b" = { input = 1 }', "output: it is missing"),
        ('default_profile = "clod"\n[profiles.cloud]', "Did you mean cloud"),
        ("lm = sk-secret", "not valid TOML"),
    ],
)
def test_invalid_setting_is_named_without_its_value(write_settings, text, expected_message):
    write_settings(text)
    with pytest.raises(InputError, match=expected_message) as error:
        resolve_roles()
    assert "sk-secret" not in str(error.value) and "\n" not in str(error.value)


def test_missing_file_or_profile_is_reported(write_settings):
    for arguments, expected_message in (
        ({"config": "gone.toml"}, "cannot be read"),
        ({"profile": "a"}, "needs a settings"),
    ):
        with pytest.raises(InputError, match=expected_message):
            resolve_roles(**arguments)
    write_settings(TEAM)
    with pytest.raises(InputError, match="Did you mean cloud"):
        resolve_roles(profile="Cloud")


def test_profile_key_variable_replaces_default(write_settings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "usual"), monkeypatch.setenv("OUR_KEY", "ours")
    with FakeServer("joy", key="ours") as server:
        write_settings(f'[profiles.a]\nlm = "openai/m"\napi_base = "{server.url}"\nkey_variable = "OUR_KEY"')
        with connect("a") as lms:
            assert query_labels(lms["predict"], "Hm.")[0].label == "joy"


@pytest.mark.parametrize("lm", [None, "openai/m"])
def test_key_variable_applies_only_to_its_own_address(write_settings, lm):
    write_settings('lm = "openai/m"\napi_base = "https://office.example/v1"\nkey_variable = "OUR_KEY"')

    def get_key_variable(api_base, **options):
        return read_settings(lm=lm, api_base=api_base, **options).roles["predict"].key_variable

    assert get_key_variable("https://office.example/v1") == "OUR_KEY"
    assert get_key_variable("https://other.example/v1") is None
    assert get_key_variable("https://other.example/v1", key_variable="OTHER_KEY") == "OTHER_KEY"
    with pytest.raises(InputError, match="Add api_base"):
        get_key_variable(None, key_variable="OTHER_KEY")
    with pytest.raises(InputError, match="variable's name") as error:
        get_key_variable("https://other.example/v1", key_variable="sk-secret")
    assert "sk-secret" not in str(error.value)


def test_lm_none_imports_no_lm_modules(write_settings):
    script = """
import sys
from emotune.cli.providers import connect_lms
from emotune.jobs import tables
with connect_lms({"lm": "none"}):
    assert not {"dspy.lm15", "emotune.lm.models", "emotune.core.config"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
