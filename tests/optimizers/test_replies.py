"""Tuning, optimizing and saving SupportReply."""

import json
from pathlib import Path

import dspy
import pytest

import emotune
from emotune.retrievers.pool import Pool
from tests.fakes import create_scripted_lm
from tests.lm.helpers import SMALL_LM
from tests.optimizers.instruction_optimizers import BETTER_INSTRUCTION, run_gepa, run_mipro

EMOTIONAL_REPLY, INFORMATIONAL_REPLY = "Oh no, how upsetting for you.", "Which device is this on?"


@pytest.fixture(scope="module")
def pairs():
    return [{"message": row.text, "reply": row.reply, "style": row.labels[0]} for row in Pool().rows]


def score_emotional_reply(example, prediction, trace=None, pred_name=None, pred_trace=None):
    return float(prediction.reply == EMOTIONAL_REPLY)


def create_examples(pairs):
    return [dspy.Example(**pair).with_inputs("message") for pair in pairs]


@pytest.mark.slow
def test_tuner_selects_style_and_minimum_shots(pairs, cache_directory):
    emotional_replies = [pair["reply"] for pair in pairs if pair["style"] == "emotional"]
    lm = create_scripted_lm(
        lambda prompt: (
            EMOTIONAL_REPLY
            if sum(reply in prompt for reply in emotional_replies) >= 3
            else INFORMATIONAL_REPLY
        )
    )
    student = emotune.SupportReply(style="informational", shots=1, lm=lm)
    dev = [{"message": f"My {product} has stopped working."} for product in "abcdefghijklmnop"]
    tuner = emotune.ReplyTuner(score_emotional_reply, knobs={"style": ["informational", "emotional"]})
    tuned = tuner.compile(student, trainset=pairs, valset=dev)
    assert (tuned.style, tuned.shots, tuned.report.gain, student.shots) == ("emotional", 3, 1, 1)
    assert len(set(lm.engine.prompts)) == len(lm.engine.prompts)
    assert not any(
        EMOTIONAL_REPLY.encode() in file.read_bytes() for file in cache_directory.glob("notes/*/*")
    )


@pytest.mark.parametrize("optimize", [run_mipro, run_gepa])
def test_optimized_instruction_changes_draft(pairs, optimize):
    lm = create_scripted_lm(
        lambda prompt: EMOTIONAL_REPLY if BETTER_INSTRUCTION in prompt else INFORMATIONAL_REPLY
    )
    student = emotune.SupportReply(pairs[8:], lm=lm)
    compiled = optimize(student, create_examples(pairs[:8]), lm, score_emotional_reply)
    assert [program(message="It broke.").reply for program in (student, compiled)] == [
        INFORMATIONAL_REPLY,
        EMOTIONAL_REPLY,
    ]


def test_prompt_includes_demos_except_current_message(pairs):
    lm = create_scripted_lm(INFORMATIONAL_REPLY)
    demos = [
        {"message": f"@Shop Order 48213 of {product} is late.", "reply": f"About the {product}?"}
        for product in ("tea", "jam")
    ]
    labelled = [{"message": "A labelled text.", "label": "angry"}]
    optimizer = dspy.BootstrapFewShot(score_emotional_reply)
    optimizer.compile(emotune.SupportReply(lm=lm), trainset=create_examples(demos + labelled))(
        message=demos[0]["message"]
    )
    prompt = lm.engine.prompts[-1]
    assert [text in prompt for text in ("the tea?", "the jam?", "A labelled text.")] == [False, True, False]


def test_saved_program_preserves_prompts_and_style_labels(pairs, tmp_path, monkeypatch, run_cli):
    unlabelled_pairs = [
        {"message": pair["message"], "reply": pair["reply"], "agent_email": "pat@x.org"} for pair in pairs[:6]
    ]
    original_lm, loaded_lm, style_lm = (
        create_scripted_lm(EMOTIONAL_REPLY),
        create_scripted_lm(EMOTIONAL_REPLY),
        create_scripted_lm("emotional", "scripted/sorter"),
    )
    program = emotune.SupportReply(
        unlabelled_pairs, style="emotional", shots=2, guidelines="Be kind.", lm=original_lm, style_lm=style_lm
    )
    program(message="It broke.")
    directory = emotune.save(program, tmp_path / "saved")
    monkeypatch.setenv("EMOTUNE_CACHE", str(tmp_path / "empty"))
    assert emotune.load(directory, loaded_lm)(message="It broke.").reply == EMOTIONAL_REPLY
    assert loaded_lm.engine.prompts == original_lm.engine.prompts
    assert "pat@x.org" not in (directory / "examples.json").read_text()
    assert run_cli("reply", "--text", "Hi", "--program", directory, "--shots", 0).exit_code == 2
    assert "emotune reply" in run_cli("label", "--text", "Hi", "--program", directory).stderr

    program.save(tmp_path / "state.json")
    (restored := emotune.SupportReply()).load(tmp_path / "state.json")
    assert (restored.style, restored.shots) == ("emotional", 2)


def test_format_1_program_loads():
    lm = create_scripted_lm(EMOTIONAL_REPLY)
    program = emotune.load(Path(__file__).parents[1] / "compatibility/stored/format-1/reply", lm)
    assert program(message="My box is late.").reply == EMOTIONAL_REPLY
    assert "Be kind." in lm.engine.prompts[0] and "So sorry about the wait." in lm.engine.prompts[0]


@pytest.mark.slow
def test_tune_and_reply_commands_with_real_lm(pairs, workspace, run_cli):
    workspace.write_csv("pairs.csv", pairs)
    result = run_cli(
        "tune",
        "--method",
        "reply",
        "--examples",
        "pairs.csv",
        "-o",
        "tuned",
        "--lm",
        SMALL_LM,
        "--max-calls",
        24,
    )
    report = json.loads((workspace.path / "tuned/tuning/report.json").read_text())
    assert result.exit_code == 0 and 8 <= report["lm_calls"] <= 24 and report["metric"] == "empathy"
    draft = json.loads(run_cli("reply", "--text", "My parcel is a week late.", "--program", "tuned").stdout)
    assert draft["draft_reply"] or draft["review"]
