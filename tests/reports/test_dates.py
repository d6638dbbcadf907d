from datetime import datetime, timedelta

import pytest

from emotune.core.errors import InputError
from emotune.reports.date_column import parse_date_column
from emotune.reports.grouping import group_by_period, group_by_value


def parse_dates(*texts, order=None):
    timestamps, _ = parse_date_column(texts, "when", order)
    return [str(timestamps[text].local_time)[:16] if text in timestamps else None for text in texts]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-02-13T21:05:00", "2024-02-13 21:05:59.250Z", "2024-02-13T21:05:00-05:00", "20240213210500"),
        *("2024-02-13 21:05:00 UTC", "2024/02/13 21:05", "2024-02-13 21:05:00 +0100", "2024-2-13 9:05 pm"),
        *("1707858300", "1707858300000", "1707858300.000200", "1707858300000000000", "45335.878472222"),
        *("Tue Feb 13 21:05:00 +0000 2024", "Tue, 13 Feb 2024 21:05:00 GMT", "Tue Feb 13 21:05:00 EST 2024"),
        *("13/02/2024 21:05", "2/13/24 9:05 PM", "13.02.2024, 21:05", "13-Feb-24 21:05"),
        *("13-02-2024 21.05", "13.02.2024 21.05.30", "2024-02-13 21.05", "13 Feb 2024 at 9.05 pm"),
        *("2/13/24, 9:05\u202fPM", "2024-02-13 21:05 IST", "2024-02-13 21:05:00 +0100 CET"),
        *("February 13th, 2024 at 9:05 p.m.", "Tue Feb 13 2024 21:05:00 GMT+0100 (Central European Time)"),
    ],
)
def test_common_timestamp_formats_are_parsed(text):
    assert parse_dates(text) == ["2024-02-13 21:05"]


@pytest.mark.parametrize("text", ["45335", "20240213", "13 February 2024", "Feb 13, 2024", "13-02-2024"])
def test_common_date_formats_are_parsed(text):
    assert parse_dates(text) == ["2024-02-13 00:00"]


@pytest.mark.parametrize(
    "text",
    [
        "soon",
        "13 Feb",
        "Tuesday",
        "21:05",
        "7",
        "31/02/2024",
        "2024-13-01",
        "13/02/2024 25:00",
        "may",
        "9" * 19,
    ],
)
def test_incomplete_or_invalid_date_is_not_parsed(text):
    assert parse_dates(text) == [None]


def test_field_order_is_inferred_from_entire_column():
    assert parse_dates("03/04/2024", "13/04/2024")[0] == "2024-04-03 00:00"
    assert parse_dates("03/04/2024", "04/13/2024")[0] == "2024-03-04 00:00"
    assert parse_dates("03/03/2024", "04/04/2024")[1] == "2024-04-04 00:00"
    assert parse_dates("03/04/2024", order="dmy") == ["2024-04-03 00:00"]
    assert parse_dates("24/02/13", "24/02/14", order="ymd")[0] == "2024-02-13 00:00"
    assert parse_dates("13/04/2024", "04/14/2024", order="dmy") == ["2024-04-13 00:00", None]


