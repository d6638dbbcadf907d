import json
import re
import time
import zlib

import dspy
import numpy as np
import pytest

import emotune
from emotune.core.errors import InputError
from emotune.core.records import Row
from emotune.lm.meter import metering
from emotune.lm.models import make_lm
from emotune.metrics.classification import ConfusionCounts
from emotune.optimizers import splits
from emotune.optimizers.scoring import F1Scorer
from emotune.spaces.encoders.encoder import Encoder
from tests.fakes import FakeServer, create_gold_script, create_scripted_lm, extract_query_text
from tests.lm.helpers import SMALL_LM

SMALL_SEARCH_SPACE = {"k1": [5], "k2": [1, 5], "k3": [2], "alpha": [0.2]}


def compute_accuracy(program, rows):
    return np.mean(
        [result.emotion == row["label"] for result, row in zip(program.predict_many(rows), rows, strict=True)]
    )


def answer_correctly_if(gold, condition):
    """Return a script that gives the gold label if `condition(prompt)`, and otherwise a wrong one."""
    correct_response = create_gold_script(gold)
    return lambda prompt: (
        correct_response(prompt) if condition(prompt) else "c1" if correct_response(prompt) == "c0" else "c0"
    )


def test_accurate_lm_raises_threshold_and_gain_generalizes(data):
    lm = create_scripted_lm(create_gold_script(data.gold))
    student = emotune.EICL(lm=lm, threshold=0.3)
    before = student.compute_identity()
    tuner = emotune.EICLTuner(metric="macro_f1", max_calls=300)
    tuned = tuner.compile(student, trainset=data.train, valset=data.dev)
    report = tuned.report
    assert (report is tuner.report, report.kept, student.compute_identity(), student.report) == (
        True,
        False,
        before,
        None,
    )
    assert 0 < report.interval[0] < report.gain < report.interval[1]
    assert report.searched + report.checked <= len(data.dev)
    assert report.lm_calls == len(lm.engine.prompts) == len(set(lm.engine.prompts)) <= 300
    assert 0.3 < tuned.threshold < 0.9 and set(tuned.bank.texts) == {row["text"] for row in data.train}
    assert (
        compute_accuracy(tuned, data.test)
        > compute_accuracy(emotune.EICL(data.train, lm=lm, threshold=0.3), data.test) + 0.15
    )


def test_inaccurate_lm_sets_threshold_to_zero(data):
    lm = create_scripted_lm(answer_correctly_if(data.gold, lambda _: False))
    student = emotune.EICL(data.train, lm=lm, escalate="all")
    tuned = emotune.EICLTuner(knobs=SMALL_SEARCH_SPACE).compile(student, trainset=data.train, valset=data.dev)
    assert (tuned.threshold, tuned.report.calls_a_row, tuned.k2) == (0, [1, 0], 5)


def test_gain_only_on_search_rows_is_rejected(data):
    search_texts = {
        row.text
        for row in splits.split_dev_rows([Row(result["text"], (result["label"],)) for result in data.dev], 0)[
            0
        ]
    }
    overfitted_response = answer_correctly_if(
        data.gold, lambda prompt: extract_query_text(prompt) in search_texts
    )
    student = emotune.EICL(data.train, lm=create_scripted_lm(overfitted_response), threshold=0)
    tuned = emotune.EICLTuner(knobs=SMALL_SEARCH_SPACE).compile(student, trainset=[], valset=data.dev)
    assert tuned.report.found["threshold"] > 0 > tuned.report.gain
    assert tuned.report.kept and tuned.compute_identity() == student.compute_identity()


def test_paper_mode_is_preserved_and_best_k2_is_selected(data):
    lm = create_scripted_lm(answer_correctly_if(data.gold, lambda prompt: prompt.count(" -> ") == 3))
    student = emotune.EICL(data.train, space="mini", paper=True, k1=0, k2=0, k3=0, lm=lm)
    tuner = emotune.EICLTuner(knobs={"k1": [0], "k3": [0]}, max_calls=400)
    tuned = tuner.compile(student, trainset=data.train, valset=data.dev)
    assert (tuned.k2, tuned.paper, tuned.escalation, tuned.report.gain) == (3, True, student.escalation, 1)
    rows = [trial["rows"] for trial in tuned.report.trials]
    assert rows.count(min(rows)) > 2 * rows.count(max(rows))  # poor configurations are pruned early


