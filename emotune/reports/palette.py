"""Assigns each label one colour for the whole page, according to its emotion family."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from emotune.core.yaml_files import read_yaml
from emotune.data.columns.names import normalize_name
from emotune.reports.formatting import disambiguate_names

_MAX_BANDS = 10  # more colours are indistinguishable in a stacked bar
_MIN_KNOWN_FRACTION = 0.9
_INTENSIFIER_PATTERN = re.compile(r"^(very|slightly|somewhat|mildly|extremely) ")
# For labels with no family. Red and green are excluded, because they would imply a polarity.
_NEUTRAL_COLOURS = ("#35618f", "#e39a3b", "#c76fa5", "#58b5b0", "#7a5c48",
                    "#9d8fd6", "#c9c05a", "#2f3b52", "#f0b9a0", "#9cc3e6")  # fmt: skip
_OTHER_COLOUR = "#dcd6cc"


class Band(NamedTuple):
    """A segment of a stacked bar, which represents `labels`."""

    name: str
    colour: str
    labels: list[str]

    def count_labels(self, counts: Mapping[str, int]) -> int:
        return sum(counts.get(label, 0) for label in self.labels)


@cache
def _load_families() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("families.yaml"))


@cache
def _build_word_index() -> dict[str, tuple[int, str | None]]:
    word_families = (
        (word, name) for name, family in _load_families().items() for word in family["words"].split()
    )
    return {word: (index, name) for index, (word, name) in enumerate(word_families)}


def find_family(label: str) -> tuple[int, str | None]:
    """Return the index of `label` among the words of families.yaml, and its family name or None."""
    return _build_word_index().get(_INTENSIFIER_PATTERN.sub("", normalize_name(label)), (0, None))


class Palette:
    """Label colours. `polarity_bands` is empty if too many rows have a label with no known family."""

    def __init__(self, counts: Counter[str]) -> None:
        ranked_labels = [label for label, _ in counts.most_common()]
        self.names = dict(zip(ranked_labels, disambiguate_names(ranked_labels), strict=True))
        labels_by_family: dict[str | None, list[str]] = defaultdict(list)
        # The order ignores the counts, so that a label has the same colour in every report.
        for label in sorted(ranked_labels, key=lambda label: (find_family(label)[0], label)):
            labels_by_family[find_family(label)[1]].append(label)
        unknown_labels = labels_by_family.pop(None, [])
        families = {name: family for name, family in _load_families().items() if name in labels_by_family}
        is_mostly_known = (
            sum(counts[label] for label in unknown_labels) <= (1 - _MIN_KNOWN_FRACTION) * counts.total()
        )
        self.is_grouped_by_family = is_mostly_known and len(ranked_labels) > _MAX_BANDS
        other_labels = (
            unknown_labels
            if self.is_grouped_by_family
            else ranked_labels[_MAX_BANDS - 1 :]
            if len(ranked_labels) > _MAX_BANDS
            else []
        )
        self.colours = dict(
            zip([label for label in unknown_labels if label not in other_labels], cycle(_NEUTRAL_COLOURS))
        )
        for name, family in families.items():
            self.colours |= zip(
                labels_by_family[name], cycle(family["colours"][: 1 if self.is_grouped_by_family else None])
            )
        self.colours |= dict.fromkeys(other_labels, _OTHER_COLOUR)

        self.polarity_bands: dict[str, Band] = {}
        for polarity, colour_family in (("negative", "anger"), ("positive", "joy")):
            labels = [
                label
                for name in families
                if families[name].get("polarity") == polarity
                for label in labels_by_family[name]
            ]
            if is_mostly_known and labels:
                self.polarity_bands[polarity] = Band(
                    polarity, _load_families()[colour_family]["colours"][0], labels
                )

        if self.is_grouped_by_family:
            self.bands = [
                Band(name, family["colours"][0], labels_by_family[name]) for name, family in families.items()
            ]
        else:
            ordered_labels = [label for name in families for label in labels_by_family[name]] + unknown_labels
            self.bands = [
                Band(self.names[label], self.colours[label], [label])
                for label in ordered_labels
                if label not in other_labels
            ]
        if other_labels:
            self.bands.append(Band("all others", _OTHER_COLOUR, other_labels))
