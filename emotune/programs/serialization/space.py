"""A saved program's space: the name of a shipped or Hugging Face space, or else a copy of its directory."""

import shutil
from pathlib import Path

import numpy as np

from emotune.core.errors import EmotuneError, InputError
from emotune.spaces.loading import LARGE_SPACE, load_space, resolve_space_directory
from emotune.spaces.space import Space

_COPIED_SUFFIXES = (".json", ".txt", ".model", ".safetensors", ".onnx")  # no pickle, and no code
_PROBE_TEXTS = ("Thank you, I love it!", "Why is it broken again?")


def write_space(space: Space, directory: Path, subdirectory: str) -> dict[str, str]:
    try:
        actual = load_space(space.name).identity
    except EmotuneError:
        actual = None
    if actual != space.identity:
        raise InputError(
            f"The space {space.name} has moved or changed. Build the program again, then save it."
        )
    source = Path(space.name).expanduser()
    if space.name == LARGE_SPACE or resolve_space_directory(space.name) != source:
        return {"name": space.name, "identity": space.identity}
    for file in source.rglob("*"):
        relative_path = file.relative_to(source)
        is_excluded = any(
            part.startswith(".") or part.startswith("checkpoint-") for part in relative_path.parts
        )
        if (
            file.suffix in _COPIED_SUFFIXES
            and file.is_file()
            and not is_excluded
            and len(relative_path.parts) <= 2
        ):
            (directory / subdirectory / relative_path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, directory / subdirectory / relative_path)
    return {"folder": subdirectory, "identity": space.identity}


def read_space(entry: dict[str, str], directory: Path) -> Space:
    return load_space(directory.resolve() / entry["folder"] if "folder" in entry else entry["name"])


def compute_probe(space: Space) -> np.ndarray:
    """Encode two fixed texts. A hub model's identity changes with each download, and this does not."""
    vectors = space.encode(_PROBE_TEXTS)
    return np.hstack([vectors, space.compute_features(vectors)]).astype(np.float32)


def is_same_space(space: Space, entry: dict[str, str], saved_probe: np.ndarray) -> bool:
    if space.identity == entry["identity"]:
        return True
    actual = compute_probe(space)
    return actual.shape == saved_probe.shape and np.allclose(actual, saved_probe, rtol=0, atol=1e-4)
