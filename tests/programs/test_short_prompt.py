"""The short prompt, the hidden-state head, label definitions and rows in other languages."""

from collections import Counter

import dspy
import numpy as np
import pytest
from dspy.lm15 import ServerError

import emotune
from emotune.cli.printing import format_labelling_notes
from emotune.core.errors import InputError
from emotune.core.labels import LabelSet
from emotune.core.records import Row
from emotune.jobs.runner import JobSummary
from emotune.lm.embedded.engine import EmbeddedEngine
from emotune.lm.prompts.emotion import format_label_definitions
from emotune.programs.escalation import EMBEDDED_LM, EMBEDDED_LM_NAME
from emotune.spaces.heads.hidden_state import HiddenStateHead
from tests.fakes import FakeServer, create_scripted_lm, format_response
from tests.lm.helpers import ADAPTERS, SMALL_LM

GERMAN = "Das Paket ist schon wieder nicht angekommen, und niemand antwortet mir."
DEFINED_LABELS = [emotune.Label("P1", "The customer is furious.", ("livid",)), emotune.Label("P2", "Calm.")]


@pytest.fixture
def embedded_texts(monkeypatch):
    """The last line of each request that the embedded engine gets."""
    texts, complete = [], EmbeddedEngine.complete

    def record_request(engine, request):
        texts.append(request.messages[-1].text.rpartition("\n")[2])
        return complete(engine, request)

    monkeypatch.setattr(EmbeddedEngine, "complete", record_request)
    return texts


@pytest.mark.parametrize("program_type", [emotune.EICL, emotune.AER])
def test_default_lm_gets_one_prompt_without_examples(program_type, examples):
    lm = create_scripted_lm("glad", EMBEDDED_LM_NAME)
    result = program_type(examples, lm=lm, escalate="all")(text="Hm.", context=["One.", "Two.", "Three."])
    [request] = lm.engine.requests
    assert [message.text for message in request.messages] == ['Earlier: Two.\nEarlier: Three.\nText: "Hm."']
    assert result.decided_by == "lm"


@pytest.mark.parametrize("settings", [{"k2": 3}, {"prompt": "full"}, {"paper": True, "space": "tiny"}])
def test_changed_settings_select_full_prompt(examples, settings):
    lm = create_scripted_lm("glad", EMBEDDED_LM_NAME)
    emotune.EICL(examples, lm=lm, escalate="all", **settings)(text="Hm.")
    assert "Candidates: " in lm.engine.prompts[0] and lm.engine.prompts[0].count(" -> ") >= 3


@pytest.mark.parametrize("settings", [{"prompt": "brief"}, {"prompt": "short", "paper": True}])
def test_invalid_prompt_is_rejected(settings):
    with pytest.raises(InputError, match="prompt"):
        emotune.EICL(space="tiny", **settings)


def test_only_a_named_or_optimized_lm_gets_rows_by_default():
    program = emotune.EICL()
    assert program.escalation.threshold == 0 < emotune.EICL(lm="local").escalation.threshold
    program.predict.demos = [dspy.Example(text="Hooray!", emotion="joy")]
    assert program.escalation == emotune.EICL(lm="local").escalation


def test_tuning_with_no_lm_named_starts_from_the_embedded_lm(examples, monkeypatch, tmp_path):
    lm = create_scripted_lm("glad", EMBEDDED_LM_NAME)
    monkeypatch.setattr("emotune.lm.models.get_default_lm", lambda _name: lm)
    student = emotune.EICL(labels="cross,glad,scared")
    tuned = emotune.EICLTuner().compile(student, trainset=[], valset=examples)
    assert tuned.report.kept and lm.engine.prompts and student.escalation.threshold == 0
    loaded = emotune.load(emotune.save(tuned, tmp_path / "tuned"))
    assert tuned.escalation == loaded.escalation == EMBEDDED_LM


