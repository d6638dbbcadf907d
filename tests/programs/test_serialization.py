import json
import os
import random
import shutil
from pathlib import Path

import dspy
import pytest

import emotune
from emotune.core.errors import InputError
from emotune.core.starter_rows import starter_rows
from emotune.lm.models import make_lm
from emotune.programs import baselines
from emotune.programs.escalation import NAMED_LM
from emotune.programs.notices import print_notice
from emotune.spaces.loading import WEIGHTS_DIRECTORY
from tests.fakes import FakeServer, create_scripted_lm

TEXTS = ["I am livid, you have lied to me again!", "Oh, that again.", "Lovely, thanks."]
FORMAT_1 = Path(__file__).parents[1] / "compatibility/stored/format-1"


@pytest.fixture(autouse=True)
def cleared_notices():
    print_notice.cache_clear()


def predict_results(program, rows=TEXTS):
    return [(r.emotion, r.probabilities, r.demos, r.decided_by) for r in program.predict_many(rows)]


def read_all_bytes(directory):
    return b"".join(file.read_bytes() for file in directory.rglob("*") if file.is_file())


def edit_manifest(directory, **changes):
    manifest = json.loads((directory / "emotune.json").read_text())
    (directory / "emotune.json").write_text(json.dumps(manifest | changes))


@pytest.fixture
def saved_directory(examples, tmp_path):
    return emotune.save(emotune.EICL(examples, k2=3), tmp_path / "saved")


@pytest.mark.parametrize(
    "build",
    [
        lambda rows, lm: emotune.EICL(
            rows, lm=lm, k1=2, k2=3, alpha=0.4, threshold=1, blend=0.3, multi_label=True
        ),
        lambda rows, lm: emotune.EICL(
            labels={"cross": "angry at us", "glad": ["pleased"]}, lm=lm, escalate="all"
        ),
        lambda rows, lm: emotune.EICL(rows, space="mini", paper=True, lm=lm),
        lambda rows, lm: emotune.EICL(retriever=emotune.SemanticRetriever(rows, k=2), lm=lm, escalate="all"),
        lambda rows, lm: baselines.zero_shot(rows, lm=lm),
        lambda rows, lm: baselines.ZeroShotTurns(rows, lm=lm, context=2),
    ],
    ids=["knobs", "names", "paper", "semantic", "zero-shot", "turns"],
)
def test_loaded_program_reproduces_prompts_and_results(examples, tmp_path, build):
    first, second = create_scripted_lm("cross"), create_scripted_lm("cross")
    program = build(examples, first)
    program.predict.signature = program.predict.signature.with_instructions("Be brief.")
    program.predict.demos = [dspy.Example(text="A demo.", label="glad", email="pat@example.com")]
    directory = emotune.save(program, tmp_path / "saved")
    assert predict_results(emotune.load(directory, second)) == predict_results(program)
    assert sorted(first.engine.prompts) == sorted(second.engine.prompts) != []
    assert b"pat@example.com" not in read_all_bytes(directory)


@pytest.mark.slow
def test_moved_program_works_in_new_process_with_empty_cache(examples, workspace, run_cli, spawn_cli, capsys):
    shutil.copytree(WEIGHTS_DIRECTORY / "mini", workspace.path / "my-space")
    workspace.write_csv("rows.csv", TEXTS)
    workspace.write_csv("train.csv", [{**row, "customer": "Pat Smith"} for row in examples])
    result = run_cli(
        "tune",
        "--examples",
        "train.csv",
        "--space",
        workspace.path / "my-space",
        "--lm",
        "none",
        "-o",
        "first",
    )
    assert "holds 12 of your texts" in result.stderr
    expected = run_cli("label", "rows.csv", "--examples", "train.csv", "--explain").stdout
    shutil.rmtree("my-space")
    moved = Path(shutil.move("first", "moved"))
    assert str(workspace.path).encode() not in read_all_bytes(moved) and b"Pat Smith" not in read_all_bytes(
        moved
    )
    empty = {**os.environ, "EMOTUNE_CACHE": str(workspace.path / "empty")}
    out, err = spawn_cli("label", "rows.csv", "--program", "moved", "--explain", env=empty).communicate()
    assert out.splitlines() == expected.splitlines(), err
    assert not (workspace.path / "empty/banks").exists()


def test_context_turns_are_saved_only_if_fitted(tmp_path):
    rows = [
        {
            "text": row.text,
            "label": f"c{len(row.labels[0])}",
            "conversation_id": index // 5,
            "speaker": f"Pat{index % 2}",
        }
        for index, row in enumerate(random.Random(0).sample(starter_rows("support"), 320))
    ]
    for count in (320, 40):
        program = emotune.AER(rows[:count], lm="none")
        loaded = emotune.load(emotune.save(program, tmp_path / "saved"))
        assert any(row.context for row in loaded.bank.rows) == (count == 320)
        assert (loaded.classifier.context_parameters == program.classifier.context_parameters).all()
        assert b"Pat1" not in read_all_bytes(tmp_path / "saved")


