"""Every script in examples/ runs as written, from any working directory."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.corpora import write_corpora

EXAMPLES_DIRECTORY = Path(__file__).parents[1] / "examples"
INTERPRETERS = {".py": sys.executable, ".sh": "bash"}
SCRIPTS = sorted(path for path in EXAMPLES_DIRECTORY.iterdir() if path.suffix in INTERPRETERS)


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_example_script_runs(script, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("DATA", str(write_corpora(tmp_path / "corpora")))
    process = subprocess.run(
        [INTERPRETERS[script.suffix], script], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.strip()


def test_readme_lists_every_script():
    readme = (EXAMPLES_DIRECTORY / "README.md").read_text(encoding="utf-8")
    assert SCRIPTS and [script.name for script in SCRIPTS if script.name not in readme] == []
