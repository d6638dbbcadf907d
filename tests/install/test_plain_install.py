"""`pip install .` in a new environment, used from another directory."""

import csv
import json
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import httpx
import pytest

from tests.fakes import FakeServer
from tests.lm.helpers import SMALL_LM

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
INBOX, SURVEY, PAST_REPLIES = (
    ROOT / "examples" / f"{name}.csv" for name in ("inbox", "survey", "past_replies")
)
MAX_INSTALLED_BYTES = 900_000_000
DRAFT = "We're sorry about your parcel. Could you tell us the order number?"


@pytest.fixture(scope="module")
def wheel_directory(tmp_path_factory):
    """Holds the wheels of emotune and of every dependency of the plain install."""
    directory = tmp_path_factory.mktemp("wheels")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "-w", directory, ROOT], check=True)
    return directory


@pytest.fixture(scope="module")
def environment(tmp_path_factory, wheel_directory):
    directory = tmp_path_factory.mktemp("plain")
    venv.create(directory, with_pip=True, symlinks=True)
    pip_install = [directory / "bin" / "pip", "install", "-q", "--no-index", *wheel_directory.glob("*.whl")]
    subprocess.run(pip_install, env=os.environ | {"PYTHONPATH": ""}, check=True)
    (directory / "bin" / "nvidia-smi").symlink_to(sys.executable)  # makes the machine seem to have a GPU
    return directory


@pytest.fixture
def run_emotune(environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("PATH", str(environment / "bin"), prepend=os.pathsep)

    def run(*arguments, expected_status=0):
        result = subprocess.run(["emotune", *arguments], capture_output=True, text=True)
        assert result.returncode == expected_status, result.stderr
        return result

    return run


@pytest.mark.parametrize(
    "platform", ["x86_64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"]
)
def test_every_dependency_is_pure_python_or_has_a_wheel(wheel_directory, tmp_path, platform):
    for wheel in wheel_directory.glob("*-none-any.whl"):  # includes pure source distributions, now built
        (tmp_path / wheel.name).symlink_to(wheel)
    command = [sys.executable, "-m", "uv", "pip", "compile", ROOT / "pyproject.toml", "--only-binary=:all:"]
    result = subprocess.run(
        [*command, "--python-platform", platform, "--find-links", tmp_path],
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "onnxruntime==" in result.stdout


def test_install_is_light(environment):
    files = [path for path in environment.rglob("*") if path.is_file() and not path.is_symlink()]
    assert sum(path.stat().st_size for path in files) <= MAX_INSTALLED_BYTES
    assert not list(environment.glob("lib/*/site-packages/torch"))


@pytest.mark.parametrize("space", ["tiny", "mini", "roberta"])
def test_shipped_space_labels_a_file(run_emotune, space):
    output = run_emotune("label", INBOX, "--labels", "support", "--space", space).stdout
    rows = {row["id"]: row for row in csv.DictReader(output.removeprefix("\ufeff").splitlines())}
    assert len(rows) == 36
    assert (rows["4110"]["predicted_emotion"], rows["4125"]["predicted_emotion"]) == ("happy", "angry")


def test_evaluate_score_report_and_tune_need_no_extra(run_emotune):
    assert "accuracy" in run_emotune("evaluate", SURVEY, "--labels", "fed up,worried,pleased").stdout.lower()
    assert "exploration" in run_emotune("score", PAST_REPLIES).stdout
    run_emotune("report", INBOX, "--by", "channel", "--date-column", "created", "-o", "report.html")
    assert "app review" in Path("report.html").read_text(encoding="utf-8")
    run_emotune("tune", "--examples", SURVEY, "-o", "tuned", "--lm", "none")
    result = run_emotune("label", "--program", "tuned", "--text", "Lovely, thank you!")
    assert json.loads(result.stdout)["predicted_emotion"] == "pleased"


@pytest.mark.parametrize("method", ["eicl", "aer", "icl"])
def test_served_lm_labels(run_emotune, method):
    with FakeServer("worried") as server:
        options = ["--lm", "openai/fake", "--api-base", server.url, "--escalate", "all", "--method", method]
        result = json.loads(run_emotune("label", "--text", "Hm.", "--examples", SURVEY, *options).stdout)
    assert (result["predicted_emotion"], result["decided_by"]) == ("worried", "lm")


def test_embedded_engine_labels_and_drafts(run_emotune):
    options = ["--labels", "joy,sadness", "--escalate", "all", "--lm", SMALL_LM]
    result = json.loads(run_emotune("label", "--text", "What a wonderful day!", *options).stdout)
    assert (result["predicted_emotion"], result["decided_by"]) == ("joy", "lm")
    assert json.loads(run_emotune("reply", "--text", "My parcel has not arrived.").stdout)["draft_reply"]


def test_served_lm_drafts_a_reply(run_emotune):
    with FakeServer(lambda prompt: "emotional" if prompt.endswith("->") else DRAFT) as server:
        options = ["--lm", "openai/fake", "--api-base", server.url]
        assert DRAFT in run_emotune("reply", "--text", "Where is my parcel?", *options).stdout


def test_server_labels(run_emotune, tmp_path, monkeypatch):
    monkeypatch.setenv("EMOTUNE_TOKEN", "test-token")
    command = ["emotune", "serve", "--port", "0", "--labels", "support", "--corrections", tmp_path / "saved"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(match[0] for line in server.stderr if (match := re.search(r"http://[\d.:]+", line)))
            headers = {"Authorization": "Bearer test-token"}
            response = httpx.post(f"{url}/label", json={"text": "I love it!"}, headers=headers, timeout=60)
        finally:
            server.kill()
    assert '"happy"' in response.text


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (["label", INBOX, "-o", "out.csv", "--space", "someone/model"], "encoders"),
        (["train", "--examples", SURVEY, "-o", "trained"], "train"),
        (["reproduce", "e-icl"], "train"),
    ],
)
def test_feature_of_an_extra_stops_with_the_install_command(run_emotune, tmp_path, arguments, extra):
    result = run_emotune(*arguments, expected_status=2)
    assert result.stderr.endswith(f'pip install ".[{extra}]"\n')
    assert (result.stdout, list(tmp_path.iterdir())) == ("", [])
