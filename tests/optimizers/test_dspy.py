"""DSPy's optimizers and utilities, applied to emotune's programs."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import dspy
import pytest

import emotune
from emotune.core.errors import InputError
from emotune.lm.models import make_lm
from tests.fakes import create_gold_script, create_scripted_lm, extract_query_text
from tests.lm.helpers import SMALL_LM
from tests.optimizers.instruction_optimizers import BETTER_INSTRUCTION, run_gepa, run_mipro

PROGRAM_FACTORIES = {
    "eicl": emotune.EICL,
    "aer": lambda *rows, **settings: emotune.AER(*rows, rounds=1, **settings),
}


def score_exact_match(example, prediction, trace=None, pred_name=None, pred_trace=None):
    return float(example.label == prediction.emotion)


def create_examples(rows):
    return [dspy.Example(**row).with_inputs("text") for row in rows]


def create_instruction_following_lm(data):
    """Return an LM that is correct only with BETTER_INSTRUCTION."""
    correct_response = create_gold_script(data.gold)
    return create_scripted_lm(
        lambda prompt: correct_response(prompt) if BETTER_INSTRUCTION in prompt else "c0"
    )


@pytest.mark.parametrize("kind", PROGRAM_FACTORIES)
@pytest.mark.parametrize("optimize", [run_mipro, run_gepa])
def test_optimizer_escalates_every_row_and_selects_better_instruction(data, kind, optimize, monkeypatch):
    lm, rows = create_instruction_following_lm(data), create_examples(data.dev[:12])
    monkeypatch.setattr("emotune.lm.models.get_default_lm", lambda _name: lm)
    student = PROGRAM_FACTORIES[kind](data.train)
    compiled = optimize(student, rows, lm, score_exact_match)
    assert set(map(extract_query_text, lm.engine.prompts)) >= {row.text for row in rows[4:]}
    assert (
        compiled.predict.signature.instructions
        == BETTER_INSTRUCTION
        != student.predict.signature.instructions
    )

    lm.engine.prompts.clear()
    assert dspy.Evaluate(devset=rows, metric=score_exact_match)(student).score < 100 and not lm.engine.prompts
    before, after = (program.predict_many(data.test) for program in (student, compiled))
    assert {result.decided_by for result in after} == {"encoder", "lm"}
    assert all(BETTER_INSTRUCTION in prompt for prompt in lm.engine.prompts)
    assert [result.emotion for result in before] != [result.emotion for result in after]


@pytest.mark.parametrize("kind", PROGRAM_FACTORIES)
@pytest.mark.parametrize("field", ["label", "emotion"])
def test_demos_precede_retrieved_examples(data, kind, field):
    lm = create_scripted_lm(create_gold_script(data.gold))
    rows = [
        dspy.Example(text=row["text"], **{field: row["label"]}).with_inputs("text") for row in data.dev[:3]
    ]
    tuner = dspy.BootstrapFewShot(
        lambda example, prediction, trace=None: example[field] == prediction.emotion, max_bootstrapped_demos=2
    )
    compiled = tuner.compile(PROGRAM_FACTORIES[kind](data.train, lm=lm), trainset=rows)
    assert [demo.get("augmented") for demo in compiled.predict.demos] == [True, True, None]
    compiled.threshold = 1.0
    compiled(text=rows[0].text)
    example = {"eicl": r"^(.*) -> (\w+)", "aer": r'^Text: "(.*)"\s+Emotion: (\w+)'}[kind]
    prompt_examples = re.findall(example, lm.engine.prompts[-1], re.M)
    assert (
        prompt_examples[:2] == [(row.text, row[field]) for row in rows[1:]] and len(prompt_examples) >= 2 + 4
    )


def test_tuner_and_optimizer_compose_in_either_order(data):
    lm = create_scripted_lm(create_gold_script(data.gold))
    student = emotune.EICL(data.train, lm=lm, threshold=0)

    def run_tuner(program):
        return emotune.EICLTuner(trials=1).compile(program, trainset=[], valset=data.dev[:50])

    def run_bootstrap(program):
        return dspy.BootstrapFewShot(score_exact_match).compile(
            program, trainset=create_examples(data.test[:2])
        )

    for program in (run_tuner(run_bootstrap(student)), run_bootstrap(run_tuner(student))):
        assert program.threshold > 0.3 and len(program.predict.demos) == 2
        assert program(text=data.test[5]["text"]).emotion == data.test[5]["label"]
        assert data.test[0]["text"] in lm.engine.prompts[-1]


class Triage(dspy.Module):
    def __init__(self, recognize):
        self.recognize = recognize

    def forward(self, text):
        return dspy.Prediction(emotion=self.recognize(text=text).emotion)

    async def aforward(self, text):
        return await self.recognize.acall(text=text)


def test_program_is_optimized_inside_user_module(data):
    lm = create_instruction_following_lm(data)
    compiled = run_gepa(
        Triage(emotune.EICL(data.train, lm=lm)), create_examples(data.dev[:12]), lm, score_exact_match
    )
    assert compiled.recognize.predict.signature.instructions == BETTER_INSTRUCTION


def test_threads_and_tasks_use_their_context_lm(data):
    triage, labels = Triage(emotune.EICL(data.train, escalate="all")), ["c0", "c1", "c2", "c3"] * 2

    def predict_label(label):
        with dspy.context(lm=create_scripted_lm(label)):
            return triage(text="Well?").emotion

    async def predict_label_async(label):
        with dspy.context(lm=create_scripted_lm(label)):
            return (await triage.acall(text="Well?")).emotion

    async def gather_predictions():
        return await asyncio.gather(*map(predict_label_async, labels))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(predict_label, labels)) == labels == asyncio.run(gather_predictions())


def test_trace_does_not_trigger_escalation(data):
    with dspy.context(trace=[]):
        assert emotune.EICL(data.train)(text="Well?").decided_by == "encoder"


def test_dspy_state_preserves_hyperparameters(data, tmp_path):
    hyperparameters = {"k1": 2, "k2": 3, "k3": 1, "alpha": 0.4, "threshold": 0.7, "blend": 0.5}
    for wrap in (lambda program: program, Triage):
        wrap(emotune.EICL(data.train, **hyperparameters)).save(tmp_path / "state.json")
        wrap(restored := emotune.EICL(data.train)).load(tmp_path / "state.json")
        assert hyperparameters.items() <= restored.get_tunable_values().items()
    with pytest.raises(InputError, match="Incompatible state"):
        Triage(emotune.AER(data.train)).load(tmp_path / "state.json")


@pytest.mark.slow
@pytest.mark.parametrize("kind", PROGRAM_FACTORIES)
def test_demos_change_real_lm_probabilities(examples, kind):
    text = "The parcel is on the porch."
    student = PROGRAM_FACTORIES[kind](examples, lm=SMALL_LM, escalate="all", blend=1.0)
    other_label = next(label for label in student.labels if label != student(text=text).emotion)
    demos = [
        {"text": f"The parcel is on the {location}.", "label": other_label}
        for location in ("step", "mat", "path", "lawn")
    ]
    compiled = dspy.BootstrapFewShot(score_exact_match).compile(student, trainset=create_examples(demos))
    assert (
        compiled(text=text).probabilities[other_label] > 1.5 * student(text=text).probabilities[other_label]
    )


@pytest.mark.slow
@pytest.mark.parametrize(("optimize", "budget"), [(run_mipro, 1), (run_gepa, 8)])
def test_instruction_search_with_real_lm(examples, optimize, budget):
    lm, deciders = make_lm(SMALL_LM), []
    student = emotune.EICL(examples, lm=lm, threshold=0)

    class DecisionRecorder(dspy.utils.BaseCallback):
        def on_module_end(self, call_id, outputs, exception=None):
            result = outputs[0] if isinstance(outputs, tuple) else outputs  # GEPA adds the trace
            deciders.append(getattr(result, "decided_by", None))

    with dspy.context(callbacks=[DecisionRecorder()]):
        optimize(student, create_examples(examples[::2]), lm, score_exact_match, budget)
    assert deciders.count("lm") >= 4 and "encoder" not in deciders