@pytest.mark.slow
def test_within_selects_cheapest_close_configuration(data):
    student = emotune.EICL(data.train, lm=create_scripted_lm(create_gold_script(data.gold)), escalate="all")
    default_report, tolerant_report = (
        emotune.EICLTuner(knobs=SMALL_SEARCH_SPACE, within=within)
        .compile(student, trainset=[], valset=data.dev)
        .report
        for within in (None, 0.3)
    )
    assert default_report.kept and not tolerant_report.kept
    assert (
        tolerant_report.calls_a_row[1] < 0.9
        and tolerant_report.gain >= -0.3
        and tolerant_report.knobs["k2"] == 1
    )


def test_post_hoc_scores_match_program_scores(data):
    lm = create_scripted_lm(answer_correctly_if(data.gold, lambda prompt: zlib.crc32(prompt.encode()) % 4))
    objective, split = emotune.EICLTuner().create_objective(emotune.EICL(lm=lm), data.train, data.dev[:20])
    measurements = objective.evaluate({"k2": 3}, split.dev_rows)
    assert len(lm.engine.prompts) == 20 < len(measurements)
    for measurement in measurements[::11]:
        assert measurement.score == compute_accuracy(
            objective.create_variant(measurement.hyperparameters), data.dev[:20]
        )


def test_each_text_is_encoded_once(data, monkeypatch):
    student, encoded_texts, encode = (
        emotune.EICL(data.train, lm=create_scripted_lm("c0")),
        [],
        Encoder.__call__,
    )
    student(text="Warm up.")
    monkeypatch.setattr(
        Encoder, "__call__", lambda self, texts: encoded_texts.extend(texts) or encode(self, texts)
    )
    emotune.EICLTuner(max_calls=150).compile(student, trainset=[], valset=data.dev[:40])
    assert len(encoded_texts) == len(set(encoded_texts)) >= 40


@pytest.mark.parametrize("calls", [0, 5, 60])
def test_max_calls_is_never_exceeded(data, calls):
    lm = create_scripted_lm(create_gold_script(data.gold))
    tuned = emotune.EICLTuner(max_calls=calls).compile(
        emotune.EICL(lm=lm), trainset=data.train, valset=data.dev
    )
    assert len(lm.engine.prompts) <= calls
    assert ("budget is too small" in str(tuned.report)) == (calls < 60)


def test_max_cost_and_max_seconds_are_never_exceeded(data):
    student = emotune.EICL(data.train, lm=create_scripted_lm(lambda _: time.sleep(0.1) or "c0"))
    assert (
        0.5
        < emotune.EICLTuner(max_seconds=2).compile(student, trainset=[], valset=data.dev).report.seconds
        < 3
    )
    student = emotune.EICL(data.train, lm=create_scripted_lm("c0"))
    with metering(prices={"scripted/model": (1, 0)}) as meter:
        emotune.EICLTuner(max_cost=0.02).compile(student, trainset=[], valset=data.dev)
    assert 0.005 < meter.cost <= 0.02


@pytest.mark.slow
def test_resumed_search_matches_uninterrupted_search(data, cache_directory):
    correct_response, interrupt_after = create_gold_script(data.gold), [0]

    def run_tuner(server):
        def interrupt_search(_):
            if 0 < interrupt_after[0] < len(server.prompts):
                raise KeyboardInterrupt

        student = emotune.EICL(data.train, lm=make_lm("openai/fake", server.url), threshold=0.3)
        return (
            emotune.EICLTuner(max_calls=120, on_trial=interrupt_search)
            .compile(student, trainset=[], valset=data.dev)
            .report
        )

    with (
        FakeServer(correct_response) as uninterrupted_server,
        FakeServer(correct_response) as interrupted_server,
    ):
        expected, interrupt_after[0] = run_tuner(uninterrupted_server), 30
        with pytest.raises(KeyboardInterrupt):
            run_tuner(interrupted_server)
        interrupt_after[0] = 0
        resumed = run_tuner(interrupted_server)
    assert (resumed.trials, resumed.gain) == (expected.trials, expected.gain)
    assert (
        resumed.recalled_calls > 30
        and len(set(interrupted_server.prompts)) == len(interrupted_server.prompts) <= 120
    )
    [cache_path] = cache_directory.glob("notes/*/notes.sqlite")
    assert cache_path.stat().st_mode & 0o077 == 0
    assert not any(text[:20].encode() in cache_path.read_bytes() for text in data.gold)


