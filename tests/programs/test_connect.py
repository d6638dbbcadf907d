"""Which LM a program uses inside `emotune.connect`."""

import dspy
import pytest

import emotune
from emotune.core.errors import InputError
from tests.fakes import FakeServer, create_scripted_lm

SETTINGS = """
[profiles.a]
lm = "ollama/a"

[profiles.b]
lm = "ollama/b"
reply = "ollama/b-reply"
paraphrase = "ollama/b-paraphrase"
"""


@pytest.fixture(autouse=True)
def settings_file(tmp_path, monkeypatch):
    (tmp_path / "emotune.toml").write_text(SETTINGS)
    monkeypatch.chdir(tmp_path)


def test_program_calls_lm_of_enclosing_block(examples):
    program, outer_lm = emotune.EICL(examples, escalate="all"), create_scripted_lm("cross")
    with FakeServer("glad") as server, dspy.context(lm=outer_lm):
        with emotune.connect(lm="openai/m", api_base=server.url):
            assert program("Hm.").emotion == "glad"
        assert program("Hm.").emotion == "cross"


def test_each_role_gets_its_lm(examples):
    aer, reply = emotune.AER(examples), emotune.SupportReply()
    with emotune.connect("a"), emotune.connect("b"), emotune.connect(rate=100):
        lms = aer.language_model, aer.create_paraphraser().client.lm, reply.language_model
    assert [lm.model for lm in lms] == ["ollama/b", "ollama/b-paraphrase", "ollama/b-reply"]


def test_lm_from_block_is_replaced_only_after_that_block_closes(examples):
    with emotune.connect("a") as lms:
        program = emotune.EICL(examples, lm=lms["predict"])
        with emotune.connect("b"):
            assert program.language_model.model == "ollama/a"
    assert program.language_model.model == "ollama/a"
    with emotune.connect("b"):
        assert program.language_model.model == "ollama/b"
        assert emotune.EICL(examples, lm=lms["predict"]).language_model.model == "ollama/a"


def test_inner_context_overrides_block_with_same_lm_as_outer_context(examples):
    program, lm = emotune.EICL(examples), create_scripted_lm("glad")
    with dspy.context(lm=lm), emotune.connect("b"):
        assert program.language_model.model == "ollama/b"
        assert dspy.settings.lm("Hm.") == ["glad"] and len(lm.history) == 1
        with dspy.context(lm=lm):
            assert program.language_model is lm


def test_connect_rejects_lm_object():
    with pytest.raises(InputError, match="lm must be a name"), emotune.connect(lm=create_scripted_lm("glad")):
        pass


def test_explicit_lm_and_inner_context_override_block(examples):
    lm = create_scripted_lm("glad")
    with emotune.connect("b"):
        program = emotune.AER(examples, lm=lm)
        assert program.language_model is lm and program.create_paraphraser().client.lm.model == lm.model
        with dspy.context(lm=lm):
            assert emotune.EICL(examples).language_model is lm


def test_block_with_lm_none_disables_configured_lm(examples):
    lm = create_scripted_lm("glad")
    with dspy.context(lm=lm), emotune.connect(lm="none"):
        assert emotune.EICL(examples, threshold=1)("Hm.").decided_by == "encoder"
        with pytest.raises(InputError, match="needs an LM"):
            emotune.EICL(examples, escalate="all")("Hm.")
    assert not lm.engine.prompts
