"""A job's progress file, which stores each answer under a hash of its row and of the program."""

import json
import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from emotune.core.errors import InputError, format_argument
from emotune.jobs.task import Answer
from emotune.lm.budget import record_spending
from emotune.lm.ledger import Ledger

FORMAT_VERSION = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -65536;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS answers (key BLOB UNIQUE, answer TEXT);
CREATE TABLE IF NOT EXISTS failures (key BLOB UNIQUE, answer TEXT);
CREATE TABLE IF NOT EXISTS outputs (stamp TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS spending (id INTEGER PRIMARY KEY, dollars REAL);
DELETE FROM failures;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Journal:
    """An open journal holds an exclusive lock. Failures are cleared on opening, so they are retried.

    If `path` is None, the database is temporary and only deduplicates identical rows. The spending of earlier
    runs is added to the active meters. During a run, spending is written to an adjacent ledger file, which LM
    threads and Ray's limiter actor can write without the database lock.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._ledger = Ledger(path.with_name(f"{path.name}-spending")) if path else None
        if path and self._ledger:
            if not path.exists():  # deleting the progress file resets the job's spending too
                self._ledger.path.unlink(missing_ok=True)
            # SQLite's WAL files inherit this mode.
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        self._database = sqlite3.connect(path or "", timeout=0)
        try:
            self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
            if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise InputError(
                    f"The progress file {path} was written by a newer emotune. "
                    "Upgrade emotune, or delete the file."
                )
            self._database.executescript(_SCHEMA)
        except BaseException as error:
            self._database.close()
            error_name = getattr(error, "sqlite_errorname", "")
            if error_name.startswith("SQLITE_BUSY"):
                raise InputError(
                    "Another job is writing this output. "
                    f"Wait for it to finish, or change {format_argument('output')}."
                ) from None
            if error_name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
                raise InputError(f"The progress file {path} is corrupt. Delete it to restart.") from None
            raise
        self._resources = ExitStack()
        self._resources.callback(self._database.close)
        if self._ledger:
            try:
                self._merge_ledger()
            except BaseException:
                self._database.close()
                raise
            self._resources.callback(self._merge_ledger)
            spent_dollars = self._database.execute("SELECT TOTAL(dollars) FROM spending").fetchone()[0]
            self._resources.enter_context(record_spending(self._ledger.path, spent_dollars))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def _merge_ledger(self) -> None:
        """Move the ledger's total into the database. If the disk is full, the ledger file is retained."""
        if self._ledger and (dollars := self._ledger.read_total(default=-1)) >= 0:
            with suppress(sqlite3.OperationalError):
                with self._database:
                    self._database.execute("INSERT OR REPLACE INTO spending VALUES (1, ?)", [dollars])
                self._database.execute("PRAGMA wal_checkpoint")  # syncs the row before its source is deleted
                self._ledger.path.unlink()

    def get_answers(self, keys: Sequence[bytes]) -> dict[bytes, Answer]:
        placeholders = ",".join("?" * len(keys))
        return {
            key: Answer(*json.loads(answer))
            for table in ("answers", "failures")
            for key, answer in self._database.execute(
                f"SELECT key, answer FROM {table} WHERE key IN ({placeholders})", keys
            )
        }

    def save_answers(self, answers: Iterable[tuple[bytes, Answer]]) -> None:
        rows_by_table: dict[str, list[tuple[bytes, str]]] = {"answers": [], "failures": []}
        for key, answer in answers:
            rows_by_table["failures" if answer.is_retryable else "answers"].append((key, json.dumps(answer)))
        with self._database:
            for table, rows in rows_by_table.items():
                self._database.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows)

    def create_temporary_copy(self) -> Journal:
        copy = Journal(None)
        self._database.backup(copy._database)
        return copy

    def record_output(self, signature: str) -> None:
        """Record that this job wrote the output with `signature`, so that a later run may replace it."""
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO outputs VALUES (?)", [signature])

    def get_output_signatures(self) -> set[str]:
        return {signature for (signature,) in self._database.execute("SELECT stamp FROM outputs")}

    def is_empty(self) -> bool:
        query = "SELECT 1 FROM outputs UNION ALL SELECT 1 FROM answers UNION ALL SELECT 1 FROM spending"
        return not (self._database.execute(query).fetchone() or (self._ledger and self._ledger.read_total()))

    def delete(self) -> None:
        self._resources.close()
        if self.path:
            self.path.unlink(missing_ok=True)