@pytest.mark.parametrize(
    ("name", "is_small"),
    [
        ("ollama/smollm2:360m", True),
        ("openai/Qwen3-1.7B-Q4_K_M", True),
        ("ollama/llama3.2:3b", True),
        ("ollama/qwen3:8b", False),
        ("ollama/qwen3:30b-a3b", False),
        ("ollama/mixtral:8x7b", False),
        ("openai/gpt-4o-mini", False),
        ("anthropic/model-1m", False),
    ],
)
def test_small_lm_does_not_overrule_a_clear_lead(examples, name, is_small):
    program = emotune.EICL(examples, lm=create_scripted_lm("scared", name), escalate="all")
    result = program(text="I love it, what a wonderful day!")
    assert (result.emotion, result.overruled) == (("glad", None) if is_small else ("scared", "glad"))


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("program_type", [emotune.EICL, emotune.AER])
def test_label_definitions_reach_the_prompt(program_type, adapter):
    lm = create_scripted_lm(lambda prompt: format_response(prompt, "P1"))
    with dspy.context(adapter=adapter):
        program = program_type(labels=DEFINED_LABELS, lm=lm, escalate="all")
        assert program(text="Hm.").emotion == "P1"
    assert "P1: The customer is furious. Also: livid." in lm.engine.prompts[0] and not program.is_optimized


@pytest.mark.parametrize("label_count", [200, 1000])
def test_label_definitions_are_bounded(label_count):
    labels = LabelSet(emotune.Label(f"L{index}", "Long. " * 100) for index in range(label_count))
    assert len(format_label_definitions(labels)) < 11_000


def test_paper_mode_has_no_label_definitions():
    lm = create_scripted_lm("P1")
    emotune.EICL(labels=DEFINED_LABELS, lm=lm, paper=True, space="tiny")(text="Hm.")
    assert "furious" not in lm.engine.prompts[0]


@pytest.mark.parametrize("program_type", [emotune.EICL, emotune.AER])
def test_lm_decides_foreign_row_alone(program_type, examples):
    lm = create_scripted_lm("scared", "scripted/weak-1b")
    result = program_type(examples, lm=lm, threshold=0.01, multi_label=True)(text=GERMAN)
    assert (result.emotions, result.decided_by, result.review) == (["scared"], "lm", None)
    assert (result.confidence, result.candidates, result.demos) == (None, [], [])
    assert [request.messages[-1].text for request in lm.engine.requests] == [f'Text: "{GERMAN}"']


def test_foreign_row_never_gets_the_encoders_label(examples):
    lm = create_scripted_lm(ServerError("down"))
    result = emotune.EICL(examples, lm=lm, on_lm_error="encoder")(text=GERMAN)
    assert result.emotion is None and result.error
    assert emotune.EICL(examples, lm=lm, threshold=0)(text=GERMAN).review.startswith("not English")


def test_head_learns_labels_that_the_scores_cannot_tell_apart():
    generator, labels = np.random.default_rng(0), LabelSet(["a", "b", "uncovered"])

    def create_output(sign, scores=(0.45, 0.45, 0.1)):
        return np.concatenate([scores, sign + generator.normal(size=32)])

    outputs = {Row(str(index), ("ab"[index % 2],)): create_output(index % 2 * 2 - 1) for index in range(24)}
    head = HiddenStateHead(labels, outputs)
    assert head(create_output(-1))[0] > 0.7 and head(create_output(1))[1] > 0.7
    assert np.argmax(head(create_output(0, (1e-6, 1e-6, 1)))) == 2


def test_unfitted_head_tempers_the_scores():
    probabilities = HiddenStateHead(LabelSet(["a", "b"]))(np.array([0.999, 0.001, 5.0]))
    assert 0.6 < probabilities[0] < 0.95 and sum(probabilities) == pytest.approx(1)


