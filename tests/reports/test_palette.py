from collections import Counter

import pytest

from emotune.core.labels import PRESETS, load_preset
from emotune.reports import highlights
from emotune.reports.grouping import Grouping
from emotune.reports.palette import Band, Palette, find_family

SAD_BANDS = [Band("sad", "", ["sad"])]


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_label_has_family_and_one_band(name):
    labels = load_preset(name).names
    assert [label for label in labels if not find_family(label)[1]] == []
    bands = Palette(Counter(labels)).bands
    assert sorted(label for band in bands for label in band.labels) == sorted(labels)
    assert len({band.colour for band in bands}) == len(bands) <= 10


def test_colours_are_independent_of_counts():
    assert Palette(Counter(angry=9, frustrated=1)).colours == Palette(Counter(frustrated=9, angry=1)).colours


def test_unknown_labels_have_no_polarity():
    palette = Palette(
        Counter({f"topic {index}": index + 1 for index in range(41)} | {"not happy": 5, "sad": 3})
    )
    assert not palette.polarity_bands and len({band.colour for band in palette.bands}) == 10
    assert len(palette.bands[-1].labels) == 34


def create_weekly_counts(*sad_counts, group_size=100):
    grouping = Grouping(
        "c", [f"p{index}" for index in range(len(sad_counts))], [], len(sad_counts), unit="week"
    )
    return grouping, [Counter(sad=count, ok=group_size - count) for count in sad_counts], SAD_BANDS


def test_highlights_require_significant_difference():
    assert "week of p1, 60% of 100 texts are sad, against 20%" in highlights.describe_outlier(
        *create_weekly_counts(20, 60, 20)
    )
    assert highlights.describe_outlier(*create_weekly_counts(20, 28, 20)) is None
    assert highlights.describe_outlier(*create_weekly_counts(0, 9, 0, group_size=9)) is None
    assert "rose from 20% before p2 to 50%" in highlights.describe_trend(
        *create_weekly_counts(20, 20, 50, 50)
    )
    assert highlights.describe_trend(*create_weekly_counts(20, 20, 90, 20)) is None
