import os
import re
import signal
import socket
from http.client import HTTPConnection
from types import SimpleNamespace

import httpx
import pytest

from emotune.cli.dispatch import emotune
from emotune.cli.serve import _create_access_policy, serve
from emotune.web import app
from tests.web.helpers import upload_file, wait_until


def parse_options(*arguments):
    return serve.make_context("serve", list(arguments), **emotune.context_settings).params


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    monkeypatch.delenv("EMOTUNE_TOKEN", raising=False)
    monkeypatch.setenv("EMOTUNE_CORRECTIONS", str(tmp_path / "corrections"))


def test_token_is_random_unless_configured(monkeypatch):
    default = _create_access_policy(parse_options())
    assert default.host == "127.0.0.1"
    assert default.requires_token("/corrections") and not default.requires_token("/label")
    exposed_arguments = [("--host", "0.0.0.0"), ("--host", "::"), ("--allow-host", "feel.example")]
    exposed = [_create_access_policy(parse_options(*arguments)) for arguments in exposed_arguments]
    assert all(policy.requires_token("/label") for policy in exposed)
    tokens = {policy.token for policy in [default, *exposed]}
    assert len(tokens) == 4 and all(len(token) >= 32 for token in tokens)
    monkeypatch.setenv("EMOTUNE_TOKEN", "sesame")
    configured = _create_access_policy(parse_options())
    assert configured.token == "sesame" and configured.requires_token("/label")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dry-run"], "No such option"),
        (["--allow-host", "*"], "one host name"),
        (["--reply-column", "answer"], "require --reply-examples"),
        (["--reply-program", "saved", "--shots", "2"], "conflicts with --reply-program"),
        (["--style", "emotional"], "written by an LM"),
        (["--label-column", "mood"], "requires --examples"),
        (["--examples", "absent.csv"], "does not exist"),
    ],
)
def test_invalid_option_prints_one_line_error(run_cli, workspace, arguments, message):
    result = run_cli("serve", "--port", 0, "--lm", "none", *arguments)
    assert result.exit_code == 2 and message in result.stderr and result.stderr.count("\n") == 1


def test_port_in_use_prints_error(run_cli):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        result = run_cli("serve", "--port", occupied_socket.getsockname()[1])
    assert result.exit_code == 2 and "Change --port" in result.stderr


@pytest.fixture
def start_server(run_cli, monkeypatch):
    """Run the command with a stub server that returns immediately."""
    monkeypatch.setattr(app, "create_server", lambda _: SimpleNamespace(run=lambda _: None))
    monkeypatch.setattr("gc.freeze", lambda: None)
    return lambda *arguments: run_cli("serve", "--port", 0, *arguments)


def test_sheet_option_does_not_apply_to_examples(start_server, workspace, examples):
    workspace.write_csv("examples.csv", examples)
    assert start_server("--examples", "examples.csv", "--sheet", "Answers").exit_code == 0


def test_reply_examples_accept_column_and_encoding_options(start_server, workspace):
    (workspace.path / "past.csv").write_text("a,b\nMy café order is late,So sorry.\n", encoding="cp850")
    arguments = ["--reply-examples", "past.csv", "--text-column", "a", "--reply-column", "b"]
    result = start_server(*arguments, "--examples-encoding", "cp850")
    assert result.exit_code == 0 and "read as cp850, text from 'a', replies from 'b'" in result.stderr
    assert "Give --style-column" in start_server(*arguments, "--style-column", "c").stderr


@pytest.mark.slow
def test_corrections_persist_across_restart(spawn_cli, workspace, examples):
    workspace.write_csv("examples.csv", examples)
    text, environment = "I am so happy with it", {**os.environ, "EMOTUNE_TOKEN": "sesame"}
    for expected in ("glad", "scared"):
        server = spawn_cli(
            "serve", "--port", 0, "--examples", "examples.csv", "--lm", "none", env=environment
        )
        output = ""
        while not (address := re.search(r"http://127\.0\.0\.1:\d+", output)):
            output += server.stderr.readline() or pytest.fail(output)
        with httpx.Client(
            base_url=address[0], headers={"Authorization": "Bearer sesame"}, timeout=60
        ) as client:
            assert client.post("/label", json={"text": text}).json()["emotion"] == expected
            assert "name an LM" in client.post("/reply", json={"text": text}).json()["detail"]
            client.post("/corrections", json={"text": text, "label": "scared"}).raise_for_status()
        server.send_signal(signal.SIGINT)
        output += "".join(server.communicate(timeout=60))
        assert server.returncode == 0 and not re.search(f"sesame|{text}|Traceback", output)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no SIGHUP")
@pytest.mark.parametrize("signal_name", ["SIGHUP", "SIGTERM"])
def test_signal_deletes_complete_and_partial_uploads(spawn_cli, tmp_path, signal_name):
    (temporary_directory := tmp_path / "temporary").mkdir()
    server = spawn_cli(
        *("serve", "--port", 0, "--labels", "four", "--lm", "none"),
        env={**os.environ, "TMPDIR": str(temporary_directory)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # pytest may run under nohup
    )
    link = next(match for line in server.stderr if (match := re.search(r"http://(\S+)/#token=(\S+)", line)))
    headers = {"Authorization": f"Bearer {link[2]}"}
    with httpx.Client(base_url=f"http://{link[1]}", headers=headers, timeout=60) as client:
        upload_file(client, "text\nMy parcel is late.\n")
    connection = HTTPConnection(link[1])
    connection.request("POST", "/files", "text\n", {**headers, "Content-Length": "1000"})
    wait_until(lambda: len(list(temporary_directory.glob("emotune-*"))) == 2)
    server.send_signal(getattr(signal, signal_name))
    _, error_output = server.communicate(timeout=60)
    connection.close()
    assert list(temporary_directory.glob("emotune-*")) == []
    assert "Traceback" not in error_output