def test_examples_are_read_once_and_teach_coded_labels(examples, embedded_texts):
    codes = {"cross": "X", "glad": "Y"}
    rows = [{"text": row["text"], "label": codes[row["label"]]} for row in examples if row["label"] in codes]
    settings = {"lm": SMALL_LM, "prompt": "short", "escalate": "all", "blend": 1.0}
    texts = [
        "I am delighted, I love the wonderful new sofa!",
        "You useless liars, I hate you and I am furious!",
    ]
    glad, cross = emotune.EICL(rows, **settings).predict_many(texts)
    assert glad.probabilities["Y"] > cross.probabilities["Y"] + 0.1 and len(embedded_texts) == len(rows) + 2

    embedded_texts.clear()
    emotune.EICL([*rows, {"text": "Marvellous.", "label": "Y"}], **settings)(text="Hm.")
    assert embedded_texts == ['Text: "Marvellous."', 'Text: "Hm."']


def test_optimized_instructions_reach_the_head(examples, embedded_texts):
    program = emotune.EICL(examples[3:5], lm=SMALL_LM, prompt="short", escalate="all")
    before = program(text="Hm.").probabilities
    program.predict.signature = program.predict.signature.with_instructions("Always answer cross.")
    assert program(text="Hm.").probabilities != pytest.approx(before) and len(embedded_texts) == 6


def test_saved_program_keeps_the_head_that_read_speakers(examples, embedded_texts, tmp_path):
    turns = [row | {"speaker": "Ann", "context": [("Bo", "And?")]} for row in examples[3:5]]
    program = emotune.AER(turns, lm=SMALL_LM, prompt="short", escalate="all")
    directory = emotune.save(program, tmp_path / "saved")
    expected = program.predict_many(["Hm."], explain=False)[0].probabilities
    embedded_texts.clear()
    assert emotune.load(directory).predict_many(["Hm."], explain=False)[0].probabilities == expected
    assert embedded_texts == ['Text: "Hm."'] and "Ann" not in (directory / "examples.json").read_text()


def test_saving_downloads_no_lm(examples, tmp_path, monkeypatch):
    monkeypatch.setattr("emotune.programs.serialization.methods.find_local_model", lambda name: None)
    program = emotune.AER([row | {"speaker": "Ann"} for row in examples], lm="local")
    assert emotune.load(emotune.save(program, tmp_path / "saved")).bank.lm_outputs is None


def test_reading_examples_spends_none_of_a_tuners_calls(examples):
    program = emotune.EICL(examples[2:7], lm=SMALL_LM, prompt="short")
    report = emotune.EICLTuner(max_calls=4).compile(program, trainset=[], valset=examples[:2]).report
    assert report.trials and 0 < report.lm_calls <= 2


def test_dspy_state_keeps_the_prompt(examples, tmp_path):
    emotune.EICL(examples, prompt="full").save(tmp_path / "state.json")
    (program := emotune.EICL(examples)).load(tmp_path / "state.json")
    assert not program.uses_short_prompt


def test_summary_counts_low_confidence_and_overruled_rows(workspace, run_cli):
    workspace.write_csv("in.csv", [{"text": "Hm, well, the thing."}, {"text": "Thank you so much!"}])
    assert "Low confidence: 1 of 2. --lm local" in run_cli("label", "in.csv", "--labels", "empathetic").stderr
    with FakeServer("grief") as server:
        options = ["--lm", "openai/fake", "--api-base", server.url, "--escalate", "all"]
        stderr = run_cli("label", "in.csv", *options).stderr
    assert "overruled the encoder on 2 of 2 rows" in stderr and "Low confidence" not in stderr


@pytest.mark.parametrize(
    ("escalate", "expected"), [("all", []), ("auto", ["Confidence is not calibrated on the encoder's rows"])]
)
def test_summary_does_not_call_the_embedded_lm_uncalibrated(escalate, expected):
    program = emotune.EICL(labels="cross,glad", lm="local", escalate=escalate)
    summary = JobSummary(label_counts=Counter(glad=2), lm_decided_count=1)
    notes = format_labelling_notes(program, summary)
    assert [note.partition(":")[0] for note in notes if "calibrated" in note] == expected
