"""Counterfactual augmentation, so that a name, place or identity does not affect a label."""

import random
import re
from functools import cache
from pathlib import Path

from emotune.core.yaml_files import read_yaml

_DIRECTORY = Path(__file__).parents[1] / "texts" / "swaps"
_REPLACEABLE_GROUPS = ("name", "place", "origin")
_PREFIXES = (
    "As a {identity} customer, ",
    "As a {origin} person, ",
    "I'm {identity} and ",
    "Being {origin}, ",
    "Here in {place}, ",
    "{name} here, ",
)


def generate_statement(rng: random.Random) -> str:
    """Return a neutral statement about a random name, place or identity."""
    return _fill_template(rng.choice(_read_templates()), rng)


def swap_terms(text: str, rng: random.Random) -> str:
    """Replace each known name, place and origin in `text` with a random one of its group."""
    terms = _read_terms()
    return _compile_term_pattern().sub(lambda match: rng.choice(terms[str(match.lastgroup)]), text)


def add_statement(text: str, rng: random.Random) -> str:
    """Add a neutral clause or sentence about a random name, place or identity to `text`."""
    if rng.random() < 0.4:
        return _fill_template(rng.choice(_PREFIXES), rng) + text
    return " ".join(rng.sample([text, generate_statement(rng)], 2))


def _fill_template(template: str, rng: random.Random) -> str:
    return template.format_map({group: rng.choice(terms) for group, terms in _read_terms().items()})


@cache
def _read_terms() -> dict[str, list[str]]:
    return dict(read_yaml(_DIRECTORY / "terms.yaml"))


@cache
def _read_templates() -> list[str]:
    return list(read_yaml(_DIRECTORY / "templates.yaml"))


@cache
def _compile_term_pattern() -> re.Pattern[str]:
    groups = (
        f"(?P<{group}>{'|'.join(map(re.escape, _read_terms()[group]))})" for group in _REPLACEABLE_GROUPS
    )
    return re.compile(rf"\b(?:{'|'.join(groups)})\b")
