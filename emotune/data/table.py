"""The table that every reader returns, and the checks of its size limits."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from emotune.core import limits
from emotune.core.errors import InputError
from emotune.core.records import Row
from emotune.data.cells import MISSING

NumberedRow = tuple[int, Sequence[Any]]  # a row's number in its file, and its cells
Fields = dict[str, Any]  # a record or a turn, by field name
SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 2_000_000


@dataclass
class Table:
    """A header, and rows of the same width. `iter_rows` can be called repeatedly."""

    name: str
    header: list[str]
    iter_rows: Callable[[], Iterator[NumberedRow]]
    row_count: int
    # False if the header row may be a customer's text, which error messages must not quote.
    is_header_certain: bool = True
    # Set if the file has no header row: "lines", "numbered" or the name of a corpus.
    headerless_format: str | None = None
    # The conversation format that was flattened to one row for each turn.
    export_format: str | None = None
    # The `role` and `name`, by id, of the users that a help desk lists beside its tickets.
    users: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    has_next_page: bool = False
    is_in_memory: bool = False
    is_from_workbook: bool = False
    arrow_types: Sequence[Any] | None = None
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The items that were passed as `Row` objects and need no parsing, by row number.
    prebuilt_rows: Mapping[int, Row] = field(default_factory=dict)
    sheet: str | None = None
    unread_sheets: Sequence[str] = ()
    repeated_bytes: int = 0  # the memory that copies of a workbook's shared strings occupy
    encoding: str | None = None
    # The numbers of the non-empty rows above the header.
    skipped_rows: Sequence[int] = ()

    def __post_init__(self) -> None:
        check_width(self.name, len(self.header))

    def sample_rows(self, max_row_count: int = SAMPLE_ROWS) -> list[Sequence[Any]]:
        return [cells for _, cells in limit_sample_size(islice(self.iter_rows(), max_row_count))]


def limit_sample_size(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Yield `rows` until their total size exceeds `_SAMPLE_CHARACTERS`, to bound a sample's memory."""
    size = 0
    for row_number, cells in rows:
        yield row_number, cells
        size += sum(len(cell) + 10 if isinstance(cell, str) else 10 for cell in cells)
        if size > _SAMPLE_CHARACTERS:
            return


def check_width(table_name: str, column_count: int) -> None:
    if column_count > limits.MAX_COLUMNS:
        raise InputError(
            f"{table_name} has more than {limits.MAX_COLUMNS:,} columns, the limit. "
            "Remove the unused columns."
        )


def create_cell_size_error(table_name: str, row_number: int) -> InputError:
    return InputError(
        f"{table_name}, row {row_number}: a cell holds more than {limits.MAX_CELL_CHARACTERS:,} characters, "
        "the limit. Shorten it or remove the row."
    )


def create_row_size_error(table_name: str, row_number: int) -> InputError:
    return InputError(
        f"{table_name}, row {row_number} holds more than {limits.MAX_ROW_CHARACTERS:,} characters, "
        "the limit. Shorten it or remove it."
    )


def create_depth_error(table_name: str, row_number: int) -> InputError:
    return InputError(
        f"{table_name}, row {row_number} is nested more than {limits.MAX_JSON_DEPTH} levels deep, the limit. "
        "Flatten it."
    )


def check_unpacked_size(file_name: str, byte_count: int, fix: str) -> None:
    if byte_count > limits.MAX_UNPACKED_BYTES:
        limit = f"{limits.MAX_UNPACKED_BYTES / 1024**3:g} GiB"
        raise InputError(f"{file_name} unpacks to more than {limit}, the limit. {fix}")


def check_repeated_size(file_name: str, byte_count: int, fix: str) -> None:
    """Limit the `byte_count` of values that a file stores once and repeats in many cells."""
    if byte_count > limits.MAX_REPEATED_BYTES:
        limit = f"{limits.MAX_REPEATED_BYTES / 1024**2:g} MiB"
        raise InputError(
            f"{file_name} repeats long values that expand to more than {limit}, the limit. {fix}"
        )


def check_cells(table_name: str, row_number: int, cells: Iterable[object], depth: int = 1) -> None:
    if depth > limits.MAX_JSON_DEPTH:
        raise create_depth_error(table_name, row_number)
    for cell in cells:
        if isinstance(cell, str):
            if len(cell) > limits.MAX_CELL_CHARACTERS:
                raise create_cell_size_error(table_name, row_number)
        elif isinstance(cell, dict | list):
            check_cells(table_name, row_number, cell.values() if isinstance(cell, dict) else cell, depth + 1)


def build_table_from_objects(
    table_name: str, iter_objects: Callable[[], Iterable[tuple[int, Mapping[Any, Any]]]]
) -> Table:
    """Return a table with a column for each key of any object that `iter_objects` yields."""
    keys: dict[Any, None] = {}
    row_count = 0
    for row_number, item in iter_objects():
        row_count += 1
        check_cells(table_name, row_number, item.values())
        if not item.keys() <= keys.keys():
            keys.update(dict.fromkeys(item))
            check_width(table_name, len(keys))

    def iter_rows() -> Iterator[NumberedRow]:
        return ((row_number, [item.get(key, MISSING) for key in keys]) for row_number, item in iter_objects())

    keys = keys or {"text": None}
    return Table(table_name, [str(key) for key in keys], iter_rows, row_count)
