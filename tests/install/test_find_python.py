import shutil
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts" / "find-python"


def run_script(bin_directory):
    for program in ("cat", "dirname"):
        (bin_directory / program).symlink_to(shutil.which(program))
    (bin_directory / "python3").symlink_to(shutil.which("false"))  # fails the version check
    return subprocess.run([SCRIPT], env={"PATH": str(bin_directory)}, capture_output=True, text=True)


def test_versioned_interpreter_is_found_beside_another_python3(tmp_path):
    interpreter = tmp_path / f"python3.{sys.version_info.minor}"
    interpreter.symlink_to(Path(sys.executable).resolve())
    result = run_script(tmp_path)
    assert (result.returncode, result.stdout.strip()) == (0, str(interpreter))


def test_missing_interpreter_gives_one_line_of_instructions(tmp_path):
    result = run_script(tmp_path)
    [message] = result.stderr.splitlines()
    assert result.returncode == 1
    assert "uv python install 3.14" in message
