"""Ctrl-C during start-up prints one line and no traceback."""

import subprocess
import sys

import pytest

# Like an extension module, the finder converts an exception during the import to ImportError.
SCRIPT = """
import signal, sys
class InterruptingFinder:
    def find_spec(self, name, *_):
        if name == sys.argv[1]:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise ImportError("initialization failed") from error
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, InterruptingFinder())
from emotune.cli import main
main(["label", "--text", "Late again", "--lm", "none"])
"""


@pytest.mark.parametrize("module_name", ["click", "emotune.cli.jobs"])
def test_sigint_during_an_import_exits_with_130(module_name):
    result = subprocess.run([sys.executable, "-c", SCRIPT, module_name], capture_output=True, text=True)
    assert result.returncode == 130
    assert result.stderr.strip() == "emotune: Interrupted. Run the same command to resume."
