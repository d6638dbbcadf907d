"""Reads in-memory tables. Their libraries are detected by duck typing, and are never imported."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from emotune.core.errors import InputError
from emotune.core.records import Row
from emotune.data.table import NumberedRow, Table, build_table_from_objects, check_cells

_TABLE_NAME = "The input"
_EXPECTED_ITEMS = 'texts, or rows such as {"text": ..., "label": ...}'


def read_object(source: Any) -> Table:
    library = type(source).__module__.partition(".")[0]
    if isinstance(source, Mapping):
        raise InputError(
            f"Expected a list of {_EXPECTED_ITEMS}, but got a mapping. Pass a list, or one split."
        )
    if library == "pandas" and hasattr(source, "columns"):
        table = _read_data_frame(source.columns, lambda: source.itertuples(index=False, name=None))
    elif library == "polars" and hasattr(source, "collect_schema"):
        frame = source.lazy().collect()
        table = _read_data_frame(frame.columns, frame.iter_rows)
    elif library == "datasets" and hasattr(source, "features"):
        table = _read_items(source.with_format(None))
        features = {
            name: getattr(feature, "feature", feature) for name, feature in (source.features or {}).items()
        }
        table.class_names = {
            name: feature.names for name, feature in features.items() if hasattr(feature, "names")
        }
    else:
        table = _read_items(source.to_pylist() if library == "pyarrow" else source)
    table.is_in_memory = True
    return table


def _convert_to_builtin(value: Any) -> Any:
    if value is None or type(value) is str:
        return value
    value_type = type(value)
    if value_type.__name__ in ("NAType", "NaTType"):
        return None
    if value_type.__module__ == "numpy" and value.dtype.kind not in "mM":
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set | frozenset) else value


def _read_data_frame(columns: Iterable[Any], iter_tuples: Callable[[], Iterable[tuple[Any, ...]]]) -> Table:
    def iter_rows() -> Iterator[NumberedRow]:
        return (
            (row_number, list(map(_convert_to_builtin, cells)))
            for row_number, cells in enumerate(iter_tuples(), 1)
        )

    row_count = 0
    for row_count, cells in enumerate(iter_tuples(), 1):
        check_cells(_TABLE_NAME, row_count, cells)
    return Table(_TABLE_NAME, [str(name) for name in columns], iter_rows, row_count)


def _read_items(source: Any) -> Table:
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(
            f"Expected a path, a table or a list of {_EXPECTED_ITEMS}, but got {type(source).__name__}."
        )
    items = list(source)
    objects = [
        (row_number, _convert_to_fields(row_number, _convert_to_builtin(item)))
        for row_number, item in enumerate(items, 1)
    ]
    table = build_table_from_objects(_TABLE_NAME, lambda: objects)
    table.prebuilt_rows = {
        row_number: item for row_number, item in enumerate(items, 1) if isinstance(item, Row)
    }
    return table


def _convert_to_fields(row_number: int, item: Any) -> Mapping[Any, Any]:
    if isinstance(item, Row):
        return {"text": item.text}
    if item is None or isinstance(item, str | int | float):
        return {"text": item}
    if hasattr(item, "items"):
        return {key: _convert_to_builtin(value) for key, value in item.items()}
    raise InputError(f"{_TABLE_NAME}, row {row_number} is a {type(item).__name__}. Pass {_EXPECTED_ITEMS}.")
