"""UTC offsets of the time zones that appear in dates.

dateutil is not used for this: it ignores names such as PST, and reads GMT+9 as nine hours behind UTC.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

_OFFSET = r"([+-])(\d\d?):?(\d\d)?"
ZONE_PATTERN = (
    r"(?:UTC|GMT)? ?[+-]\d\d?:?(?:\d\d)?(?: (?-i:[A-Z]{2,5})\b)?"
    r"|(?-i:[A-Z][a-z]+(?:/[A-Za-z_-]+)+|(?!SAT|OCT|SEPT)[A-Z]{1,4}T\b)|(?:Z|UTC|GMT|MSK)\b"
)
# The North American names are those of RFC 5322. Names with several common meanings, such as IST, are absent.
_OFFSET_HOURS = {
    **{"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2},
    **{"EET": 2, "EEST": 3, "MSK": 3, "SAST": 2, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "BRT": -3},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11},
    **{"NZST": 12, "NZDT": 13},
}
_REGIONS = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
}


def get_utc_offset(zone: str, local_time: datetime) -> timedelta | None:
    """Return the offset of `zone`, a match of ZONE_PATTERN, at `local_time`. Return None if it is unknown."""
    time_zone = _load_zone(zone)
    return time_zone.utcoffset(local_time) if time_zone else None


@lru_cache(maxsize=1024)
def _load_zone(zone: str) -> tzinfo | None:
    with suppress(ValueError, KeyError, OSError):
        if match := re.search(_OFFSET, zone):
            offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
            return timezone(-offset if match[1] == "-" else offset)
        if zone.upper() in _OFFSET_HOURS:
            return timezone(timedelta(hours=_OFFSET_HOURS[zone.upper()]))
        if zone in _REGIONS or "/" in zone:
            return ZoneInfo(_REGIONS.get(zone, zone))
    return None
