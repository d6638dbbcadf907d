"""A column of a table, or a path to a field nested in its cells."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from emotune.data.cells import MISSING


class Column(NamedTuple):
    name: str
    position: int
    path: tuple[str, ...] = ()

    def get_value(self, cells: Sequence[Any]) -> Any:
        value = cells[self.position]
        for key in self.path:
            if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
                value = value[int(key)]
            else:
                value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
        return value

    def get_reference(self, header: Sequence[str]) -> str:
        """Return the option value that selects this column: its name if unique, or else its position."""
        return self.name if self.name.strip() and header.count(self.name) < 2 else str(self.position + 1)


def find_leaf_columns(column: Column, value: object) -> Iterator[Column]:
    if isinstance(value, dict):
        for key, child_value in value.items():
            child = Column(f"{column.name}.{key}", column.position, (*column.path, str(key)))
            yield from find_leaf_columns(child, child_value) if isinstance(child_value, dict) else [child]
