"""Runs a job that starts a local Ray cluster, under strace in a loopback-only network namespace."""

import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ISOLATION_COMMAND = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


@pytest.mark.slow
def test_local_cluster_uses_only_loopback_and_cleans_up_on_sigint(workspace, spawn_cli, tmp_path_factory):
    if not all(map(shutil.which, ("unshare", "strace"))) or subprocess.call([*ISOLATION_COMMAND, "true"]):
        pytest.skip("needs strace, ip and network namespaces")
    workspace.write_csv("in.csv", [f"Order {number} has still not come. " * 9 for number in range(20_000)])
    trace_path = tmp_path_factory.mktemp("trace") / "calls"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendmmsg", "-o", trace_path]
    arguments = ["label", "in.csv", "-o", "out", "--engine", "ray", "--workers", 1]
    job = spawn_cli(
        *arguments,
        command_prefix=["env", "--default-signal=INT", *ISOLATION_COMMAND, *strace],
        start_new_session=True,
    )
    while not any("MapBatches" in command for command in _get_child_commands(job).values()):
        assert job.poll() is None, job.communicate()
        time.sleep(0.3)
    child_commands = _get_child_commands(job)
    temporary_directory = re.search(r"--temp_dir=(\S+)", " ".join(child_commands.values()))[1]
    os.killpg(job.pid, signal.SIGINT)  # as a terminal does
    stdout, stderr = job.communicate(timeout=120)  # strace ends with the last process that it follows
    assert (job.returncode, stdout) == (130, "")
    assert stderr.split("\n")[1:] == ["", "emotune: Interrupted. Run the same command to resume.", ""]
    assert not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in child_commands)
    assert not Path(temporary_directory).exists() and "out" not in workspace.list_files()
    hosts = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"(?:::ffff:)?(.*?)"', trace_path.read_text())
    assert hosts and set(hosts) <= {"127.0.0.1", "::1"}


def _get_child_commands(job):
    commands = {}
    for process in psutil.Process(job.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            commands[process] = " ".join(process.cmdline())
    return commands
