"""Reads Parquet, one batch of rows at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from emotune.core.errors import InputError
from emotune.data.readers.files import ByteSource
from emotune.data.readers.parquet_size import check_expanded_size, list_dictionary_columns
from emotune.data.table import NumberedRow, Table, check_cells, check_width

_MAX_BATCH_ROWS = 256
MAX_BATCH_BYTES = 16 * 1024**2


@contextmanager
def _open_parquet_file(byte_source: ByteSource, read_dictionary: list[str] | None = None) -> Iterator[Any]:
    with byte_source.open() as stream:
        try:
            # INT96 dates outside 1677 to 2262 overflow the default unit, nanoseconds.
            yield pq.ParquetFile(
                stream,
                buffer_size=1 << 20,
                pre_buffer=False,
                read_dictionary=read_dictionary,
                coerce_int96_timestamp_unit="us",
            )
        except InputError:
            raise
        except pa.ArrowException, ValueError, OverflowError:
            raise InputError(
                f"{byte_source.name} is damaged, or holds a type that cannot be read. "
                "Export it again, or as CSV."
            ) from None


def read_parquet(byte_source: ByteSource) -> Table:
    with _open_parquet_file(byte_source) as file:
        schema, metadata = file.schema_arrow, file.metadata
    check_width(byte_source.name, len(schema))
    with _open_parquet_file(byte_source, list_dictionary_columns(metadata)) as file:
        max_row_bytes = check_expanded_size(byte_source.name, file)
    batch_size = min(_MAX_BATCH_ROWS, MAX_BATCH_BYTES // (max_row_bytes + 1) + 1)

    def iter_rows() -> Iterator[NumberedRow]:
        with _open_parquet_file(byte_source) as file:
            batches = file.iter_batches(batch_size, use_threads=False)
            cells = (
                row for batch in batches for row in zip(*map(_convert_column, batch.columns), strict=True)
            )
            yield from enumerate(cells, 1)

    for row_number, cells in iter_rows():
        check_cells(byte_source.name, row_number, cells)
    table = Table(byte_source.name, schema.names, iter_rows, metadata.num_rows, arrow_types=schema.types)
    table.class_names = _read_class_names(schema)
    return table


def _read_class_names(schema: Any) -> dict[str, list[str]]:
    """Return the names of each column's label ids, which a Hugging Face dataset stores in `schema`."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        item_features = {
            name: feature.get("feature", feature)
            for name, feature in features.items()
            if isinstance(feature, dict)
        }
        return {
            name: list(map(str, feature["names"]))
            for name, feature in item_features.items()
            if "names" in feature
        }
    return {}


def _convert_column(column: Any) -> list[Any]:
    if getattr(column.type, "unit", None) == "ns":
        # Python's resolution is microseconds. Finer values become text or integers, which cast back exactly.
        arrow_type = column.type
        microsecond_type = pa.time64("us") if pa.types.is_time(arrow_type) else pa.duration("us")
        try:
            column = column.cast(
                pa.timestamp("us", arrow_type.tz) if pa.types.is_timestamp(arrow_type) else microsecond_type
            )
        except pa.ArrowInvalid:
            column = column.cast(pa.string() if pa.types.is_timestamp(arrow_type) else pa.int64())
    elif pa.types.is_float32(column.type):
        column = column.cast(pa.string()).cast(pa.float64())  # 0.1, and not 0.10000000149
    return list(column.to_pylist())
