"""The description of a public corpus."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Corpus:
    name: str
    labels: tuple[str, ...]
    preset: str | None
    multi_label: bool = False
