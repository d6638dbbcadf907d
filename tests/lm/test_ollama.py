import shutil

import dspy
import pytest

import emotune
from emotune.core.errors import ProviderDown
from emotune.lm.meter import metering
from emotune.lm.models import make_lm
from emotune.lm.rehearsal import rehearsing
from tests.lm.helpers import ADAPTERS, query_labels
from tests.ollama import OLLAMA_MODEL, serve_ollama

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("ollama"), reason="ollama is not on PATH"),
]
CONTEXT_TOKENS = 1_024
TEXTS = ["I am furious, this is a disgrace!", "So happy, I love it!"]


@pytest.fixture(scope="module")
def address():
    with serve_ollama(context_tokens=CONTEXT_TOKENS) as address:
        yield address


@pytest.mark.parametrize(("provider", "path"), [("openai", "/v1"), ("ollama_chat", "")])
def test_file_is_labelled(address, provider, path, run_cli, workspace, examples):
    workspace.write_csv("in.csv", TEXTS), workspace.write_csv("examples.csv", examples)
    lm = ["--lm", f"{provider}/{OLLAMA_MODEL}", "--api-base", address + path]
    result = run_cli(
        "label", "in.csv", "-o", "out.csv", "--examples", "examples.csv", "--escalate", "all", *lm
    )
    assert result.exit_code == 0 and "in 2 LM calls" in result.stderr
    assert all(
        row["decided_by"] == "lm" and row["predicted_emotion"] for row in workspace.read_csv("out.csv")
    )


@pytest.mark.parametrize("adapter", ADAPTERS[1:], ids=lambda adapter: type(adapter).__name__)
def test_dspy_adapters_and_plain_lm_are_supported(address, adapter, monkeypatch):
    monkeypatch.setenv(
        "LITELLM_LOCAL_MODEL_COST_MAP", "true"
    )  # a plain `dspy.LM` would download a price list
    with dspy.context(adapter=adapter):
        [choice] = query_labels(
            dspy.LM(f"ollama_chat/{OLLAMA_MODEL}", api_base=address, temperature=0), TEXTS[0]
        )
    assert choice.label and choice.calls == 1


def test_scores_are_measured_and_dry_run_estimates_tokens(address, examples):
    program = emotune.EICL(
        examples, paper=True, space="mini", lm=make_lm(f"openai/{OLLAMA_MODEL}", f"{address}/v1")
    )
    with rehearsing() as dry_run:
        program.predict_many(TEXTS)
    with metering() as meter:
        program.predict_many(TEXTS)
    [step] = dry_run.steps.values()
    assert step.prompt_tokens == pytest.approx(meter.prompt_tokens, rel=0.1)
    [choice] = query_labels(program.named_lm, TEXTS[0])
    assert sum(choice.scores.values()) == pytest.approx(1) and len(set(choice.scores.values())) == 3


def test_long_text_is_shortened_to_loaded_context_window(address, capsys):
    text = "I am furious that this parcel is late again. " * 2_000
    [choice] = query_labels(make_lm(f"ollama/{OLLAMA_MODEL}", address), text)
    assert choice.label and choice.calls == 1
    assert CONTEXT_TOKENS / 2 < choice.prompt_tokens < CONTEXT_TOKENS * 7 / 8
    assert f"({CONTEXT_TOKENS:,} tokens)" in capsys.readouterr().err


def test_unknown_model_aborts_batch(address):
    with pytest.raises(ProviderDown, match="not found"):
        query_labels(make_lm("ollama_chat/another", address), "Hm.")
