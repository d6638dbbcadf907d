"""Resolution of a space's name. Each space is loaded once per process."""

import difflib
import os
import threading
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from emotune.core.device import select_device
from emotune.core.errors import InputError, format_argument
from emotune.core.extras import TorchExtra, is_extra_installed, require_extra
from emotune.core.hub import EMBEDDED_MODEL, SEMANTIC_MODEL, compute_model_identity, fetch_model
from emotune.core.storage import MANIFEST, has_manifest
from emotune.spaces.encoders.semantic import load_semantic_encoder
from emotune.spaces.serialization import open_space
from emotune.spaces.space import Head, Space, normalize_vectors

WEIGHTS_DIRECTORY = Path(__file__).with_name("weights")
SHIPPED_SPACES = ("tiny", "mini", "roberta")
LARGE_SPACE = "large"
SpaceName = str | os.PathLike[str] | Space
_lock = threading.Lock()


def load_space(space: SpaceName) -> Space:
    """Load `tiny`, `mini`, `roberta`, `large`, a directory from `emotune train`, or a Hugging Face model."""
    if isinstance(space, Space):
        return space
    if space == LARGE_SPACE:
        with _lock:
            return _load_large_space()
    directory = resolve_space_directory(os.fspath(space), "encoders")
    modification_time = (directory / MANIFEST).stat().st_mtime_ns if has_manifest(directory) else 0
    with _lock:
        return _load_cached_space(os.fspath(space), directory.resolve(), modification_time)


def resolve_space_directory(name: str, extra: TorchExtra = "train") -> Path:
    """Return the directory of the space `name`. `extra` is required before a hub model is downloaded."""
    if name in SHIPPED_SPACES:
        return WEIGHTS_DIRECTORY / name
    if name == LARGE_SPACE:
        raise InputError(f"The space {name} cannot be fine-tuned. Use tiny, mini or roberta as the base.")
    path = Path(name).expanduser()
    if has_manifest(path):
        return path
    if not path.is_dir() and (path.exists() or path.is_absolute() or name[:1] == "." or name.count("/") > 1):
        raise InputError(
            f"There is no directory {name}. "
            f"Set {format_argument('space')} to tiny, mini, roberta, large, a directory or a hub model."
        )
    matches = difflib.get_close_matches(name.lower(), (*SHIPPED_SPACES, LARGE_SPACE), 1, 0.75)
    if not path.is_dir() and matches:
        raise InputError(f"There is no space {name!r}. Did you mean {matches[0]}?")
    if name == SEMANTIC_MODEL:
        return fetch_model(name)
    require_extra(extra, f"The Hugging Face encoder {name}", "The built-in spaces need no extra.")
    return path if path.is_dir() else fetch_model(name, "The spaces mini and tiny need no download.")


@cache
def _load_large_space() -> Space:
    from emotune.spaces.large import load_hidden_state_space

    return load_hidden_state_space(LARGE_SPACE, EMBEDDED_MODEL)


@cache
def _load_cached_space(name: str, directory: Path, _modification_time: int) -> Space:
    """`_modification_time` is only part of the cache key, so that a retrained space is reloaded."""
    if has_manifest(directory):
        return open_space(directory, name)
    identity = compute_model_identity(directory)
    if name == SEMANTIC_MODEL and (select_device() == "cpu" or not is_extra_installed("encoders")):
        encoder = load_semantic_encoder(directory, identity)
        return Space(name, identity, replace(encoder, run=lambda ids: normalize_vectors(encoder.run(ids))))
    return _load_pretrained_space(name, identity, directory)


def _load_pretrained_space(name: str, identity: str, directory: Path) -> Space:
    from emotune.spaces.encoders.pretrained import load_pretrained_encoder

    encoder, labels = load_pretrained_encoder(name, directory)
    if not labels:
        return Space(name, identity, encoder)
    logit_selector = np.eye(encoder.width, dtype=np.float32)[-len(labels) :]  # a vector ends with the logits
    head = Head(labels, logit_selector, np.zeros(len(labels), np.float32))
    return Space(name, identity, encoder, {"own": head})
