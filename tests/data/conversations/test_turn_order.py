import pytest

from emotune.core.errors import InputError
from emotune.data.source import ReadOptions, read_rows


def read_context(times):
    """Return the texts before the last of three turns, which the file lists as second, first, third."""
    rows = [{"chat_id": 1, "timestamp": times[index], "text": f"turn {index}"} for index in (1, 0, 2)]
    return [turn.text for turn in read_rows(rows, ReadOptions(context=2))[2].context]


@pytest.mark.parametrize(
    "times",
    [
        ["24-02-2015 9.50", "24-02-2015 11.35", "01-03-2015 8.00"],
        ["2024-11-03T01:50:00-04:00", "2024-11-03T01:10:00-05:00", "2024-11-03T01:20:00-05:00"],
        ["Nov 3, 2024 1:50 AM PDT", "Nov 3, 2024 1:10 AM PST", "Nov 3, 2024 1:20 AM PST"],
        ["2024/03/05 6:00 PM GMT+9", "2024/03/05 10:00 AM UTC", "2024/03/05 6:00 AM GMT-5"],
        ["13/02/2024 9:05:01.2", "13/02/2024 9:05:01.7", "13/02/2024 9:05:02"],
        ["2024-02-13 9:00 IST", "2024-02-13 10:00 IST", "2024-02-13 11:00 IST"],
        ["11:50 AM", "12:10 PM", "1:00 PM"],
        ["Feb 28 9:00", "Feb 29 8:00", "Mar 1 7:00"],
    ],
)
def test_turns_are_sorted_by_instant(times):
    assert read_context(times) == ["turn 0", "turn 1"]


def test_ambiguous_zone_among_other_zones_is_named():
    with pytest.raises(InputError, match="'IST'"):
        read_context(["2024-02-13 9:00 IST", "2024-02-13 10:00 UTC", "2024-02-13 11:00 UTC"])
