"""A persistent key-value cache for derived data, such as an LM's paraphrases of examples.

Unlike diskcache's defaults, its files are private to their owner, and deleted values are overwritten.
"""

import json
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from emotune.core.cache import list_entries, lock_entry
from emotune.core.storage import compute_fingerprint, has_manifest, write_manifest

_DATABASE_FILE = "notes.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS notes (example TEXT PRIMARY KEY, note TEXT);
CREATE TABLE IF NOT EXISTS groups (name TEXT, example TEXT, PRIMARY KEY (name, example));
"""
_lock = threading.Lock()  # SQLite's busy handler sleeps for far longer than a write takes


class SQLiteCache:
    """Maps the fingerprints of keys to JSON values.

    `description` and `namespace`, such as an LM's identity, together select the database, so changing either
    loses access to the existing values.
    """

    def __init__(self, description: str, namespace: object) -> None:
        self.description, self._entry_key = description, compute_fingerprint(description, namespace)

    @classmethod
    def find_existing(cls, description_prefix: str) -> list[Self]:
        """Return the caches on disk whose description starts with `description_prefix`, in any namespace."""
        caches = []
        for entry in list_entries(["notes"]):
            if entry.description.startswith(description_prefix):
                caches.append(cache := cls(entry.description, None))
                cache._entry_key = entry.name.removeprefix("notes/")
        return caches

    def get(self, key: object) -> Any:
        rows = self._execute_batch("SELECT note FROM notes WHERE example = ?", [(compute_fingerprint(key),)])
        return json.loads(rows[0][0]) if rows else None

    def get_many(self, keys: Iterable[Any]) -> dict[Any, Any]:
        """Return the values of those `keys` that are in the cache."""
        values = dict(self._execute_batch("SELECT example, note FROM notes", [()]))
        return {key: json.loads(value) for key in keys if (value := values.get(compute_fingerprint(key)))}

    def put(self, key: object, value: object, group: object = None) -> None:
        """Store `value`. If `group` is given, `delete_groups` can delete it without knowing `key`."""
        if group is not None:
            membership = compute_fingerprint(group), compute_fingerprint(key)
            self._execute_batch("INSERT OR IGNORE INTO groups VALUES (?, ?)", [membership])
        parameters = compute_fingerprint(key), json.dumps(value)
        self._execute_batch("INSERT OR REPLACE INTO notes VALUES (?, ?)", [parameters])

    def delete(self, keys: Iterable[object]) -> None:
        batch = [(compute_fingerprint(key),) for key in keys]
        self._execute_batch("DELETE FROM notes WHERE example = ?", batch)

    def delete_groups(self, groups: Iterable[object]) -> None:
        batch = [(compute_fingerprint(group),) for group in groups]
        self._execute_batch(
            "DELETE FROM notes WHERE example IN (SELECT example FROM groups WHERE name = ?)", batch
        )
        self._execute_batch("DELETE FROM groups WHERE name = ?", batch)

    def _execute_batch(self, statement: str, batch: Sequence[tuple[str, ...]]) -> list[Any]:
        with _lock, closing(sqlite3.connect(self._path, timeout=60)) as connection, connection:
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = OFF")
            connection.executescript(_SCHEMA)
            return [row for parameters in batch for row in connection.execute(statement, parameters)]

    @cached_property
    def _path(self) -> Path:
        with lock_entry("notes", self._entry_key) as directory:
            if not has_manifest(directory):
                directory.mkdir(mode=0o700, exist_ok=True)
                write_manifest(directory, "cache entry", {"about": self.description})
            (directory / _DATABASE_FILE).touch(mode=0o600)
        return directory / _DATABASE_FILE
