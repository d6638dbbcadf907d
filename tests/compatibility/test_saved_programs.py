"""Programs, DSPy state files and spaces that the release saved."""

import json
import shutil

import pytest

import emotune
from emotune.lm.models import make_lm
from emotune.programs.escalation import EMBEDDED_LM_NAME, SMALL_LM_NAME, Escalation
from emotune.programs.notices import print_notice
from tests.compatibility.comparison import assert_matches, read_fixture
from tests.compatibility.scenarios import (
    API_BASE,
    EXAMPLES,
    LM_NAME,
    PROGRAM_FACTORIES,
    RELEASE_DIRECTORY,
    create_lm,
    predict_results,
    record_run,
)

SNAPSHOTS = read_fixture("snapshots.json")["saved"]
STATE_DIRECTORY = RELEASE_DIRECTORY / "states"


@pytest.mark.parametrize("name", [name for name in SNAPSHOTS if not name.startswith("state-")])
def test_saved_program_matches_snapshot(name, provider, capsys):
    lm = "none" if name == "eicl-encoder" else create_lm()
    program = emotune.load(RELEASE_DIRECTORY / "programs" / name, lm)
    assert capsys.readouterr().err == ""  # no notice of refitting or of discarded settings
    assert_matches(record_run(program, provider), SNAPSHOTS[name])


@pytest.mark.parametrize("name", ["eicl", "aer", "reply"])
def test_state_file_restores_instructions_and_demos(name, provider):
    program = PROGRAM_FACTORIES[name](create_lm())
    program.load(STATE_DIRECTORY / f"{name}.json")
    assert_matches(record_run(program, provider), SNAPSHOTS[f"state-{name}"])


def test_state_file_restores_tuned_hyperparameters():
    program = emotune.EICL(EXAMPLES, k2=2, k3=1, lm=create_lm(), escalate="all")
    program.load(STATE_DIRECTORY / "eicl-tuned.json")
    assert (program.k2, program.k3, program.threshold, program.blend) == (4, 2, 0, 1)


def test_state_file_restores_lm(provider):
    path = STATE_DIRECTORY / "eicl-with-lm.json"
    assert "emotune.lm.models.PrivateLM" in path.read_text()
    program = emotune.EICL(EXAMPLES, escalate="all")
    program.load(path, allow_unsafe_lm_state=True)
    assert type(program.get_lm()) is type(make_lm(LM_NAME, API_BASE))
    assert_matches(record_run(program, provider), SNAPSHOTS["state-eicl"])


def test_new_state_file_keeps_persisted_names(tmp_path):
    program = PROGRAM_FACTORIES["eicl"](create_lm())
    program.set_lm(create_lm())
    program.save(tmp_path / "state.json")
    actual, expected = (
        json.loads((tmp_path / "state.json").read_text()),
        read_fixture("states/eicl-with-lm.json"),
    )
    assert actual["saved_knobs"] == expected["saved_knobs"]
    assert "emotune.lm.models.PrivateLM" in actual["predict"]["lm"].values()


def copy_with_default_lm(name, tmp_path):
    """Return the program as the release saved it when no LM was named."""
    path = shutil.copytree(RELEASE_DIRECTORY / "programs" / name, tmp_path / name) / "emotune.json"
    manifest = json.loads(path.read_text().replace(LM_NAME, SMALL_LM_NAME))
    manifest["knobs"] |= {} if manifest["knobs"]["tuned_for"] else {"threshold": None}
    path.write_text(json.dumps(manifest))
    return path.parent


@pytest.mark.parametrize(
    ("name", "escalation"), [("eicl-tuned", Escalation(0, 1)), ("eicl-optimized", Escalation(0.5, 0.1))]
)
def test_program_tuned_for_former_default_keeps_it(name, escalation, tmp_path, capsys):
    print_notice.cache_clear()
    program = emotune.load(copy_with_default_lm(name, tmp_path))
    assert EMBEDDED_LM_NAME in capsys.readouterr().err
    for loaded in (program, emotune.load(emotune.save(program, tmp_path / "saved again"))):
        assert (loaded.language_model.model, loaded.escalation) == (SMALL_LM_NAME, escalation)
        assert not loaded.uses_short_prompt


def test_untuned_program_gets_new_default_and_escalates_no_row(tmp_path):
    program = emotune.load(copy_with_default_lm("eicl", tmp_path))
    assert (program.lm_name, program.escalation.threshold) == (EMBEDDED_LM_NAME, 0)


def test_trained_space_matches_snapshot():
    program = emotune.EICL(EXAMPLES[:4], space=RELEASE_DIRECTORY / "space", k2=0, lm="none")
    assert_matches(predict_results(program), read_fixture("space-results.json"))


def test_program_with_trained_space_matches_snapshot(capsys):
    program = emotune.load(RELEASE_DIRECTORY / "program-with-space")
    assert capsys.readouterr().err == ""
    assert_matches(predict_results(program), read_fixture("space-results.json"))
