"""The date parser, for the order of turns and for reports.

ISO text goes to `datetime.fromisoformat`. Other text is split into a date, a time and a zone. Each part
repeats across rows, so `dateutil` parses it once and the result is cached.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from emotune.core.errors import InputError
from emotune.data.timezones import ZONE_PATTERN, get_utc_offset

HOUR, DAY, WEEK, MONTH, YEAR = range(5)
UNIX_EPOCH = datetime(1970, 1, 1)
MAX_DATE_CHARACTERS = 100
# Three numbers, after an optional weekday in any language.
NUMERIC_DATE = re.compile(r"(?:[a-z]{2,9}[,.]? )?(\d{1,4})([/.-]) ?(\d\d?)\2 ?(\d{1,4})\.?", re.IGNORECASE)
_EXCEL_EPOCH = datetime(1899, 12, 30)
_NUMBER = re.compile(r"\d{4,19}(?:\.\d+)?")
_TIME = re.compile(
    r"(?:^|T|\bat |[ ,]+)(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,:](\d+))?)?|(?= ?[ap]\.?m\b))"
    rf"(?:\s?([ap])\.?m\b\.?)?(?: ?({ZONE_PATTERN}))?(?: \(.*\))?",
    re.IGNORECASE,
)
_DOTTED_TIME = re.compile(r"(\d,? |\dT|\bat |^(?=\S+ ?[ap]\.?m))(\d\d?\.\d\d(?:\.\d\d)?)(?![.\d])", re.I)
_MONTH = re.compile(
    r"^(\d{4}[/-]\d\d?|\d\d?[/-]\d{4})$|(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I
)


class Timestamp(NamedTuple):
    """A parsed date.

    Attributes:
        local_time: The date and time as written, with no zone.
        precision: The shortest period that contains it, from HOUR to YEAR. "March 2024" has MONTH.
        utc_offset: None if the text has no zone, or an unknown one.
        unknown_zone: The zone name, if it does not identify one offset.
    """

    local_time: datetime
    precision: int
    utc_offset: timedelta | None = None
    unknown_zone: str = ""

    @property
    def epoch_seconds(self) -> float:
        return (self.local_time - UNIX_EPOCH - (self.utc_offset or timedelta())).total_seconds()


class DateParts(NamedTuple):
    """The result of `split_date`. `date` is still text where parsing it may need the field order."""

    date: str | Timestamp
    time: timedelta | None = None
    zone: str = ""


def split_date(text: str) -> DateParts | None:
    """Split `text` into date, time and zone. Return None if it is too long or its time is invalid."""
    if not 0 < len(text) <= MAX_DATE_CHARACTERS:
        return None
    if _NUMBER.fullmatch(text):
        timestamp = _parse_number(text)
        return timestamp and DateParts(timestamp)
    if "." in text and not _TIME.search(text):  # before the ISO parser, which reads 11.35 as a fraction
        text = _DOTTED_TIME.sub(lambda dotted: dotted[1] + dotted[2].replace(".", ":"), text, count=1)
    with suppress(ValueError):
        iso = datetime.fromisoformat(text)
        precision = DAY if len(text) <= 10 else HOUR
        return DateParts(Timestamp(iso.replace(tzinfo=None), precision, iso.utcoffset()))
    if not (match := _TIME.search(text)):
        return DateParts(text)
    hour, minute, second, fraction, meridiem, zone = match.groups("")
    if (time := _parse_time(f"{hour}:{minute or '00'}{meridiem and f' {meridiem}m'}")) is None:
        return None
    date = f"{text[: match.start()]}{text[match.end() :]}".strip(" ,-")
    return DateParts(date, time + timedelta(seconds=float(f"{second or 0}.{fraction or 0}")), zone)


def resolve_date(parts: DateParts, field_order: str, allow_partial: bool = False) -> Timestamp | None:
    """Return the timestamp of `parts`, or None if it is not a date.

    Args:
        parts: The result of `split_date`.
        field_order: "dmy", "mdy" or "ymd", for dates such as 03/04/24.
        allow_partial: Accept text with no year or no date, such as "9:05 pm", which can still be sorted.
    """
    date, time, zone = parts
    timestamp = _parse_date(date, field_order, allow_partial) if isinstance(date, str) else date
    if timestamp is None or time is None or timestamp.precision > DAY:
        return timestamp
    try:
        local_time = timestamp.local_time + time
        utc_offset = get_utc_offset(zone, local_time) if zone else None
    except OverflowError:
        return None
    return Timestamp(local_time, HOUR, utc_offset, zone if utc_offset is None else "")


def validate_zones(zones: Collection[tuple[timedelta | None, str]], column_name: str) -> None:
    """Raise InputError if an unknown zone must be compared with another zone.

    `zones` holds the distinct (`utc_offset`, `unknown_zone`) pairs of the column's timestamps.
    """
    unknown_names = sorted(name for _, name in zones if name)
    if unknown_names and len(set(zones) - {(None, "")}) > 1:
        raise InputError(
            f"Column {column_name!r} mixes time zones, and {unknown_names[0]!r} does not identify one UTC "
            "offset. Replace it with an offset such as +05:30, or a name such as Asia/Kolkata."
        )


def _parse_number(text: str) -> Timestamp | None:
    number, digit_count = float(text), len(text.partition(".")[0])
    with suppress(ValueError):
        if digit_count == 4 and number.is_integer() and 1900 <= number < 2100:
            return Timestamp(datetime(int(number), 1, 1), YEAR)
        if digit_count == 5 and 20_000 <= number < 73_000:  # Excel serial dates from 1954 to 2099
            time = _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
            return Timestamp(time, DAY if number.is_integer() else HOUR)
        if digit_count == 8:
            return Timestamp(datetime.fromisoformat(text[:8]), DAY)
        if digit_count == 14:
            return Timestamp(datetime.fromisoformat(f"{text[:8]}T{text[8:14]}"), HOUR)
    for units_per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 <= number / units_per_second < 4.1e9:  # from 1979 to 2099
            return Timestamp(UNIX_EPOCH + timedelta(seconds=number / units_per_second), HOUR)
    return None


@lru_cache(maxsize=8192)
def _parse_time(text: str) -> timedelta | None:
    from dateutil import parser

    with suppress(ValueError, OverflowError):
        return parser.parse(text, default=UNIX_EPOCH) - UNIX_EPOCH
    return None


@lru_cache(maxsize=65_536)
def _parse_date(text: str, field_order: str, allow_partial: bool) -> Timestamp | None:
    from dateutil import parser

    with suppress(ValueError, ArithmeticError):
        if match := NUMERIC_DATE.fullmatch(text):
            # dateutil swaps day and month when the requested order fails; strptime raises instead.
            order = "ymd" if len(match[1]) == 4 else field_order
            fields = dict(zip(order, match.group(1, 3, 4), strict=True))
            date_format = "%y %m %d" if len(fields["y"]) == 2 else "%Y %m %d"
            return Timestamp(datetime.strptime("{y} {m} {d}".format(**fields), date_format), DAY)
        if not text:
            return Timestamp(UNIX_EPOCH, DAY) if allow_partial else None
        if allow_partial or _MONTH.search(text):
            day_first = field_order == "dmy" and not text[:4].isdecimal()
            # A field that is missing from `text` differs between two parses with different defaults.
            first, second = (
                parser.parse(
                    text, default=default, ignoretz=True, dayfirst=day_first, yearfirst=field_order == "ymd"
                )
                for default in (datetime(2000, 1, 1), datetime(2004, 1, 15))
            )
            if first.year == second.year:
                return Timestamp(first, DAY if first == second else MONTH)
            if allow_partial:
                return Timestamp(first, DAY)
    return None
