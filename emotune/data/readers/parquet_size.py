"""Measures a Parquet file's expanded size from its dictionaries, without expanding them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from emotune.core import limits
from emotune.data.table import check_repeated_size, check_unpacked_size

_DICTIONARY_BATCH_ROWS = 16_384
_DELTA_BATCH_ROWS = 64  # prefix-compressed values can only be measured by decoding them
_DELTA_ENCODINGS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}


def _iter_chunks(metadata: Any) -> Iterator[tuple[int, int, Any]]:
    """Yield the row group index, column index and metadata of each column chunk."""
    for group_index in range(metadata.num_row_groups):
        group = metadata.row_group(group_index)
        yield from ((group_index, index, group.column(index)) for index in range(group.num_columns))


def list_dictionary_columns(metadata: Any) -> list[str]:
    """Return the paths of the columns that pyarrow can read as dictionaries."""
    chunks = [chunk for _, _, chunk in _iter_chunks(metadata) if chunk.physical_type == "BYTE_ARRAY"]
    delta_paths = {chunk.path_in_schema for chunk in chunks if _DELTA_ENCODINGS & set(chunk.encodings)}
    return sorted({chunk.path_in_schema for chunk in chunks} - delta_paths)


def check_expanded_size(name: str, file: Any) -> int:
    """Raise InputError if `file` expands past a limit. Return an estimate of its largest row's bytes.

    `file` must be opened with `read_dictionary=list_dictionary_columns(metadata)`.
    """
    metadata = file.metadata
    stored_bytes = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    check_unpacked_size(name, stored_bytes, "Split it.")
    expanded_bytes = repeated_bytes = 0
    max_value_bytes: dict[int, int] = {}
    for group_index, column_index, chunk in _iter_chunks(metadata):
        for row_count, byte_count, largest in _iter_batch_sizes(file, group_index, column_index, chunk):
            expanded_bytes += byte_count
            repeated_bytes += max(0, byte_count - row_count * limits.UNCOUNTED_PARQUET_CELL_BYTES)
            max_value_bytes[column_index] = max(max_value_bytes.get(column_index, 0), largest)
            fix = f"Drop or shorten the column {chunk.path_in_schema!r}, or split the file."
            check_repeated_size(name, repeated_bytes - stored_bytes, fix)
            check_unpacked_size(name, expanded_bytes, "Split it.")
    return sum(max_value_bytes.values())


def _iter_batch_sizes(
    file: Any, group_index: int, column_index: int, chunk: Any
) -> Iterator[tuple[int, int, int]]:
    """Yield the row count, expanded bytes and largest value's bytes of each batch that can repeat values."""
    if chunk.physical_type == "FIXED_LEN_BYTE_ARRAY":
        length = file.schema.column(column_index).length
        yield file.metadata.row_group(group_index).num_rows, chunk.num_values * length, length
    encodings = set(chunk.encodings)
    if chunk.physical_type != "BYTE_ARRAY" or encodings <= {"PLAIN", "RLE", "BIT_PACKED"}:
        return
    batch_size = _DELTA_BATCH_ROWS if _DELTA_ENCODINGS & encodings else _DICTIONARY_BATCH_ROWS
    dictionary_size = None
    for batch in file.iter_batches(batch_size, [group_index], [chunk.path_in_schema], use_threads=False):
        for values in (leaf for column in batch.columns for leaf in _iter_leaves(column)):
            if not pa.types.is_dictionary(values.type):
                yield len(batch), values.nbytes, values.nbytes // len(batch)
                continue
            dictionary = values.dictionary.cast(pa.large_binary())
            offsets = np.frombuffer(dictionary.buffers()[1], np.int64, len(dictionary) + 1)
            sizes = np.diff(offsets)[np.from_dlpack(values.indices.drop_null())]
            yield len(batch), int(sizes.sum()), int(sizes.max(initial=0))
            # The dictionary grows only once the writer has fallen back to storing every value in full.
            if dictionary_size and len(dictionary) > dictionary_size:
                return
            dictionary_size = len(dictionary)


def _iter_leaves(values: Any) -> Iterator[Any]:
    if isinstance(values, pa.ExtensionArray):
        yield from _iter_leaves(values.storage)
    elif pa.types.is_struct(values.type):
        for child in values.flatten():
            yield from _iter_leaves(child)
    elif pa.types.is_nested(values.type):
        yield from _iter_leaves(values.values)
    else:
        yield values
