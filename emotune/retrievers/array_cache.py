"""The on-disk cache of a bank's vectors and fitted head."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from emotune.core.cache import delete_entry, get_cache_directory, get_or_build_entry
from emotune.core.storage import compute_fingerprint
from emotune.spaces.space import Space, compute_checksums

METHOD_VERSION = 1  # increment when a change to encoding or fitting invalidates cached or saved arrays
_ARRAYS_FILE = "arrays.safetensors"
_CHECKSUMS_FILE = "text-checksums.safetensors"


def get_or_compute_arrays(
    key: object,
    texts: list[str],
    space: Space,
    description: str,
    compute: Callable[[], Mapping[str, np.ndarray]],
) -> dict[str, np.ndarray]:
    """Return the cached arrays for `key`. `compute` runs if they are missing, or `space` has changed.

    `texts` are the examples that the arrays derive from, by which `delete_arrays` finds them.
    """

    def build_entry(directory: Path) -> str:
        save_file(dict(compute()), directory / _ARRAYS_FILE)
        save_file({"checksums": compute_checksums(texts)}, directory / _CHECKSUMS_FILE)
        return description

    version = space.identity, METHOD_VERSION
    return load_file(
        get_or_build_entry("banks", compute_fingerprint(key), version, build_entry) / _ARRAYS_FILE
    )


def delete_arrays(texts: Iterable[str]) -> None:
    """Delete the entries that derive from any of `texts`, and those of 0.2.1, which record no texts."""
    checksums = compute_checksums(texts)
    for path in list(get_cache_directory().glob(f"banks/[!.]*/{_ARRAYS_FILE}")):
        try:
            entry_checksums = load_file(path.with_name(_CHECKSUMS_FILE))["checksums"]
        except OSError, SafetensorError:
            entry_checksums = None
        if entry_checksums is None or np.isin(checksums, entry_checksums).any():
            delete_entry("banks", path.parent.name)


def get_or_encode_vectors(texts: list[str], space: Space, description: str) -> np.ndarray:
    return get_or_compute_arrays(
        (space.name, texts), texts, space, description, lambda: {"vectors": encode_examples(texts, space)}
    )["vectors"]


def encode_examples(texts: list[str], space: Space) -> np.ndarray:
    return space.encode_with_progress(texts, "Reading the examples")