@pytest.mark.parametrize(
    ("texts", "order", "expected_message"),
    [
        (["03/04/2024", "05/06/2024"], None, 'date_order="dmy" or date_order="mdy"'),
        (["03/04/2024", "31/13/2024", "2024-04-13"], None, "ambiguous"),
        (["24/02/13", "24/02/14"], None, 'date_order="ymd"'),
        (["13/04/2024", "04/14/2024"], None, "both day first and month first"),
        (["03/04/2024", "13/04/2024"], "mdy", "are day first"),
    ],
)
def test_ambiguous_or_conflicting_field_order_raises(texts, order, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_dates(*texts, order=order)


def test_mixed_zones_are_converted_to_utc():
    assert parse_dates("2024-02-13T23:30:00-05:00", "2024-02-14T04:30:00Z") == ["2024-02-14 04:30"] * 2


def test_zone_names_give_equal_instants():
    zones = [
        "2:00 AM PST",
        "7:00 PM GMT+9",
        "11:00 CET",
        "15:30 Asia/Kolkata",
        "5:00 am ET",
        "7:00 UTC-03:00",
    ]
    assert parse_dates(*(f"2024/01/15 {zone}" for zone in zones)) == ["2024-01-15 10:00"] * len(zones)


@pytest.mark.parametrize(("winter", "summer"), [("-05:00", "-04:00"), (" EST", " EDT"), ("Z", "+01:00")])
def test_daylight_saving_change_keeps_local_dates(winter, summer):
    texts = [f"2025-03-01T23:15:00{winter}", f"2025-04-01T00:15:00{summer}"]
    assert parse_dates(*texts) == ["2025-03-01 23:15", "2025-04-01 00:15"]


def test_ambiguous_zone_among_other_zones_raises():
    with pytest.raises(InputError, match="'IST' does not identify one UTC offset"):
        parse_dates("2024-02-13 21:05 IST", "2024-02-13 21:05 UTC")


@pytest.mark.parametrize(
    ("hours", "unit", "expected_first_name"),
    [
        (1, "hour", "13 Feb 09:00"),
        (12, "day", "13 Feb 2024"),
        (100, "week", "12 Feb 2024"),
        (500, "month", "Feb 2024"),
        (5000, "year", "2024"),
    ],
)
def test_period_unit_depends_on_time_span(hours, unit, expected_first_name):
    grouping = group_by_period(
        "when", [str(datetime(2024, 2, 13, 9) + timedelta(hours=hours * index)) for index in range(30)], None
    )
    assert (grouping.unit, grouping.names[0]) == (unit, expected_first_name)
    assert (
        grouping.group_indexes == sorted(grouping.group_indexes)
        and grouping.group_indexes[-1] == len(grouping.names) - 1
    )


def test_period_unit_is_limited_by_date_precision():
    assert group_by_period("when", ["2024-02-13 00:00:00", "2024-02-14 00:00:00"], None).unit == "day"
    assert group_by_period("when", ["Jan 2024", "2024-02", "03/2024"], None).names == [
        "Jan 2024",
        "Feb 2024",
        "Mar 2024",
    ]


def test_outlier_dates_are_counted_and_excluded():
    days = [f"2024-03-{day:02}" for day in range(1, 21)] * 5
    outliers = [
        "1900-01-01",
        "9999-12-31T23:59:59-05:00",
        "1970-01-01",
        "2004-03-01",
        "",
        "soon",
        "March 2024",
    ]
    grouping = group_by_period("when", days + outliers, None)
    assert len(grouping.names) == 20 and grouping.group_indexes[100:] == [None] * 7
    assert grouping.notes == [
        "Not in the chart: 1 row with no date, 1 row with an unreadable date, "
        "4 rows with a date far from the others, 1 row with a date that gives no day."
    ]


@pytest.mark.parametrize("values", [["", ""], ["red", "green", "2024-01-01"], ["1", "2", "3"]])
def test_non_date_column_raises(values):
    with pytest.raises(InputError, match="Check date_column"):
        group_by_period("when", values, None)


def test_high_cardinality_column_assigns_every_row():
    grouping = group_by_value("shop", ["big"] * 5 + [f"shop {index}" for index in range(3000)] + [""])
    assert (grouping.names[0], grouping.names[-2:]) == ("big", ["(2,981 others)", "(blank)"])
    assert len(grouping.names) == 22 and None not in grouping.group_indexes


def test_numeric_values_are_sorted_or_binned():
    assert group_by_value("stars", ["10", "9", "10", "n/a", "1"]).names == ["1", "9", "10", "n/a"]
    ages = group_by_value("age", [str(age) for age in range(80)])
    assert (ages.names[1], ages.group_indexes[9:11]) == ("10 to 19", [0, 1])
    assert group_by_value("store_id", [str(index) for index in range(80)]).names[1] == "1"


def test_masked_group_names_are_disambiguated():
    grouping = group_by_value("from", ["ann@example.com", "bob@example.com", "ann@example.com"])
    assert (grouping.names, grouping.group_indexes) == (["[email] 1", "[email] 2"], [0, 1, 0])
