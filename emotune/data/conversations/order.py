"""Orders a conversation's turns by a turn number or time column, and otherwise as in the file."""

import math
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise
from typing import Any

from emotune.core.errors import InputError
from emotune.data.cells import format_cell
from emotune.data.columns import names
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.conversations.formats import ConversationFormat
from emotune.data.dates import resolve_date, split_date, validate_zones

_SECONDS_PER_DAY = 86_400
_CLOCK = re.compile(r"(\d+):(\d\d(?:[.,]\d+)?)(?::(\d\d(?:[.,]\d+)?))?")


class TurnOrder:
    """Collects each row's sort key. A date such as 03/04/2024 gets a month-first and a day-first key."""

    def __init__(self, table_name: str, columns: list[Column], is_turn_number: bool) -> None:
        self._table_name, self._columns, self._is_turn_number = table_name, columns, is_turn_number
        self.column_name = " + ".join(column.name.strip() for column in columns)
        self._keys_by_field_order = {"mdy": array("d"), "dmy": array("d")}
        self._zones: set[tuple[timedelta | None, str]] = set()
        self._invalid_field_orders: set[str] = set()
        self._is_clock = False
        self.unparsed_count = 0
        self.is_reordered = self.has_ties = False

    def add_row(self, cells: Sequence[Any] | None) -> None:
        parts = (
            [format_cell(column.get_value(cells)).strip()[:100] for column in self._columns] if cells else []
        )
        text = " ".join(part.removesuffix(" 00:00:00") for part in parts).strip()
        values = self._parse_sort_keys(text)
        self._is_clock |= ":" in text[:3]
        self.unparsed_count += bool(text) and all(map(math.isnan, values))
        for keys, value in zip(self._keys_by_field_order.values(), values, strict=True):
            keys.append(value)

    def _parse_sort_keys(self, text: str) -> list[float]:
        """Return the sort key of `text` for each field order: a number, epoch seconds, or NaN."""
        if (number := _parse_number_or_duration(text)) is not None:
            return [number, number]
        if not (parts := split_date(text)):
            return [math.nan, math.nan]
        field_orders = self._keys_by_field_order if isinstance(parts.date, str) else ["mdy"]
        timestamps = [resolve_date(parts, order, allow_partial=True) for order in field_orders]
        if valid_timestamp := timestamps[0] or timestamps[-1]:
            self._zones.add((valid_timestamp.utc_offset, valid_timestamp.unknown_zone))
            if None in timestamps:
                self._invalid_field_orders.add(list(self._keys_by_field_order)[timestamps.index(None)])
        keys = [timestamp.epoch_seconds if timestamp else math.nan for timestamp in timestamps]
        return [keys[0], keys[-1]]

    def sort_conversations(
        self, iter_conversations: Callable[[], Iterator[list[int]]]
    ) -> Iterator[list[int]]:
        """Yield each conversation's row indices, oldest first."""
        validate_zones(self._zones, self.column_name)
        key_arrays = [
            values
            for name, values in self._keys_by_field_order.items()
            if name not in self._invalid_field_orders
        ]
        if not key_arrays:
            raise self._create_error("holds dates both day first and month first", "Write them as 2024-03-31")
        directions = [
            {
                step
                for row_indices in iter_conversations()
                for step in _find_step_signs(self._fill_sort_keys(values, row_indices))
            }
            for values in key_arrays
        ]
        if any(-1 not in step_signs for step_signs in directions):
            yield from iter_conversations()
            return
        self.is_reordered = True
        descending_arrays = [
            values for values, step_signs in zip(key_arrays, directions, strict=True) if 1 not in step_signs
        ]
        for row_indices in iter_conversations():
            orderings = [
                self._sort_rows(values, row_indices, bool(descending_arrays))
                for values in descending_arrays or key_arrays
            ]
            if orderings[0] != orderings[-1]:
                raise self._create_error("may be day first or month first", "Write its dates as 2024-03-31")
            yield orderings[0]

    def _sort_rows(self, values: Sequence[float], row_indices: list[int], is_descending: bool) -> list[int]:
        row_indices = row_indices[::-1] if is_descending else row_indices
        keys = self._fill_sort_keys(values, row_indices)
        if {-1, 1} <= _find_step_signs(keys):
            known_keys = [values[index] for index in row_indices if not math.isnan(values[index])]
            self.has_ties |= len(set(known_keys)) < len(row_indices)
            if self._is_turn_number and len(set(known_keys)) < len(known_keys):
                raise self._create_error(
                    "repeats within a conversation", "Give each conversation an id of its own"
                )
        return [row_indices[position] for position in sorted(range(len(row_indices)), key=keys.__getitem__)]

    def _fill_sort_keys(self, values: Sequence[float], row_indices: list[int]) -> list[float]:
        """Return the sort keys of `row_indices`. A row without a value gets the previous row's key."""
        keys, previous_key = [], -math.inf
        for index in row_indices:
            previous_key = previous_key if math.isnan(values[index]) else values[index]
            keys.append(previous_key)
        if self._is_clock and max(keys) < _SECONDS_PER_DAY:
            known_keys = sorted(key for key in keys if key >= 0)
            # A gap of more than 18 hours means that the conversation crossed midnight.
            last_morning_key = next(
                (early for early, late in pairwise(known_keys) if late - early > 0.75 * _SECONDS_PER_DAY), -1
            )
            return [key + _SECONDS_PER_DAY if 0 <= key <= last_morning_key else key for key in keys]
        return keys

    def _create_error(self, problem: str, fix: str) -> InputError:
        return InputError(
            f"{self._table_name}: the order of the turns is unclear, since {self.column_name!r} {problem}. "
            f"{fix}, or rename that column to keep the file's order."
        )


def find_turn_order(
    table_name: str, columns: ColumnSelector, conversation_format: ConversationFormat | None
) -> TurnOrder | None:
    if conversation_format and conversation_format.is_verbatim:
        return (
            TurnOrder(table_name, [columns.resolve_column(conversation_format.turn_column, "")], True)
            if conversation_format.turn_column
            else None
        )
    if number_column := columns.select_by_tiers([names.TURN_NUMBERS]):
        return TurnOrder(table_name, [number_column], True)
    time_columns = next(filter(None, map(columns.find_by_names, names.TIME_TIERS)), [])[:1]
    if time_columns and names.normalize_name(time_columns[0].name) == "date":
        time_columns += columns.find_by_names({"time"})[:1]
    return TurnOrder(table_name, time_columns, False) if time_columns else None


def _find_step_signs(keys: list[float]) -> set[int]:
    return {(after > before) - (after < before) for before, after in pairwise(keys) if before > -math.inf}


def _parse_number_or_duration(text: str) -> float | None:
    """Return a number unchanged and a duration such as 1:02:03 in seconds. Return None for other text."""
    with suppress(ValueError):
        return number if math.isfinite(number := float(text)) else math.nan
    if clock := _CLOCK.fullmatch(text):  # minutes and seconds sort as hours and minutes do
        parts = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return sum(part * unit for part, unit in zip(parts, (3600, 60, 1), strict=True))
    return None
