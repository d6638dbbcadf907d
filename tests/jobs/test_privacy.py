"""Runs commands under strace, in an isolated network namespace with no external route."""

import os
import re
import shutil
import subprocess

import pytest

from emotune.core.hub import EMBEDDED_MODEL, SEMANTIC_MODEL, fetch_model
from tests.lm.helpers import SMALL_LM

ISOLATION_COMMAND = ["unshare", "--map-root-user", "--net"]
SECRET = "My zebra quartzite invoice is infuriating."
pytestmark = pytest.mark.skipif(
    not (shutil.which("unshare") and shutil.which("strace"))
    or subprocess.run([*ISOLATION_COMMAND, "true"], check=False, capture_output=True).returncode != 0,
    reason="needs strace and network namespaces",
)


@pytest.fixture
def run_traced(workspace, spawn_cli, tmp_path_factory):
    """Return a function that runs a command, and returns its status, stderr and connection attempts."""
    home, trace_path = tmp_path_factory.mktemp("user"), tmp_path_factory.mktemp("trace") / "calls"

    def run_command(*arguments, has_model_cache=True):
        from huggingface_hub.constants import HF_HUB_CACHE

        environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home)}
        environment |= {"HF_HUB_CACHE": HF_HUB_CACHE} if has_model_cache else {}
        strace = [
            "strace",
            "-f",
            "--seccomp-bpf",
            "-e",
            "trace=connect,sendto,sendmsg,sendmmsg",
            "-o",
            trace_path,
        ]
        process = spawn_cli(*arguments, command_prefix=[*ISOLATION_COMMAND, *strace], env=environment)
        stderr = process.communicate()[1]
        return process.returncode, stderr, re.findall(r".*AF_INET.*", trace_path.read_text())

    run_command.home = home
    workspace.write_csv("in.csv", [SECRET])
    return run_command


@pytest.mark.parametrize(
    "options",
    [
        ["--lm", "none"],
        pytest.param(["--lm", SMALL_LM, "--prompt", "short", "--escalate", "all"], marks=pytest.mark.slow),
        pytest.param(["--lm", SMALL_LM, "--method", "icl"], marks=pytest.mark.slow),
    ],
    ids=" ".join,
)
def test_local_run_opens_no_connection_and_stores_no_text(workspace, run_traced, examples, options):
    fetch_model(SMALL_LM.removeprefix("local/")), fetch_model(SEMANTIC_MODEL)
    workspace.write_csv("examples.csv", examples)
    status, stderr, attempts = run_traced(
        "label", "in.csv", "-o", "out.csv", "--examples", "examples.csv", *options
    )
    assert (status, attempts) == (0, [])
    assert "zebra" not in stderr
    assert workspace.list_files() == [".out.csv.emotune-metadata", "examples.csv", "in.csv", "out.csv"]
    assert not [
        path for path in run_traced.home.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()
    ]


def test_missing_model_without_network_reports_download_failure(run_traced):
    status, stderr, attempts = run_traced("label", "in.csv", "--escalate", "all", has_model_cache=False)
    assert status == 2
    assert f"{EMBEDDED_MODEL} is not on this machine, and its download failed (ConnectError" in stderr
    assert attempts, "strace saw no attempt to download, so it could not have detected a leak either"
