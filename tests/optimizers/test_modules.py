"""Tuning a user's own module that holds programs."""

import re

import dspy
import pytest

import emotune
from emotune.core.errors import InputError
from tests.fakes import create_gold_script, create_scripted_lm, extract_query_text, format_response
from tests.optimizers.test_tuners import answer_correctly_if

SEARCH_SPACE = {"k1": [5], "k2": [5, 3], "k3": [2, 0], "alpha": [0.2], "threshold": [2.0], "blend": [1.0]}


class Triage(dspy.Module):
    def __init__(self, classifier, own_lm=None):
        self.classifier = classifier
        if own_lm:
            self.report = dspy.Predict("ticket -> emotion")
            self.report.lm = own_lm

    def forward(self, ticket):
        if isinstance(getattr(self, "report", None), dspy.Predict):
            self.report(ticket=ticket)
        return dspy.Prediction(queue=f"queue {self.classifier(text=ticket).emotion}")


def match_queue(example, prediction, trace=None):
    return example.queue == prediction.queue


def create_tickets(rows):
    return [
        dspy.Example(ticket=row["text"], queue=f"queue {row['label']}").with_inputs("ticket") for row in rows
    ]


def create_classifier(data):
    lm = create_scripted_lm(answer_correctly_if(data.gold, lambda prompt: prompt.count(" -> ") == 3))
    return emotune.EICL(data.train, lm=lm, escalate="all")


def test_module_is_tuned_with_user_metric_and_state_is_saved(data, tmp_path):
    student = Triage(create_classifier(data))
    tuned = emotune.EICLTuner(match_queue, knobs=SEARCH_SPACE).compile(
        student, trainset=create_tickets(data.dev[:24])
    )
    assert (tuned.classifier.k2, tuned.classifier.k3, student.classifier.k2) == (3, 2, 5)
    assert (tuned.report.gain, tuned.report.calls_a_row) == (1, [1, 1])
    assert 0 < tuned.report.encoder_only < 1
    prompts = student.classifier.configured_lm.engine.prompts
    assert tuned.report.lm_calls == len(prompts) == len(set(prompts))
    assert {trial["calls_a_row"] for trial in tuned.report.trials} == {1}
    tuned.save(tmp_path / "triage.json")
    student.load(tmp_path / "triage.json")
    assert student.classifier.k2 == 3


def test_programs_of_same_class_are_tuned_separately(data):
    student = Triage(create_classifier(data))
    student.others = [create_classifier(data)]
    tuner = emotune.EICLTuner(match_queue, knobs=SEARCH_SPACE | {"k3": [2]})
    tuned = tuner.compile(student, trainset=[], valset=create_tickets(data.dev[:16]))
    assert (tuned.classifier.k2, tuned.others[0].k2) == (3, 5)
    assert list(tuned.report.effects) == ["classifier.k2", "others[0].k2"]


def test_own_predictor_counts_against_budget_and_is_not_overwritten(data):
    own_lm = create_scripted_lm(lambda prompt: format_response(prompt, "calm"), "scripted/own")
    student, tuner = Triage(create_classifier(data), own_lm), emotune.EICLTuner(match_queue, max_calls=50)
    tuned = tuner.compile(student, trainset=create_tickets(data.dev[:40]))
    call_counts = [len(lm.engine.prompts) for lm in (own_lm, student.classifier.configured_lm)]
    assert all(call_counts) and tuner.report.lm_calls == sum(call_counts) <= 50
    assert isinstance(tuned.report, dspy.Predict)


def test_unparseable_response_of_own_predictor_scores_zero(data, capsys):
    student = Triage(emotune.EICL(data.train, lm="none"), create_scripted_lm("No fields here."))
    tuner = emotune.EICLTuner(match_queue)
    tuner.compile(student, trainset=create_tickets(data.dev[:2]))
    assert tuner.report.before == 0 and "could not parse a response" in capsys.readouterr().err


def test_program_examples_in_trainset_are_held_out(data):
    lm = create_scripted_lm(create_gold_script(data.gold))
    student = Triage(emotune.EICL(data.dev[:40], lm=lm, escalate="all"))
    tuned = emotune.EICLTuner(match_queue, max_calls=40).compile(
        student, trainset=create_tickets(data.dev[:40])
    )
    demo_texts = {text for prompt in lm.engine.prompts for text in re.findall(r"^(.*) -> \w", prompt, re.M)}
    assert demo_texts and not demo_texts & set(map(extract_query_text, lm.engine.prompts))
    assert (tuned.report.in_both, len(tuned.classifier.bank)) == (12, 40)


@pytest.mark.slow
def test_reply_tuner_tunes_held_program():
    class Responder(dspy.Module):
        def __init__(self, lm):
            self.writer = emotune.SupportReply(style="all", shots=0, lm=lm)

        def forward(self, ticket):
            return dspy.Prediction(demo_count=len(self.writer(message=ticket).demos))

    tickets = [
        dspy.Example(ticket=f"My {name} has stopped working.").with_inputs("ticket")
        for name in "abcdefghijkl"
    ]
    tuner = emotune.ReplyTuner(
        lambda example, prediction: prediction.demo_count, knobs={"style": ["all"], "shots": [0, 1]}
    )
    tuned = tuner.compile(Responder(create_scripted_lm("Which device is this on?")), trainset=tickets)
    assert (tuned.writer.shots, tuned.report.gain, tuned.report.encoder_only) == (1, 1, None)


@pytest.mark.parametrize(
    ("tuner", "trainset", "expected_message"),
    [
        (emotune.EICLTuner(), [], "metric must be a function"),
        (emotune.AERTuner(match_queue), [], r"tunes an emotune\.AER, or a dspy\.Module"),
        (emotune.EICLTuner(match_queue), [{"ticket": "Late."}], "list of dspy.Example.*got dict"),
        (emotune.EICLTuner(match_queue), [dspy.Example(ticket="Late.")], "got Example without inputs"),
    ],
)
def test_invalid_module_arguments_are_rejected(data, tuner, trainset, expected_message):
    with pytest.raises(InputError, match=expected_message):
        tuner.compile(Triage(emotune.EICL(data.train, lm="none")), trainset=trainset)
