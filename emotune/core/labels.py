"""Labels as data: a name, with an optional description and synonyms."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from emotune.core.errors import InputError, format_argument
from emotune.core.limits import MAX_LABEL_CHARACTERS, MAX_LABELS
from emotune.core.yaml_files import read_yaml

LABEL_SEPARATOR = re.compile(r"[,;|\n]|(?<=\S)#(?=\S)")  # doccano joins labels with #
PRESETS = ("goemotions", "ekman", "sentiment", "empathetic", "support", "four")
# Maps the conversation corpora's label names to those of the preset `four`.
FOUR_LABEL_ALIASES = {
    **dict.fromkeys(("happy", "happiness", "joy", "joyful", "hap"), "happy"),
    **dict.fromkeys(("sad", "sadness"), "sad"),
    **dict.fromkeys(("neutral", "neu"), "neutral"),
    **dict.fromkeys(("angry", "anger", "mad", "ang"), "angry"),
}


def normalize_label(name: object) -> str:
    """Return the comparison key of `name`, which ignores case, surrounding whitespace and the .0 of 1.0."""
    key = unicodedata.normalize("NFC", str(name)).strip().casefold()
    return key.partition(".")[0] if key.endswith("0") and re.fullmatch(r"-?\d+\.0+", key) else key


@dataclass(frozen=True)
class Label:
    """A label with optional details that help the encoder and the LM recognize it.

    Args:
        name: The name that results use.
        description: A sentence that defines the label.
        synonyms: Other words for the label.
    """

    name: str
    description: str = ""
    synonyms: tuple[str, ...] = ()


# A preset name, a YAML file, `a,b,c`, an iterable of names or labels, or a mapping from name to details.
type LabelSource = str | Path | Iterable[object]


class LabelSet:
    """An ordered set of labels, compared by `normalize_label`. Results use each label's first spelling."""

    def __init__(self, labels: Iterable[object]) -> None:
        self._labels: dict[str, Label] = {}
        for entry in labels:
            label = entry if isinstance(entry, Label) else Label(_convert_to_string(entry))
            if len(label.name) > MAX_LABEL_CHARACTERS:
                raise InputError(
                    f"A label is over {MAX_LABEL_CHARACTERS} characters long. "
                    f"Check that {format_argument('label_column')} names the labels and not a text."
                )
            if label.name:
                self._labels.setdefault(normalize_label(label.name), label)
            if len(self._labels) > MAX_LABELS:
                raise InputError(
                    f"There are over {MAX_LABELS:,} different labels. "
                    f"Check that {format_argument('label_column')} names the labels and not an id or a text."
                )
        self.names = [label.name for label in self._labels.values()]
        self._indices = {key: index for index, key in enumerate(self._labels)}

    def __iter__(self) -> Iterator[Label]:
        return iter(self._labels.values())

    def __len__(self) -> int:
        return len(self._labels)

    def find_index(self, name: object) -> int | None:
        """Return the index of the label `name` in any spelling, or None if the set lacks it."""
        return self._indices.get(normalize_label(name))

    def split_joined_labels(self, names: Iterable[str]) -> tuple[str, ...]:
        """Split each name such as "angry; sad" into labels, if all of its parts are in the set."""
        labels: list[str] = []
        for name in names:
            parts = [part.strip() for part in LABEL_SEPARATOR.split(name)]
            labels += parts if all(self.find_index(part) is not None for part in parts) else [name]
        return tuple(labels)

    def map_gold_labels(self, names: Iterable[str]) -> tuple[str, ...]:
        """Return the gold labels for `names`. The preset `four` maps its aliases and drops other names."""
        if not self._is_four_preset:
            return self.split_joined_labels(names)
        keys = (normalize_label(part) for name in names for part in LABEL_SEPARATOR.split(name))
        return tuple(dict.fromkeys(FOUR_LABEL_ALIASES[key] for key in keys if key in FOUR_LABEL_ALIASES))

    @cached_property
    def _is_four_preset(self) -> bool:
        # Compare by value, so that the check also holds for a loaded program.
        return self.keys() == set(FOUR_LABEL_ALIASES.values()) and list(self) == list(load_preset("four"))

    def keys(self) -> set[str]:
        """Return the normalized names."""
        return set(self._labels)


@cache
def load_preset(name: str) -> LabelSet:
    return _read_label_file(Path(__file__).with_name("presets") / f"{name}.yaml")


def parse_labels(source: LabelSource) -> LabelSet:
    """Build a `LabelSet` from a preset name, a YAML file, `a,b,c`, a list, or a name-to-details mapping."""
    if isinstance(source, LabelSet):
        return source
    if not isinstance(source, str | Path):
        return _build_label_set(source)
    if normalize_label(source) in PRESETS:
        return load_preset(normalize_label(source))
    if isinstance(source, Path) or source.lower().endswith((".yaml", ".yml")):
        return _read_label_file(Path(source))
    labels = LabelSet(source.split(","))
    if len(labels) < 2:
        raise InputError(
            f"{source!r} is not a set of labels. Pass two or more names as a,b,c, "
            f"a YAML file, or one of the presets {', '.join(PRESETS)}."
        )
    return labels


def _read_label_file(path: Path) -> LabelSet:
    data = read_yaml(path)
    if isinstance(data, Mapping) and list(data) == ["labels"]:
        data = data["labels"]
    if not isinstance(data, Mapping | list):
        raise InputError(f"{path} must hold a list of labels, or a `name: description` line for each.")
    return _build_label_set(data)


def _build_label_set(data: Any) -> LabelSet:
    if not isinstance(data, Iterable):
        raise InputError(f"Expected the labels as a list of names, but got {type(data).__name__}.")
    entries = [{name: details} for name, details in data.items()] if isinstance(data, Mapping) else data
    return LabelSet(_build_label(entry) if isinstance(entry, Mapping) else entry for entry in entries)


def _build_label(entry: Mapping[Any, Any]) -> Label:
    """Build a `Label` from `{"name": ..., "description": ...}` or from `{name: details}`."""
    if len(entry) == 1 and "name" not in entry:
        [(name, details)] = entry.items()
        if not isinstance(details, Mapping):
            details = {"synonyms" if isinstance(details, list | tuple) else "description": details}
        entry = {**details, "name": name}
    if "name" not in entry or set(entry) - {"name", "description", "synonyms"}:
        raise InputError(
            "Expected a label with the key name, and optionally description and synonyms, "
            f"got the keys {', '.join(map(str, entry))}."
        )
    synonyms = entry.get("synonyms") or ()
    if isinstance(synonyms, str):
        synonyms = synonyms.split(",")
    description = _convert_to_string(entry.get("description") or "")
    description = "" if description in ("null", "~") else description  # YAML nulls load as strings
    return Label(_convert_to_string(entry["name"]), description, tuple(map(_convert_to_string, synonyms)))


def _convert_to_string(value: object) -> str:
    if isinstance(value, Mapping | list | tuple):
        raise InputError(
            "Expected a string as a label's name, description or synonym, got a list or a mapping."
        )
    return "" if value is None or value != value else str(value).strip()  # NaN is a blank cell
