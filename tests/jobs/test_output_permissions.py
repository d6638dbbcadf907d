"""An output is readable by no account that cannot read its input."""

import errno
import io
import os
import stat
import sys

import pytest

from emotune.jobs.permissions import get_output_mode

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX permissions and locks")
CONVERSATION = "conversation_id,speaker,text\n1,customer,My parcel is late again.\n"


@pytest.fixture(autouse=True)
def default_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


def create_input(root, directory_mode, file_mode=0o644):
    (path := root / "tickets" / "march" / "in.csv").parent.mkdir(parents=True)
    path.write_text(CONVERSATION)
    path.chmod(file_mode)
    (root / "tickets").chmod(directory_mode)
    return path


@pytest.mark.parametrize(
    ("directory_mode", "file_mode", "expected_mode"),
    [
        (0o755, 0o644, 0o644),
        (0o711, 0o644, 0o644),
        (0o755, 0o640, 0o640),
        (0o755, 0o604, 0o600),
        (0o750, 0o644, 0o640),
        (0o744, 0o644, 0o600),
        (0o700, 0o666, 0o600),
    ],
)
def test_mode_follows_the_input_and_its_directories(tmp_path, directory_mode, file_mode, expected_mode):
    path = create_input(tmp_path, directory_mode, file_mode)
    (tmp_path / "link.csv").symlink_to(path)
    assert get_output_mode([path], tmp_path) == expected_mode
    assert get_output_mode([tmp_path / "link.csv"], tmp_path) == expected_mode


def test_directory_above_both_files_does_not_restrict_the_mode(tmp_path):
    path = create_input(tmp_path, 0o700)
    assert get_output_mode([path], path.parent) == 0o644


def test_group_permission_is_not_granted_to_another_group(tmp_path, monkeypatch):
    path = create_input(tmp_path, 0o755, 0o640)
    fields = list(path.stat())
    fields[stat.ST_GID] += 1
    monkeypatch.setattr(os, "fstat", lambda _: os.stat_result(fields))
    assert get_output_mode([path], tmp_path) == 0o600


def test_input_with_an_acl_gives_an_owner_only_output(tmp_path, monkeypatch):
    path = create_input(tmp_path, 0o755, 0o640)
    monkeypatch.setattr(os, "listxattr", lambda file: ["system.posix_acl_access"] * (file == path), False)
    assert get_output_mode([path], tmp_path) == 0o600


@pytest.mark.parametrize(
    "arguments",
    [
        ["label", "-o", "out.csv", "--arcs", "out-arcs.csv", "--context", "2"],
        ["label", "-o", "out", "--rows-per-file", "1"],
        ["report", "-o", "out.html"],
    ],
    ids=["arcs", "parts", "report"],
)
def test_every_output_of_a_private_directory_is_owner_only(workspace, run_cli, arguments):
    assert run_cli(*arguments, create_input(workspace.path, 0o700), "--lm", "none").exit_code == 0
    outputs = [*workspace.path.glob("*out*"), *workspace.path.glob("out/*")]
    assert {path.stat().st_mode & 0o077 for path in outputs} == {0}


def test_standard_input_gives_an_owner_only_output_with_public_examples(
    workspace, run_cli, examples, monkeypatch
):
    workspace.write_csv("examples.csv", examples)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CONVERSATION.encode())))
    arguments = ["-o", "out.csv", "--arcs", "arcs.csv", "--context", "2", "--examples", "examples.csv"]
    assert run_cli("label", "-", *arguments, "--lm", "none").exit_code == 0
    assert [stat.S_IMODE((workspace.path / name).stat().st_mode) for name in ("out.csv", "arcs.csv")] == [
        0o600,
        0o600,
    ]


def test_file_system_without_locks_reports_cause(workspace, run_cli, monkeypatch):
    def raise_lock_error(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr("fcntl.lockf", raise_lock_error)
    workspace.write_csv("in.csv", ["My parcel is late again."])
    result = run_cli("label", "in.csv", "-o", "out.csv", "--lm", "none")
    assert result.exit_code == 2
    assert "does not support file locks" in result.stderr
    assert workspace.list_files() == ["in.csv"]