def test_paraphrases_are_saved_with_program(examples, tmp_path, monkeypatch):
    writer = create_scripted_lm("I am livid with you, this is shameful.", "scripted/writer")
    program = emotune.AER(
        examples, rounds=2, escalate="all", lm=create_scripted_lm("cross"), paraphrase_lm=writer
    )
    program(text="That is outrageous and I am furious.")
    emotune.save(program, tmp_path / "saved")
    monkeypatch.setenv("EMOTUNE_CACHE", str(tmp_path / "empty"))
    lm = create_scripted_lm("cross")
    assert emotune.load(tmp_path / "saved", lm)(text="That is outrageous and I am furious.").lm_calls == 2
    assert "this is shameful" in lm.engine.prompts[1]


def test_saved_server_lm_requires_explicit_selection(examples, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    with FakeServer("scared") as server:
        lm = make_lm("openai/fake", server.url)
        program = emotune.EICL(examples, lm=lm, threshold=1, blend=1)
        program.set_lm(lm)
        program.tuned_for = {"lm": "openai/fake", "threshold": 1, "blend": 1}
        directory = emotune.save(program, tmp_path / "saved")
        assert b"sk-secret" not in read_all_bytes(directory) and b"127.0.0.1" not in read_all_bytes(directory)
        assert emotune.load(directory)(text=TEXTS[0]).decided_by == "encoder" and not server.prompts
        assert "saved with openai/fake" in capsys.readouterr().err
        assert emotune.load(directory, lm)(text=TEXTS[0]).emotion == "scared"
    assert emotune.load(directory, create_scripted_lm("glad")).escalation == NAMED_LM
    assert "tuned for openai/fake, so scripted/model gets its usual" in capsys.readouterr().err
    assert emotune.load(directory, create_scripted_lm("glad"), threshold=1).escalation.threshold == 1


def test_edited_manifest_cannot_name_server(saved_directory):
    settings = json.loads((saved_directory / "emotune.json").read_text())["settings"]
    edit_manifest(saved_directory, settings=settings | {"lm": "openai/gpt-4o"}, lms={"lm": "openai/gpt-4o"})
    assert emotune.load(saved_directory).configured_lm is None


def test_local_lm_path_is_not_saved(examples, tmp_path):
    (tmp_path / "model").mkdir()
    directory = emotune.save(emotune.EICL(examples, lm=f"local/{tmp_path}/model"), tmp_path / "saved")
    assert str(tmp_path).encode() not in read_all_bytes(directory)


def test_changed_space_reencodes_examples(saved_directory, examples, capsys):
    edit_manifest(
        saved_directory,
        space={"name": "sentence-transformers/all-MiniLM-L6-v2", "identity": "old", "method": 1},
    )
    expected = emotune.EICL(examples, k2=3, space="sentence-transformers/all-MiniLM-L6-v2")
    assert predict_results(emotune.load(saved_directory)) == predict_results(expected)
    assert "encoded anew" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda directory: (directory / "arrays.safetensors").write_bytes(b"cut"), "damaged: arrays"),
        (lambda directory: (directory / "examples.json").unlink(), "damaged: examples"),
        (lambda directory: (directory / "emotune.json").write_text("{"), "missing or damaged"),
        (lambda directory: edit_manifest(directory, knobs=None), "damaged"),
        (lambda directory: edit_manifest(directory, knobs={"k1": 5, "k2": -1, "k3": 2}), "whole numbers"),
        (lambda directory: edit_manifest(directory, format=3), "newer emotune"),
        (shutil.rmtree, "no directory"),
    ],
)
def test_damaged_or_newer_directory_is_reported(saved_directory, run_cli, damage, message):
    damage(saved_directory)
    result = run_cli("label", "--text", "Hello", "--program", saved_directory)
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "option",
    [("--labels", "a,b"), ("--space", "mini"), ("--paper",), ("--context", 0), ("--paraphrase-lm", "a/b")],
)
def test_conflicting_options_are_rejected(saved_directory, run_cli, option):
    result = run_cli("label", "--text", "Hello", "--program", saved_directory, *option)
    assert result.exit_code == 2 and option[0][2:].replace("-", "_") in result.stderr


def test_compatible_options_are_applied(saved_directory, run_cli):
    result = json.loads(
        run_cli("label", "--text", "Well.", "--program", saved_directory, "--min-confidence", 1).stdout
    )
    assert result["review"].startswith("unsure")


def test_saving_never_replaces_other_files(saved_directory, examples):
    (saved_directory / "notes.txt").write_text("mine")
    for directory in (
        saved_directory,
        saved_directory / "notes.txt",
        saved_directory.parent,
        WEIGHTS_DIRECTORY / "mini",
    ):
        with pytest.raises(InputError):
            emotune.save(emotune.EICL(examples), directory)
    assert (saved_directory / "notes.txt").read_text() == "mine"


def test_format_1_loads():
    lm = create_scripted_lm("cross")
    eicl, aer = (emotune.load(FORMAT_1 / name, lm, escalate="all") for name in ("eicl", "aer"))
    assert (eicl.labels, eicl.k2, aer.rounds) == (["cross", "glad"], 1, 2)
    assert [program(text="I am furious with you!").emotion for program in (eicl, aer)] == ["cross", "cross"]
    assert "Be brief." in lm.engine.prompts[0] and "A demo. -> glad" in lm.engine.prompts[0]
    assert "You make me livid." in lm.engine.prompts[-1]
    assert emotune.load(FORMAT_1 / "eicl", "none")(text="I love it!").emotion == "glad"
