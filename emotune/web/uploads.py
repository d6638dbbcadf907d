"""One uploaded file: read and written as by `emotune label`, and cached while the user reviews it."""

import asyncio
import secrets
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from emotune.core.errors import InputError
from emotune.core.records import Row
from emotune.data.columns.selector import ColumnSelector
from emotune.data.source import ReadOptions, TableSource, open_source
from emotune.data.writers.tables import check_output
from emotune.jobs.labelling import LabellingTask
from emotune.jobs.runner import Runner
from emotune.jobs.tables import write_to_stream
from emotune.web.errors import UPLOAD_NOT_FOUND, AmbiguousColumnError, RequestTooLargeError, describe_error
from emotune.web.residual_model import ResidualModel
from emotune.web.schemas import RowsQuery, serialize_label
from emotune.web.service import LARGE_BATCH_SIZE, InferenceService
from emotune.web.upload_cache import NO_LABEL, CachedUploadProgram, UploadCache, UploadPredictions

_FIRST_BATCH_SIZE = 256


class Upload:
    """The caller writes the file to `path`, then calls `load_rows`, `label_rows` and finally `close`.

    `stage` goes from "encoder" through "lm" to "done" or "failed". The counts describe the current stage.
    """

    def __init__(self, service: InferenceService, suffix: str) -> None:
        self.id, self.service = secrets.token_urlsafe(16), service
        self.stage, self.done_count, self.total_count = "encoder", 0, 0
        self.memory_bytes = 0
        self.error: str | None = None
        self.task: asyncio.Task[None] | None = None
        self._exit_stack, self._file_lock = ExitStack(), threading.Lock()
        directory = self._exit_stack.enter_context(tempfile.TemporaryDirectory(prefix="emotune-"))
        self.path = Path(directory) / f"file.{suffix}"
        self._cached_predictions: tuple[ResidualModel, UploadPredictions] | None = None

    def load_rows(self, options: ReadOptions, max_memory_bytes: int) -> None:
        """Parse the file, and deduplicate its rows."""
        program = self.service.correction_store.program
        row_counts: Counter[Row] = Counter()
        self._first_locations: list[tuple[int, str]] = []  # each unique row's row number and column
        with self._lock_file(options):
            self.source = source = self._exit_stack.enter_context(open_source(self.path, options))
            self.columns = _list_columns(source)
            for record in source:
                for column, row in zip(
                    source.fields, map(program.get_deduplication_key, record.rows), strict=True
                ):
                    if row not in row_counts:
                        self._first_locations.append((record.number, column))
                        self.memory_bytes += UploadCache.estimate_row_bytes(program, row)
                    row_counts[row] += 1
                if self.memory_bytes > max_memory_bytes:
                    raise RequestTooLargeError(
                        "The file is too large to review in memory. Split it, or use `emotune label`."
                    )
        self.cache = UploadCache(program, list(row_counts))
        self._row_counts = np.array([*row_counts.values()], int)
        self.total_count = len(row_counts)

    async def label_rows(self) -> None:
        """Encode every row, and then send the low-confidence rows to the LM. Record a failure in `error`."""

        def increment_progress() -> None:
            self.done_count += 1

        program, escalated_rows = self._create_program(), []
        try:
            while self.done_count < self.total_count:
                # Batches start small and double, so that the progress bar advances immediately.
                batch_size = min(LARGE_BATCH_SIZE, self.done_count + _FIRST_BATCH_SIZE)
                rows = self.cache.rows[self.done_count : self.done_count + batch_size]
                escalated_rows += await self.service.encode_upload_rows(program, rows)
                self.done_count += len(rows)
            self.stage, self.done_count, self.total_count = "lm", 0, len(escalated_rows)
            self.cache.lm_results = await self.service.escalate_upload_rows(
                program, escalated_rows, increment_progress
            )
            self.stage = "done"
        except Exception as error:
            self.stage, self.error = "failed", describe_error(error)[1]

    def get_status(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "stage": self.stage,
            "done": self.done_count,
            "total": self.total_count,
            "error": self.error,
            "columns": self.columns,
            "about": self.source.format_summary().removeprefix(self.source.name).removeprefix(":").strip(),
            "fields": self.source.fields,
        }

    def query_rows(self, query: RowsQuery) -> dict[str, Any]:
        """Return the label distribution, and the page of unique rows that `query` selects."""
        program = self._create_program().without_lm
        label_by_index = {NO_LABEL: "", **dict(enumerate(program.labels))}
        label_indices, confidences, is_changed = self._get_predictions()
        by_confidence = query.order == "unsure"
        matches = np.argsort(confidences, kind="stable") if by_confidence else np.arange(len(label_indices))
        if query.emotion is not None:
            selected_labels = [index for index, name in label_by_index.items() if name == query.emotion]
            matches = matches[np.isin(label_indices[matches], selected_labels)]
        page_indices = [index for index in query.at if 0 <= index < len(label_indices)]
        page_indices = page_indices or matches[query.offset :][: query.limit].tolist()
        results = program.predict_many([self.cache.rows[index] for index in page_indices])
        counts = np.bincount(label_indices - NO_LABEL, self._row_counts, len(label_by_index))
        label_counts = zip(label_by_index.values(), counts.astype(int).tolist(), strict=True)
        return {
            "mix": [(name, count) for name, count in label_counts if count],
            "moved": int(self._row_counts[is_changed].sum()),
            "failed": sum(bool(result["error"]) for result in self.cache.lm_results.values()),
            "total": len(matches),
            "rows": [
                self._describe_row(index) | serialize_label(result, explain=True)
                for index, result in zip(page_indices, results, strict=True)
            ],
        }

    def write_result(self, stream: BinaryIO, suffix: str) -> None:
        with self._lock_file():
            check_output(Path(f"result.{suffix}"), self.source)
            runner = Runner(LabellingTask(self._create_program().without_lm))
            write_to_stream(runner, self.source, stream, f".{suffix}")

    def close(self) -> None:
        """Delete the temporary file."""
        with self._file_lock:
            self.stage = "closed"
            self._exit_stack.close()

    def _create_program(self) -> CachedUploadProgram:
        return CachedUploadProgram(self.service.correction_store.program, self.cache)

    def _get_predictions(self) -> UploadPredictions:
        """Recompute the predictions only if the corrections have changed."""
        program, cached = self._create_program(), self._cached_predictions
        if cached is None or cached[0] is not program.residual_model:
            cached = self._cached_predictions = program.residual_model, program.predict_all_rows()
        return cached[1]

    def _describe_row(self, index: int) -> dict[str, Any]:
        (row_number, column), row = self._first_locations[index], self.cache.rows[index]
        return {
            "at": index,
            "row": row_number,
            "field": column,
            "count": int(self._row_counts[index]),
            "text": row.text,
            "correctable": bool(row.text) and not row.aside,
        }

    @contextmanager
    def _lock_file(self, options: ReadOptions | None = None) -> Iterator[None]:
        """Block `close`. Remove the temporary path from reader errors, and attach any column choices."""
        with self._file_lock:
            if self.stage == "closed":
                raise InputError(UPLOAD_NOT_FOUND)
            try:
                yield
            except InputError as error:
                message = str(error).replace(str(self.path), "The file")
                columns = self._read_columns(options) if options and "--text-column" in message else []
                raise (AmbiguousColumnError(message, columns) if columns else InputError(message)) from None

    def _read_columns(self, options: ReadOptions) -> list[str]:
        with suppress(InputError), open_source(self.path, replace(options, text_columns=("1",))) as source:
            return _list_columns(source)
        return []


def _list_columns(source: TableSource) -> list[str]:
    """Return --text-column values, likely text columns first. Blank or duplicate names become numbers."""
    columns, name_counts = ColumnSelector(source.tables[0]), Counter(source.tables[0].header)
    return [
        column.name if column.name.strip() and name_counts[column.name] < 2 else str(column.position + 1)
        for column in dict.fromkeys([*columns.find_named_text_columns(()), *columns.top_level])
    ]
