"""`on_lm_error="encoder"`."""

import asyncio
import json

import pytest
from dspy import lm15

import emotune
from emotune.core.errors import BudgetSpent, InputError, ProviderDown
from emotune.lm.client.retries import MAX_ATTEMPTS
from emotune.lm.meter import metering
from emotune.lm.rehearsal import NOT_SENT, rehearsing
from tests.fakes import FakeServer, create_scripted_lm, extract_query_text

TEXT = "How dare you, I am furious."


def create_program(examples, script, program_type=emotune.EICL, **settings):
    lm = create_scripted_lm(script)
    return program_type(examples, space="tiny", lm=lm, escalate="all", on_lm_error="encoder", **settings)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("Hard to say.", "the answer did not choose one of the labels"),
        (lm15.AuthError("no", status=401), "the key was refused"),
        (lm15.TransportError("refused"), "the connection failed"),
    ],
)
def test_failed_row_keeps_encoder_result(examples, script, cause):
    expected = emotune.EICL(examples, space="tiny", lm="none")(text=TEXT)
    program = create_program(examples, script)
    for result in (program(text=TEXT), asyncio.run(program.acall(text=TEXT))):
        assert (result.emotion, result.probabilities) == (expected.emotion, expected.probabilities)
        assert (result.decided_by, result.review, result.error) == ("encoder", f"LM failed: {cause}", None)


def test_aer_keeps_encoder_result(examples):
    result = create_program(examples, lm15.AuthError("no"), emotune.AER, rounds=2)(text=TEXT)
    assert (result.emotion, result.review) == ("cross", "LM failed: the key was refused")


def test_provider_is_skipped_until_recheck(examples, monkeypatch):
    program = create_program(examples, [lm15.AuthError("no"), "glad"])
    assert [program(text=TEXT).lm_calls for _ in range(3)] == [1, 0, 0]
    monkeypatch.setattr("emotune.lm.client.provider_state.RECHECK_SECONDS", 0)
    result = program(text=TEXT)
    assert (result.emotion, result.decided_by, result.review) == ("glad", "lm", None)


def test_min_confidence_applies_to_fallback(examples):
    result = create_program(examples, "", min_confidence=1)(text=TEXT)
    assert result.emotion is None
    assert result.review == "LM failed: the answer was empty; unsure: confidence is under 1"


def test_budget_and_dry_run_are_not_lm_failures(examples):
    program = create_program(examples, "glad")
    with metering(max_calls=0), pytest.raises(BudgetSpent):
        program(text=TEXT)
    with rehearsing():
        assert program(text=TEXT).error == NOT_SENT


@pytest.mark.parametrize("settings", [{"on_lm_error": "skip"}, {"on_lm_error": "encoder", "paper": True}])
def test_invalid_setting_is_refused(examples, settings):
    with pytest.raises(InputError, match="on_lm_error"):
        emotune.EICL(examples, space="mini", **settings)


def test_setting_is_saved_and_can_be_overridden(examples, tmp_path):
    lm, directory = create_scripted_lm(lm15.AuthError("no")), tmp_path / "program"
    emotune.save(create_program(examples, "glad"), directory)
    assert emotune.load(directory, lm)(text=TEXT).decided_by == "encoder"
    with pytest.raises(ProviderDown):
        emotune.load(directory, lm, on_lm_error="fail")(text=TEXT)


def test_resumed_job_asks_lm_again_only_for_rows_that_kept_encoder_label(run_cli, workspace):
    texts = [TEXT, "I am so happy with it.", "That scares me."]
    workspace.write_csv("in.csv", texts)
    with FakeServer(lambda prompt: "" if extract_query_text(prompt) == TEXT else "joy") as server:
        lm = ["--lm", "openai/m", "--api-base", server.url, "--escalate", "all", "--concurrency", 1]
        command = ["label", "in.csv", "-o", "out.csv", "--space", "tiny", *lm, "--on-lm-error", "encoder"]
        with metering(max_calls=MAX_ATTEMPTS + 1):
            assert run_cli(*command).exit_code == 1
        server.script, server.prompts = "anger", []
        assert run_cli(*command).exit_code == 0
    assert list(map(extract_query_text, server.prompts)) == [texts[0], texts[2]]
    assert [(row["decided_by"], row["review"]) for row in workspace.read_csv("out.csv")] == [("lm", "")] * 3


def test_command_succeeds_while_provider_is_down(run_cli):
    with FakeServer("joy", key="another") as server:
        lm = ["--lm", "openai/m", "--api-base", server.url, "--escalate", "all"]
        result = run_cli("label", "--text", TEXT, *lm, "--on-lm-error", "encoder")
    row = json.loads(result.stdout)
    assert (result.exit_code, row["decided_by"], row["review"]) == (
        0,
        "encoder",
        "LM failed: the key was refused",
    )
