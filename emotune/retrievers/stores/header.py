"""A store's metadata: the kind of its examples, their labels and their space."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from emotune.core.errors import InputError, format_argument, select_message
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.labels import LabelSet, parse_labels
from emotune.spaces.loading import WEIGHTS_DIRECTORY
from emotune.spaces.space import Space, normalize_vectors

FORMAT_VERSION = 2  # adds an entry's sources
LABELLED_KIND, REPLIES_KIND = "labelled texts", "replies"
PROBE_TEXT = "Thank you, but why is it broken again?"
_MIN_PROBE_COSINE = 0.999  # allows for numerical differences between machines
_JSON_KEYS = {"kind": "holds", "has_explicit_labels": "named"}  # the other fields use their own names


@dataclass(frozen=True)
class StoreHeader:
    kind: str
    space: str
    space_identity: str
    probe: list[float]  # the unit vector of `PROBE_TEXT`
    labels: list[dict[str, Any]] = field(default_factory=list)
    has_explicit_labels: bool = False
    revision: str = ""  # regenerated after each change, and empty during one

    @classmethod
    def create(cls, kind: str, space: Space) -> Self:
        probe = encode_probe(space).astype(float).round(5).tolist()
        return cls(kind, get_portable_name(space), space.identity, probe)

    @classmethod
    def from_json(cls, serialized: str) -> Self:
        field_names = {key: name for name, key in _JSON_KEYS.items()}
        try:
            fields = json.loads(serialized)
            if fields.pop("format") <= FORMAT_VERSION:
                return cls(**{field_names.get(key, key): value for key, value in fields.items()})
        except ValueError, LookupError, TypeError, AttributeError:
            raise InputError("The store's header is damaged. Clear the store, and fill it again.") from None
        raise InputError("The store was filled by a newer emotune. Upgrade emotune.")

    def to_json(self) -> str:
        fields = {_JSON_KEYS.get(name, name): value for name, value in asdict(self).items()}
        return json.dumps({"format": FORMAT_VERSION, **fields})

    @property
    def label_set(self) -> LabelSet:
        return parse_labels(self.labels)

    @property
    def has_trusted_space(self) -> bool:
        """Whether the space may be loaded automatically. Any other name could download an unknown model."""
        return self.space == SEMANTIC_MODEL or (
            self.space.isalnum() and (WEIGHTS_DIRECTORY / self.space).is_dir()
        )

    def validate_kind(self, kind: str) -> None:
        if kind != self.kind:
            raise InputError(f"The store holds {self.kind}, not {kind}. Use another collection for {kind}.")

    def validate_filter(self, label: str | None, style: str | None) -> None:
        if label and self.kind == REPLIES_KIND:
            raise InputError(
                f"The store holds replies, which have no label. Filter by {format_argument('style')}."
            )
        if style and self.kind == LABELLED_KIND:
            raise InputError(
                f"The store holds labelled texts, which have no style. Filter by {format_argument('label')}."
            )

    def validate_space(self, space: Space) -> None:
        """A hub model's identity changes with each download, so an equal probe vector is also accepted."""
        if space.identity == self.space_identity or is_same_vector(self.probe, encode_probe(space)):
            return
        if self.space == (name := get_portable_name(space)):
            raise InputError(
                f"The store was filled in another version of the space {name}. Clear it, and fill it again."
            )
        if name == SEMANTIC_MODEL:
            argument = select_message(python=f"space={name!r}", command_line="--method aer")
            fix = f"Fill another collection with {argument}"
        else:
            fix = f"Set {format_argument('space')} to the store's space, or fill another collection"
        raise InputError(f"The store was filled in the space {self.space}, but {name} is needed here. {fix}.")


def get_portable_name(space: Space) -> str:
    """Return the name of `space`, without the parent directories of a local one."""
    directory = Path(space.name).expanduser()
    return directory.resolve().name if directory.is_dir() else space.name


def encode_probe(space: Space) -> np.ndarray:
    return normalize_vectors(space.encode([PROBE_TEXT]))[0]


def is_same_vector(vector: Sequence[float], unit_vector: np.ndarray) -> bool:
    """Return True if `vector` equals `unit_vector`, within the tolerance of `_MIN_PROBE_COSINE`."""
    if len(vector) != len(unit_vector):
        return False
    return bool(((np.asarray(vector) - unit_vector) ** 2).sum() < 2 * (1 - _MIN_PROBE_COSINE))
