"""Ties keep the default, and the report says what each hyperparameter does."""

import json
import zlib

import pytest

import emotune
from emotune.lm.meter import metering
from tests.fakes import create_gold_script, create_scripted_lm
from tests.optimizers.test_tuners import answer_correctly_if

SEARCH_SPACE = {
    "k1": [5],
    "k2": [5, 3],
    "k3": [2, 0],
    "alpha": [0.2, 0.0],
    "threshold": [2.0],
    "blend": [1.0],
}


def count_examples(prompt):
    return prompt.count(" -> ")


@pytest.mark.parametrize("noise_percent", [pytest.param(0, marks=pytest.mark.slow), 15])
def test_only_effective_hyperparameter_changes(data, noise_percent):
    def is_correct(prompt):
        return (count_examples(prompt) == 3) != (zlib.crc32(prompt.encode()) % 100 < noise_percent)

    student = emotune.EICL(
        data.train,
        space="tiny",
        lm=create_scripted_lm(answer_correctly_if(data.gold, is_correct)),
        escalate="all",
    )
    tuned = emotune.EICLTuner(knobs=SEARCH_SPACE, max_calls=500).compile(
        student, trainset=[], valset=data.dev[:80]
    )
    assert (tuned.k2, tuned.k3, tuned.alpha) == (3, 2, 0.2)
    effects = tuned.report.effects
    assert list(effects) == ["k2", "k3", "alpha"]
    assert (effects["k2"]["default"], effects["k2"]["value"]) == (5, 3) and effects["k2"]["interval"][0] > 0.3
    assert all(effects[name]["interval"][0] <= 0 <= effects[name]["interval"][1] for name in ("k3", "alpha"))
    assert "k2 3 against 5, " in str(tuned.report)


def test_report_has_lm_name_and_encoder_only_score(data):
    def score_encoder_decision(example, prediction):
        return 0.25 if prediction.decided_by == "encoder" else 1

    student = emotune.EICL(data.train, lm=create_scripted_lm("c0"), escalate="all")
    tuner = emotune.EICLTuner(score_encoder_decision, trials=1)
    report = tuner.compile(student, trainset=[], valset=data.dev[:16]).report
    assert (report.lm, report.before, report.encoder_only) == ("scripted/model", 1, 0.25)
    assert "calls to scripted/model" in str(report) and "encoder alone scores 0.250" in str(report)


def test_unknown_cost_is_null(data, tmp_path):
    student = emotune.EICL(data.train, lm=create_scripted_lm(create_gold_script(data.gold)), escalate="all")

    def run_tuner(program):
        return emotune.EICLTuner(max_calls=4).compile(program, trainset=[], valset=data.dev[:4]).report

    run_tuner(student).write(tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["cost"] is None
    with metering(prices={"scripted/model": (1, 0)}):
        assert run_tuner(student).cost > 0
    report = run_tuner(emotune.EICL(data.train, lm="none"))
    assert (report.cost, report.lm) == (0, None)
