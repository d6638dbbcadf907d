"""The versioned directory format of everything that emotune saves."""

import hashlib
import json
import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from emotune.core.errors import InputError

MANIFEST = "emotune.json"
FORMAT_VERSIONS = {
    "space": 2,
    "checkpoint": 1,
    "cache entry": 1,
    "program": 2,
    "reproduction": 1,
    "corrections": 1,
}


def get_data_directory() -> Path:
    """Return the directory for corrections and corpora. Unlike the cache, it cannot be rebuilt."""
    from platformdirs import user_data_path

    return user_data_path("emotune", appauthor=False)


def write_manifest(directory: Path, kind: str, fields: dict[str, Any]) -> None:
    manifest = {"kind": kind, "format": FORMAT_VERSIONS[kind], **fields}
    (directory / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def read_manifest(directory: Path, kind: str) -> dict[str, Any]:
    if not directory.exists():
        raise InputError(f"There is no directory {directory}. Check the path of the saved {kind}.")
    try:
        manifest = json.loads((directory / MANIFEST).read_text(encoding="utf-8"))
        actual_kind, version = manifest["kind"], int(manifest["format"])
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(
            f"{directory} is not a saved {kind}: its {MANIFEST} is missing or damaged."
        ) from None
    if actual_kind != kind:
        raise InputError(f"{directory} holds a saved {actual_kind}, but a {kind} was expected.")
    if version > FORMAT_VERSIONS[kind]:
        raise InputError(
            f"{directory} was saved by a newer emotune ({kind} format {version}). Upgrade emotune."
        )
    return dict(manifest)


def has_manifest(directory: Path) -> bool:
    return (directory / MANIFEST).is_file()


def compute_fingerprint(*parts: object) -> str:
    """Return a 24-character hash of `parts`. A value that is not JSON-serializable is hashed by its repr."""
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:24]


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def build_directory(target: Path, build: Callable[[Path], None]) -> None:
    """Run `build` in an owner-only sibling of `target` and rename it, so `target` is never partial."""
    staging_directory, backup_directory = (
        target.with_name(f".{target.name}.{suffix}") for suffix in ("draft", "old")
    )
    for stale_directory in (staging_directory, backup_directory):
        shutil.rmtree(stale_directory, ignore_errors=True)
    staging_directory.mkdir(mode=0o700, parents=True)
    try:
        build(staging_directory)
        if target.exists():
            target.rename(backup_directory)
        staging_directory.rename(target)
        shutil.rmtree(backup_directory, ignore_errors=True)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def validate_output_directory(
    directory: Path, kind: str, replaceable_names: Collection[str] | None = None
) -> dict[str, Any] | None:
    """Raise InputError unless `directory` is missing, is empty, or contains a saved `kind`.

    Args:
        directory: The output directory.
        kind: The manifest kind that the caller writes.
        replaceable_names: For a caller that replaces the whole directory, the entries that it may delete
            besides the manifest and the files that the manifest lists. Any other entry is an error.

    Returns:
        The existing manifest, or None if `directory` is missing or empty.
    """
    if not directory.exists() or (directory.is_dir() and not any(directory.iterdir())):
        return None
    if not has_manifest(directory):
        raise InputError(f"{directory} exists and is not a saved {kind}. Choose a new output directory.")
    manifest = read_manifest(directory, kind)
    if replaceable_names is not None:
        expected_names = {MANIFEST, *manifest.get("files", ()), *replaceable_names}
        if other_names := {entry.name for entry in directory.iterdir()} - expected_names:
            raise InputError(
                f"{directory} contains {min(other_names)}, which is not part of a saved {kind}. "
                "Choose a new output directory."
            )
    return manifest
