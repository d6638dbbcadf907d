"""Groups rows by the values of a column, or into periods by its dates."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from emotune.core.errors import InputError, format_argument
from emotune.data.columns import names
from emotune.data.dates import DAY, HOUR, MONTH, WEEK, YEAR
from emotune.reports.date_column import parse_date_column
from emotune.reports.formatting import disambiguate_names, format_count, format_name
from emotune.reports.public_values import MIN_PUBLIC_GROUP_SIZE

_MAX_GROUPS, _MAX_RANGES = 20, 8
_QUANTITY_PATTERN = re.compile(r"-?(?:0|[1-9]\d{0,5})(?:\.\d+)?")  # longer or zero-padded numbers are ids
_IDENTIFIER_SUFFIXES = {"id", "code", "number", "no", "zip", "postcode"}
# Each unit's name, format string and maximum time span in days.
_UNITS = {
    HOUR: ("hour", "{0.day} {0:%b} {0:%H}:00", 2),
    DAY: ("day", "{0.day} {0:%b} {0.year}", 45),
    WEEK: ("week", "{0.day} {0:%b} {0.year}", 280),
    MONTH: ("month", "{0:%b} {0.year}", 1830),
    YEAR: ("year", "{0.year}", float("inf")),
}


@dataclass
class Grouping:
    """An assignment of rows to groups or periods.

    Attributes:
        group_indexes: Each row's index in `names`, or None if the row is in no group.
        named_group_count: The number of leading `names` that are not the "others" or "blank" group.
        unit: The period, such as "week", or "" for groups of values.
    """

    column: str
    names: list[str]
    group_indexes: list[int | None]
    named_group_count: int
    notes: list[str] = field(default_factory=list)
    unit: str = ""


def group_by_value(
    column: str, values: Sequence[str | None], public_values: Collection[str] | None = None
) -> Grouping:
    """Group the rows by `values`. A row whose value is None is in no group.

    If `public_values` is given, no other value is named.
    """
    value_counts = Counter(filter(None, values))
    numbers = {value: float(value) for value in value_counts if _QUANTITY_PATTERN.fullmatch(value)}
    is_quantity = (
        2 * len(numbers) > len(value_counts)
        and names.normalize_name(column).rpartition(" ")[2] not in _IDENTIFIER_SUFFIXES
    )
    notes = []
    if is_quantity and len(value_counts) > _MAX_GROUPS:
        index_by_value, display_names = _bin_numbers(
            numbers, value_counts, 1 if public_values is None else MIN_PUBLIC_GROUP_SIZE
        )
        notes.append("Numbers are put in ranges of about equal size.")
    else:
        ranked_values = [value for value, _ in value_counts.most_common()]
        selected_values = [
            value for value in ranked_values if public_values is None or value in public_values
        ]
        if len(selected_values) < len(ranked_values):
            notes.append(
                "A value is not named if it reads as free text, could belong to one conversation or person, "
                f"or is in fewer than {MIN_PUBLIC_GROUP_SIZE} rows or conversations."
            )
        if len(selected_values) > _MAX_GROUPS:
            notes.append(f"The {_MAX_GROUPS} commonest of {len(value_counts):,} values are shown.")
        selected_values = selected_values[:_MAX_GROUPS]
        if is_quantity:
            selected_values.sort(key=lambda value: numbers.get(value, float("inf")))
        index_by_value, display_names = (
            {value: index for index, value in enumerate(selected_values)},
            disambiguate_names(selected_values),
        )
    named_group_count = len(display_names)
    if other_values := value_counts.keys() - index_by_value.keys():
        index_by_value |= dict.fromkeys(other_values, len(display_names))
        display_names.append(f"({format_count(len(other_values), 'other')})")
    if "" in values:
        index_by_value[""] = len(display_names)
        display_names.append("(blank)")
    group_indexes = [None if value is None else index_by_value[value] for value in values]
    return Grouping(format_name(column), display_names, group_indexes, named_group_count, notes)


def _bin_numbers(
    numbers: dict[str, float], value_counts: Counter[str], min_size: int
) -> tuple[dict[str, int], list[str]]:
    sorted_numbers = sorted(numbers[value] for value in value_counts.elements() if value in numbers)
    range_count = max(1, min(_MAX_RANGES, len(sorted_numbers) // min_size))
    starts = sorted(
        {
            sorted_numbers[len(sorted_numbers) * range_index // range_count]
            for range_index in range(range_count)
        }
    )
    index_by_value = {value: bisect_right(starts, number) - 1 for value, number in numbers.items()}
    ends = {index_by_value[value]: numbers[value] for value in sorted(numbers, key=numbers.__getitem__)}
    bounds = (dict.fromkeys([f"{start:g}", f"{ends[index]:g}"]) for index, start in enumerate(starts))
    return index_by_value, [" to ".join(pair) for pair in bounds]


def group_by_period(column: str, values: Sequence[str], field_order: str | None) -> Grouping:
    timestamps, is_utc = parse_date_column(values, column, field_order)
    parsed_dates = {
        value: (timestamp.local_time, timestamp.precision) for value, timestamp in timestamps.items()
    }
    row_dates = [parsed_dates[value] for value in values if value in parsed_dates]
    blank_count = values.count("")
    # Databases and spreadsheets write the excluded dates as placeholders for a missing date.
    times = sorted(time for time, _ in row_dates if 1900 < time.year < 2100 and time != datetime(1970, 1, 1))
    if not times or 2 * len(row_dates) < len(values) - blank_count:
        raise InputError(
            f"{'Most values' if times else 'The values'} of {column!r} are not dates that emotune can read. "
            f"Check {format_argument('date_column')}, or write them as 2024-03-31."
        )
    low, high = times[len(times) // 50], times[-1 - len(times) // 50]
    outlier_margin = max(high - low, timedelta(30))
    times = [time for time in times if low - time <= outlier_margin and time - high <= outlier_margin]
    first, last = times[0], times[-1]

    modal_precision = Counter(precision for _, precision in row_dates).most_common(1)[0][0]
    if modal_precision == HOUR and not any(time.hour or time.minute for time in times):
        modal_precision = DAY
    span_days = (last - first) / timedelta(1)
    unit = next(
        unit
        for unit, (_, _, max_span_days) in _UNITS.items()
        if unit >= modal_precision and span_days <= max_span_days
    )
    first_period = _get_period_index(first, unit)
    dates_in_range = {
        value: parsed_date for value, parsed_date in parsed_dates.items() if first <= parsed_date[0] <= last
    }
    index_by_value = {
        value: _get_period_index(time, unit) - first_period
        for value, (time, precision) in dates_in_range.items()
        if precision <= unit
    }
    group_indexes = [index_by_value.get(value) for value in values]
    name, date_format, _ = _UNITS[unit]
    display_names = [
        date_format.format(_get_period_start(period, unit))
        for period in range(first_period, _get_period_index(last, unit) + 1)
    ]

    grouped_count, in_range_count = (
        len(values) - group_indexes.count(None),
        sum(value in dates_in_range for value in values),
    )
    excluded_counts = {
        "no date": blank_count,
        "an unreadable date": len(values) - blank_count - len(row_dates),
        "a date far from the others": len(row_dates) - in_range_count,
        f"a date that gives no {name}": in_range_count - grouped_count,
    }
    notes = ["Weeks start on Monday."] * (unit == WEEK) + ["Times are in UTC."] * is_utc
    if descriptions := [
        f"{format_count(count, 'row')} with {reason}" for reason, count in excluded_counts.items() if count
    ]:
        notes.append(f"Not in the chart: {', '.join(descriptions)}.")
    return Grouping(format_name(column), display_names, group_indexes, len(display_names), notes, name)


def _get_period_index(time: datetime, unit: int) -> int:
    if unit >= MONTH:
        return time.year if unit == YEAR else time.year * 12 + time.month - 1
    return (time - datetime.min) // _get_period_duration(unit)  # datetime.min is a Monday


def _get_period_start(period: int, unit: int) -> datetime:
    if unit >= MONTH:
        return datetime(period, 1, 1) if unit == YEAR else datetime(period // 12, period % 12 + 1, 1)
    return datetime.min + period * _get_period_duration(unit)


def _get_period_duration(unit: int) -> timedelta:
    return timedelta(hours=(1, 24, 168)[unit])
