"""Identifies a model's weights and precision without loading them."""

import hashlib
import json
from pathlib import Path
from typing import Any

from emotune.core.device import select_device
from emotune.core.hub import PINNED_REVISIONS, fetch_model
from emotune.runtime.architecture import parse_architecture

_SAMPLE_BYTES = 1 << 20


def fetch_weights(name: str) -> Path:
    return fetch_model(name, "A served LM needs no download.")


def read_config(directory: Path) -> dict[str, Any]:
    config = json.loads((directory / "config.json").read_bytes())
    return dict(config.get("text_config", config))


def get_precision(name: str) -> str:
    if select_device() != "cpu":
        return "bfloat16"
    try:
        is_converted = name in PINNED_REVISIONS or bool(parse_architecture(read_config(fetch_weights(name))))
    except OSError, ValueError, KeyError:  # loading the model reports the cause
        is_converted = False
    return "int8" if is_converted else "float32"


def get_revision(name: str) -> str:
    """Return `name@revision`, which is unchanged by downloading the model or moving its directory."""
    if Path(name).is_dir():
        return f"{Path(name).resolve().name}@{_compute_weights_fingerprint(Path(name))}"
    return f"{name}@{(PINNED_REVISIONS.get(name) or fetch_weights(name).name)[:12]}"


def _compute_weights_fingerprint(directory: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(
        [*directory.glob("*.json"), *directory.glob("*.jinja"), *directory.glob("*.safetensors")]
    ):
        size = path.stat().st_size
        with path.open("rb") as file:
            for start in range(0, size, max(size // 16, _SAMPLE_BYTES)):
                file.seek(start)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:12]
