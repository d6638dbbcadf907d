"""Describes significant differences between groups or periods, for the page's summary."""

from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist

from emotune.metrics.classification import compute_wilson_interval
from emotune.reports.formatting import format_percent
from emotune.reports.grouping import Grouping
from emotune.reports.palette import Band

_MIN_DIFFERENCE, _MIN_TEXT_COUNT = 0.03, 30
_PERIOD_PREPOSITIONS = {
    "hour": "In the hour from",
    "day": "On",
    "week": "In the week of",
    "month": "In",
    "year": "In",
}


def describe_outlier(
    grouping: Grouping, group_counts: Sequence[Counter[str]], bands: Sequence[Band]
) -> str | None:
    """Describe the group or period whose share of a band most exceeds that of all other rows."""
    total_counts, comparison_count = _sum_counts(group_counts), grouping.named_group_count * len(bands)
    for band in bands:
        differences = [
            (_compute_significant_difference(band, counts, total_counts - counts, comparison_count), index)
            for index, counts in enumerate(group_counts[: grouping.named_group_count])
        ]
        difference, index = max(differences, default=(0, 0))
        if difference:
            prefix = _PERIOD_PREPOSITIONS[grouping.unit] if grouping.unit else f"Where {grouping.column} is"
            share = _compute_share(band, group_counts[index])
            other_share = _compute_share(band, total_counts - group_counts[index])
            return (
                f"{prefix} {grouping.names[index]}, {format_percent(share)} of "
                f"{group_counts[index].total():,} texts are {band.name}, "
                f"against {format_percent(other_share)} of the rest."
            )
    return None


def describe_trend(
    grouping: Grouping, group_counts: Sequence[Counter[str]], bands: Sequence[Band]
) -> str | None:
    """Describe a change between the two halves of the periods. All quarters must agree, to exclude spikes."""
    bounds = [len(group_counts) * quarter // 4 for quarter in range(5)]
    quarters = [_sum_counts(group_counts[bounds[index] : bounds[index + 1]]) for index in range(4)]
    earlier_counts, later_counts = _sum_counts(quarters[:2]), _sum_counts(quarters[2:])
    for band in bands:
        for verb, higher, lower in (
            ("rose", quarters[2:], quarters[:2]),
            ("fell", quarters[:2], quarters[2:]),
        ):
            pairs = [(high, low) for high in higher if high for low in lower if low]
            is_sustained = all(
                _compute_share(band, high) - _compute_share(band, low) >= _MIN_DIFFERENCE
                for high, low in pairs
            )
            if is_sustained and _compute_significant_difference(
                band, _sum_counts(higher), _sum_counts(lower), 2 * len(bands)
            ):
                return (
                    f"The share of {band.name} texts {verb} from "
                    f"{format_percent(_compute_share(band, earlier_counts))} "
                    f"before {grouping.names[bounds[2]]} "
                    f"to {format_percent(_compute_share(band, later_counts))} from then on."
                )
    return None


def _compute_significant_difference(
    band: Band, higher: Counter[str], lower: Counter[str], comparison_count: int
) -> float:
    """Return a lower bound on the band's share in `higher` minus that in `lower`, or 0 if not significant."""
    if (
        min(higher.total(), lower.total()) < _MIN_TEXT_COUNT
        or _compute_share(band, higher) - _compute_share(band, lower) < _MIN_DIFFERENCE
    ):
        return 0
    z = NormalDist().inv_cdf(1 - 0.025 / comparison_count)  # Bonferroni correction
    low, _ = compute_wilson_interval(band.count_labels(higher), higher.total(), z)
    _, high = compute_wilson_interval(band.count_labels(lower), lower.total(), z)
    return max(0, low - high)


def _compute_share(band: Band, counts: Counter[str]) -> float:
    return band.count_labels(counts) / counts.total()


def _sum_counts(group_counts: Sequence[Counter[str]]) -> Counter[str]:
    return sum(group_counts, Counter())