def test_responses_are_not_shared_between_engines_with_same_name(data):
    for _ in range(2):
        lm = create_scripted_lm("c0")
        emotune.EICLTuner(max_calls=30).compile(emotune.EICL(data.train, lm=lm), trainset=[], valset=data.dev)
        assert len(lm.engine.prompts) > 15


def test_examples_in_valset_are_excluded_during_tuning(data, capsys):
    uppercase_rows = [{**row, "text": row["text"].upper()} for row in data.dev[:3]]
    student = emotune.EICL(data.train + data.dev[3:5], lm="none")
    assert (
        len(
            emotune.EICLTuner().create_objective(student.deepcopy(), uppercase_rows, data.dev)[0].program.bank
        )
        == 8
    )
    tuned = emotune.EICLTuner().compile(student, trainset=uppercase_rows, valset=data.dev)
    assert (tuned.report.in_both, len(tuned.bank)) == (5, 13)
    assert "left out while tuning: 5." in capsys.readouterr().err
    assert "nothing to tune" in str(tuned.report)


def test_held_out_examples_are_restored_without_valset(data):
    lm = create_scripted_lm(create_gold_script(data.gold))
    examples = [dspy.Example(text=row["text"], emotion=row["label"]).with_inputs("text") for row in data.dev]
    tuned = emotune.EICLTuner(max_calls=80).compile(emotune.EICL(lm=lm), trainset=iter(examples))
    demo_texts = {text for prompt in lm.engine.prompts for text in re.findall(r"^(.*) -> \w", prompt, re.M)}
    assert demo_texts and not demo_texts & set(map(extract_query_text, lm.engine.prompts))
    assert len(tuned.bank) == len(data.dev)


