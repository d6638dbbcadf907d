"""python -m benchmarks DATA [NAME ...]: runs each benchmark in a subprocess, with a temporary cache."""

import argparse
import os
import subprocess
import sys
import tempfile

NAMES = ["accuracy", "robustness", "zero_shot", "few_shot", "escalation", "lm", "speed", "scale", "recipes"]
NAMES += ["conversations", "replies", "safety", "empathy", "tuning", "providers", "spaces"]
NAMES += ["server", "langchain_speed", "stores", "pgvector", "ray_speed", "report", "language", "readers"]
NAMES += ["concurrency"]

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("data", help="the directory of the public corpora")
parser.add_argument("names", nargs="*", default=NAMES, help=", ".join(NAMES))
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as cache_directory:
    for name in arguments.names:
        print(f"\n## {name}\n", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", arguments.data]
        subprocess.run(command, env={**os.environ, "EMOTUNE_CACHE": cache_directory}, check=True)
