"""Parses a date column, inferring its field order and whether to convert its times to UTC."""

from collections.abc import Iterable
from datetime import timedelta

from emotune.core.errors import InputError, format_assignment
from emotune.data.dates import NUMERIC_DATE, DateParts, Timestamp, resolve_date, split_date, validate_zones

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_DAYLIGHT_SAVING_SHIFT = timedelta(hours=1)


def parse_date_column(
    texts: Iterable[str], column_name: str, field_order: str | None
) -> tuple[dict[str, Timestamp], bool]:
    """Return the timestamp of each of `texts` that is a date, and whether they were converted to UTC.

    Offsets within an hour of each other are one zone with daylight-saving time, so those times stay local.
    """
    parts_by_text = {text: parts for text in set(texts) if (parts := split_date(text))}
    dates = {parts.date for parts in parts_by_text.values() if isinstance(parts.date, str)}
    field_order = _infer_field_order(dates, column_name, field_order)
    timestamps = {
        text: timestamp
        for text, parts in parts_by_text.items()
        if (timestamp := resolve_date(parts, field_order))
    }
    zones = {(timestamp.utc_offset, timestamp.unknown_zone) for timestamp in timestamps.values()}
    validate_zones(zones, column_name)
    offsets = [offset for offset, _ in zones if offset is not None]
    if not offsets or max(offsets) - min(offsets) <= _DAYLIGHT_SAVING_SHIFT:
        return timestamps, False
    return {text: _convert_to_utc(timestamp) for text, timestamp in timestamps.items()}, True


def _convert_to_utc(timestamp: Timestamp) -> Timestamp:
    if not timestamp.utc_offset or timestamp.local_time.year in (1, 9999):  # placeholders would overflow
        return timestamp
    return Timestamp(timestamp.local_time - timestamp.utc_offset, timestamp.precision, timedelta())


def _infer_field_order(dates: set[str], column_name: str, explicit_order: str | None) -> str:
    matches = [match for match in map(NUMERIC_DATE.fullmatch, dates) if match and len(match[1]) <= 2]
    orders = ["dmy", "mdy"]
    # In 24/02/13 the year could be first. A column has more distinct days than years.
    last_field_varies = len({match[4] for match in matches}) > len({match[1] for match in matches})
    if explicit_order == "ymd" or (last_field_varies and all(len(match[4]) <= 2 for match in matches)):
        orders.append("ymd")
    parsed = {order: [resolve_date(DateParts(match[0]), order) for match in matches] for order in orders}
    valid_count = sum(map(any, zip(*parsed.values(), strict=True)))
    valid_orders = [order for order in orders if sum(map(bool, parsed[order])) == valid_count]
    if explicit_order and valid_orders and explicit_order not in valid_orders:
        raise InputError(
            f"The dates in {column_name!r} are {_ORDER_NAMES[valid_orders[0]]}. "
            f"Remove {format_assignment('date_order', explicit_order)}."
        )
    if explicit_order:
        return explicit_order
    if not valid_orders:
        raise InputError(
            f"{column_name!r} contains dates both day first and month first. Write them as 2024-03-31, "
            f"or pass {format_assignment('date_order', 'dmy')} or mdy to exclude those of the other order."
        )
    if any(parsed[order] != parsed[valid_orders[0]] for order in valid_orders):
        order_names = " or ".join(_ORDER_NAMES[order] for order in valid_orders)
        options = " or ".join(format_assignment("date_order", order) for order in valid_orders)
        raise InputError(
            f"The dates in {column_name!r} are ambiguous: {order_names}? "
            f"Add {options}, or write them as 2024-03-31."
        )
    return valid_orders[0]
