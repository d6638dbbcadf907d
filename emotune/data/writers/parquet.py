"""Writes Parquet, one batch of rows at a time."""

import datetime
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from emotune.data.cells import MISSING, format_cell, is_blank, replace_surrogates
from emotune.data.readers.parquet import MAX_BATCH_BYTES
from emotune.data.source import TableSource

_MAX_BATCH_CELLS = 100_000
_ARROW_TYPES = {
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({bytes}): pa.binary(),
    frozenset({datetime.date}): pa.date32(),
    frozenset({datetime.datetime}): pa.timestamp("us"),
    frozenset({datetime.time}): pa.time64("us"),
    frozenset({datetime.timedelta}): pa.duration("us"),
}


def write_parquet(
    stream: BinaryIO,
    header: list[str],
    source: TableSource,
    result_types: Sequence[type],
    rows: Iterator[list[Any]],
) -> None:
    arrow_types = [
        *_infer_column_types(source),
        *(_ARROW_TYPES.get(frozenset({result_type}), pa.string()) for result_type in result_types),
    ]
    schema = pa.schema(zip(map(replace_surrogates, header), arrow_types, strict=True))
    with pq.ParquetWriter(stream, schema) as writer:
        while batch := _take_batch(rows, max(100, _MAX_BATCH_CELLS // len(header))):
            columns = map(_build_array, zip(*batch, strict=True), arrow_types, strict=True)
            writer.write_batch(pa.record_batch(list(columns), schema=schema))


def _take_batch(rows: Iterator[list[Any]], max_row_count: int) -> list[list[Any]]:
    """Return the next `max_row_count` rows, or fewer once their texts exceed `MAX_BATCH_BYTES`."""
    batch, size = [], 0
    for row in islice(rows, max_row_count):
        batch.append(row)
        size += sum([len(cell) for cell in row if type(cell) in (str, bytes)])
        if size > MAX_BATCH_BYTES:
            break
    return batch


def _infer_column_types(source: TableSource) -> list[Any]:
    first_table = source.tables[0]
    if first_table.arrow_types and all(
        (table.header, table.arrow_types) == (first_table.header, first_table.arrow_types)
        for table in source.tables
    ):
        return [*first_table.arrow_types, *[pa.string()] * (len(source.header) - len(first_table.header))]
    types_by_column: list[set[type]] = [set() for _ in source.header]
    for cells in source.iter_cells():
        for cell_types, cell in zip(types_by_column, cells, strict=True):
            if cell != "" and not is_blank(cell):
                cell_types.add(_classify_cell(cell))
    return [_select_arrow_type(cell_types) for cell_types in types_by_column]


def _classify_cell(cell: object) -> type:
    if type(cell) is int and abs(cell) > 2**53:
        return _LargeInteger if abs(cell) < 2**63 else str
    if isinstance(cell, Decimal) and Decimal(repr(float(cell))) == cell:
        return float
    return str if getattr(cell, "tzinfo", None) else type(cell)


class _LargeInteger(int):
    """An integer that a float would round."""


def _select_arrow_type(cell_types: set[type]) -> Any:
    """Return the Arrow type for `cell_types`. Mixed or nested values are written as text."""
    return (
        pa.int64()
        if _LargeInteger in cell_types and cell_types <= {int, _LargeInteger}
        else _ARROW_TYPES.get(frozenset(cell_types), pa.string())
    )


def _build_array(cells: Sequence[Any], arrow_type: Any) -> Any:
    if arrow_type == pa.string():
        return pa.array(
            [None if is_blank(cell) else replace_surrogates(format_cell(cell)) for cell in cells], arrow_type
        )
    if pa.types.is_floating(arrow_type):
        cells = [float(cell) if isinstance(cell, Decimal) else cell for cell in cells]
    if pa.types.is_primitive(arrow_type):
        cells = [
            None if cell == "" or (is_blank(cell) and not pa.types.is_floating(arrow_type)) else cell
            for cell in cells
        ]
    cells = [None if cell is MISSING else cell for cell in cells]
    try:
        return pa.array(cells, arrow_type)
    except pa.ArrowException:
        return pa.array(cells).cast(arrow_type)
