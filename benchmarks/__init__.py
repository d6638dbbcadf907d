"""Benchmarks of emotune and comparable tools. docs/benchmarks.md has the current results."""

import sys

EMOTUNE_COMMAND = [sys.executable, "-m", "emotune"]
