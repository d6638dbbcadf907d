"""The owner-only cache directory for converted models and for data derived from examples."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from emotune.core.errors import InputError
from emotune.core.storage import MANIFEST, build_directory, compute_fingerprint, read_manifest, write_manifest

CacheSection = Literal["banks", "notes", "graphs", "spaces", "checkpoints"]


class CacheEntry(NamedTuple):
    name: str
    description: str
    size: int  # in bytes


def get_cache_directory() -> Path:
    """Return `EMOTUNE_CACHE` if it is set, otherwise the platform's user cache directory."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("EMOTUNE_CACHE") or user_cache_path("emotune", appauthor=False))


@contextmanager
def lock_entry(section: CacheSection, key: str) -> Iterator[Path]:
    """Acquire the inter-process lock of the entry `section/key`, and yield the entry's path."""
    from filelock import FileLock

    entry = get_cache_directory() / section / key
    get_cache_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
    entry.parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(entry.with_name(f".{key}.lock"), mode=0o600):
        yield entry


def get_or_build_entry(
    section: CacheSection, key: str, dependencies: object, build: Callable[[Path], str]
) -> Path:
    """Return the directory of the entry `section/key`, building it once across concurrent processes.

    `build` populates a directory and returns a one-line description. An entry is rebuilt if its
    `dependencies` differ, or if its file sizes do not match its manifest.
    """
    entry, fingerprint = get_cache_directory() / section / key, compute_fingerprint(dependencies)

    def is_current() -> bool:
        manifest = _read_entry_manifest(entry)
        return manifest.get("made_with") == fingerprint and manifest.get("sizes") == _get_file_sizes(entry)

    def populate_entry(directory: Path) -> None:
        write_manifest(
            directory,
            "cache entry",
            {"about": build(directory), "made_with": fingerprint, "sizes": _get_file_sizes(directory)},
        )

    if not is_current():
        with lock_entry(section, key):
            if (manifest := _read_entry_manifest(entry)) and manifest["made_with"] != fingerprint:
                print(
                    f"Rebuilding a cache entry that another version saved: {manifest['about']}.",
                    file=sys.stderr,
                )
            if not is_current():
                build_directory(entry, populate_entry)
    return entry


def delete_entry(section: CacheSection, key: str) -> None:
    with lock_entry(section, key) as entry:
        if entry.exists():
            shutil.rmtree(entry)


def _read_entry_manifest(entry: Path) -> dict[str, Any]:
    """Return an empty dict for a missing or invalid manifest, since any entry can be rebuilt."""
    try:
        return read_manifest(entry, "cache entry")
    except InputError:
        return {}


def _get_file_sizes(entry: Path) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in entry.iterdir() if file.name != MANIFEST}


def list_entries(sections: Iterable[CacheSection] = get_args(CacheSection)) -> list[CacheEntry]:
    return [
        CacheEntry(
            f"{section}/{directory.name}",
            _read_entry_manifest(directory).get("about", "unfinished"),
            sum(_get_file_sizes(directory).values()),
        )
        for section in sections
        for directory in sorted((get_cache_directory() / section).glob("*/"))
    ]


def clear_cache() -> None:
    """Delete only the cache sections, since the `EMOTUNE_CACHE` directory may contain unrelated files."""
    for section in get_args(CacheSection):
        if (get_cache_directory() / section).exists():
            shutil.rmtree(get_cache_directory() / section)
