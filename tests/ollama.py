"""A real Ollama server on a loopback port, with a temporary home directory and model."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emotune.core.hub import fetch_model

OLLAMA_MODEL = "smol"


@contextmanager
def serve_ollama(
    weights: str | Path = "HuggingFaceTB/SmolLM2-135M-Instruct",
    threads: int = 1,
    quantize: str = "",
    context_tokens: int = 4_096,
) -> Iterator[str]:
    """Start the server, and yield its base URL without a path. A `Path` is a GGUF file."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        base_url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as home:
        if isinstance(weights, str):  # Ollama ignores the symlinks of the hub's cache
            weights = shutil.copytree(fetch_model(weights), Path(home, "weights"))
        Path(home, "Modelfile").write_text(f"FROM {weights}\nPARAMETER num_thread {threads}\n")
        environment = {
            "HOME": home,
            "OLLAMA_MODELS": f"{home}/models",
            "OLLAMA_HOST": base_url,
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_CONTEXT_LENGTH": str(context_tokens),
        }
        options = {"env": os.environ | environment, "cwd": home}
        no_output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["ollama", "serve"], **options, **no_output) as server:
            try:
                for _ in range(300):
                    if server.poll() is not None or not subprocess.call(
                        ["ollama", "list"], **options, **no_output
                    ):
                        break
                    time.sleep(0.1)
                subprocess.run(
                    ["ollama", "create", OLLAMA_MODEL, *["-q", quantize] * bool(quantize)],
                    **options,
                    **no_output,
                    check=True,
                )
                yield base_url
            finally:
                server.send_signal(signal.SIGINT)  # on SIGINT it also stops the model's process
