"""Validation of the engine options, without starting Ray."""

import socket
import sys

import pytest

RAY_ARGUMENTS = ["in.csv", "--engine", "ray"]


@pytest.fixture(autouse=True)
def forbid_ray_session(workspace, monkeypatch):
    workspace.write_csv("in.csv", ["Hello."])
    monkeypatch.setattr(
        "emotune.jobs.ray.distributed_task.open_ray_session", lambda *_: pytest.fail("Ray was started")
    )


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["in.csv", "--workers", 2], "--workers requires --engine ray"),
        (["in.csv", "--ray-address", "127.0.0.1:1"], "--ray-address requires --engine ray"),
        (["--text", "Hi", "--engine", "ray"], "Remove it to use --text"),
        ([*RAY_ARGUMENTS, "--ray-address", "auto"], "HOST:PORT"),
        ([*RAY_ARGUMENTS, "--ray-address", "ray://127.0.0.1:10001"], "HOST:PORT"),
        ([*RAY_ARGUMENTS, "--rows-per-file", 5], "requires a directory"),
        ([*RAY_ARGUMENTS, "--rows-per-file", 5, "-o", "out.xlsx"], "requires a directory"),
        ([*RAY_ARGUMENTS, "-o", "in.csv"], "never overwritten"),
    ],
)
def test_invalid_engine_options_exit_with_status_2(run_cli, arguments, expected_message):
    result = run_cli("label", *arguments)
    assert result.exit_code == 2 and expected_message in result.stderr


def test_unreachable_address_fails_before_reading_input(run_cli):
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))  # never listens, so the connection is refused
        result = run_cli(
            "label", *RAY_ARGUMENTS, "--ray-address", f"127.0.0.1:{bound_socket.getsockname()[1]}"
        )
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1) and "Cannot connect" in result.stderr


def test_missing_ray_error_has_install_command(run_cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    result = run_cli("label", *RAY_ARGUMENTS)
    assert result.exit_code == 2 and 'pip install ".[ray]"' in result.stderr


def test_dry_run_does_not_start_ray(run_cli):
    result = run_cli("label", *RAY_ARGUMENTS, "--lm", "openai/m", "--escalate", "all", "--dry-run")
    assert result.exit_code == 0 and "1 of 1 texts would be sent" in result.stdout