def test_splits_do_not_divide_conversations(data):
    rows = [{**row, "conversation_id": index // 6} for index, row in enumerate(data.dev)]
    _, split = emotune.EICLTuner().create_objective(emotune.EICL(lm="none"), rows, None)
    groups = [
        {row.conversation for row in part}
        for part in (split.example_rows, *splits.split_dev_rows(split.dev_rows, 0))
    ]
    assert all(groups) and sum(map(len, groups)) == len(set.union(*groups)) == 20


def test_custom_metric_receives_user_fields(data):
    def reward_encoder_decision(example, prediction, trace, pred_name, pred_trace):
        return dspy.Prediction(score=example.weight * (prediction.decided_by == "encoder"))

    student = emotune.EICL(data.train, lm=create_scripted_lm(create_gold_script(data.gold)), escalate="all")
    dev = [{**row, "weight": 2} for row in data.dev[:30]]
    report = (
        emotune.EICLTuner(reward_encoder_decision, knobs=SMALL_SEARCH_SPACE)
        .compile(student, trainset=[], valset=dev)
        .report
    )
    assert (report.metric, report.knobs["threshold"], report.gain) == ("reward_encoder_decision", 0, 2)


@pytest.mark.parametrize("name", ["macro_f1", "weighted_f1"])
def test_f1_scorer_matches_confusion_counts(name):
    pairs = [("a", "a"), ("a", "b"), ("b", "b"), ("ab", "b"), ("c", ""), ("a", "d")]
    scorer = F1Scorer(name, "abcde")
    counts = [
        scorer.compute_counts(Row("", tuple(gold)), dspy.Prediction(emotions=predicted))
        for gold, predicted in pairs
    ]
    assert scorer.compute_score(np.sum(counts, axis=0)) == pytest.approx(
        getattr(ConfusionCounts(pairs), name)
    )


def test_aer_tuner_selects_useful_context(data):
    correct_response = answer_correctly_if(data.gold, lambda prompt: prompt.count("Earlier:") >= 2)
    lm, writer = (
        create_scripted_lm(correct_response),
        create_scripted_lm(lambda prompt: f"So {len(prompt)}", "scripted/writer"),
    )
    dev = [{**row, "context": ["Hello.", "How can I help?", "Go on."]} for row in data.dev[:40]]
    student = emotune.AER(data.train, context=0, paper=True, lm=lm, paraphrase_lm=writer)
    tuned = emotune.AERTuner(max_calls=500).compile(student, trainset=[], valset=dev)
    assert tuned.context >= 2 and (tuned.rounds, student.context) == (5, 0)  # the rounds tie
    assert len(set(lm.engine.prompts)) == len(lm.engine.prompts)
    assert tuned.report.lm_calls == len(lm.engine.prompts) + len(writer.engine.prompts) <= 500


@pytest.mark.parametrize(
    "settings",
    [{"metric": "f2"}, {"max_calls": -1}, {"within": "a"}, {"trials": 0}, {"knobs": {"k9": [1]}},
     {"knobs": {"k2": [-1]}}, {"knobs": {"k2": ["a", 1]}}, {"metric": lambda example, prediction: None}],
)  # fmt: skip
def test_invalid_arguments_are_rejected(data, settings):
    with pytest.raises(InputError):
        emotune.EICLTuner(**settings).compile(
            emotune.EICL(lm=create_scripted_lm("c0")), trainset=data.dev[:40]
        )


def test_tuner_and_report_have_short_reprs(data):
    tuner = emotune.EICLTuner(max_calls=5)
    report = tuner.compile(emotune.EICL(data.train, lm="none"), trainset=[], valset=data.dev[:4]).report
    assert repr(tuner) == "EICLTuner(metric='accuracy', max_calls=5, trials=24)"
    assert repr(report) == "TuningReport(metric='accuracy', kept=True, gain=0.0, knobs={})"


def test_errors_name_python_arguments():
    with pytest.raises(InputError, match=r"^max_calls must be a finite number >= 0, got -1"):
        emotune.EICLTuner(max_calls=-1)


def test_invalid_student_and_valset_are_rejected(data):
    student = emotune.EICL(data.train, lm="none")
    with pytest.raises(InputError, match=r"tunes an emotune\.AER"):
        emotune.AERTuner().compile(student, trainset=data.train)
    with pytest.raises(InputError, match="Every example is also a dev row"):
        emotune.EICLTuner().compile(student, trainset=data.train, valset=data.train)
    with pytest.raises(InputError, match="No dev row"):
        emotune.EICLTuner().compile(student, trainset=[], valset=[{"text": "Hello.", "label": "other"}])


@pytest.mark.slow
def test_tune_command_saves_program_and_plots(data, workspace, run_cli):
    workspace.write_csv("train.csv", data.train)
    workspace.write_csv("dev.csv", data.dev)
    workspace.write_csv("test.csv", data.test)
    with FakeServer(create_gold_script(data.gold)) as server:
        lm = ("--lm", "openai/fake", "--api-base", server.url)
        command = (
            "tune",
            "--examples",
            "train.csv",
            "--dev",
            "dev.csv",
            "-o",
            "tuned",
            "--threshold",
            0.3,
            *lm,
        )
        dry_run = run_cli(*command, "--max-calls", 150, "--dry-run")
        assert (dry_run.exit_code, server.prompts, "tuned" in workspace.list_files()) == (0, [], False)
        assert 50 < int(re.search(r"Emotion: (\d+) calls", dry_run.stdout)[1]) <= 160
        result = run_cli(*command, "--max-calls", 150)
        assert result.exit_code == 0 and "95% interval" in result.stdout and "Trial 2" in result.stderr
        assert (
            json.loads(run_cli("evaluate", "test.csv", "--program", "tuned", "--json", *lm).stdout)[
                "accuracy"
            ]
            > 0.8
        )
        assert run_cli(*command).exit_code == 2
    files = sorted(path.name for path in (workspace.path / "tuned/tuning").iterdir())
    assert files == ["cost.png", "knobs.png", "report.json", "trials.csv"]
    assert {"k1", "k2", "k3", "alpha", "threshold", "blend", "score"} < set(
        workspace.read_csv("tuned/tuning/trials.csv")[0]
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["EICL", "AER"])
def test_tuning_with_real_lm(examples, kind):
    dev = [{**row, "text": f"Well. {row['text']}"} for row in examples]
    search_space = SMALL_SEARCH_SPACE if kind == "EICL" else {"context": [0], "rounds": [1, 2]}
    student = getattr(emotune, kind)(examples, lm=SMALL_LM, **({} if kind == "EICL" else {"rounds": 1}))
    report = (
        getattr(emotune, f"{kind}Tuner")(knobs=search_space).compile(student, trainset=[], valset=dev).report
    )
    assert report.lm_calls >= 6 and report.checked == 6 and report.before > 0.6
