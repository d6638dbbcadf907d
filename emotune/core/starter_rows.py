"""The model-written texts in the package: example banks for some presets, and filler texts."""

from functools import cache
from pathlib import Path

from emotune.core.records import Row
from emotune.core.yaml_files import read_yaml


@cache
def starter_rows(name: str) -> tuple[Row, ...]:
    """Return the labelled rows of a starter bank.

    Args:
        name: The preset that the bank belongs to, such as "support".
    """
    return written_rows(Path(__file__).with_name("starters") / f"{name}.yaml")


def written_rows(path: Path) -> tuple[Row, ...]:
    """Return a labelled row for each text in a YAML file.

    Args:
        path: A YAML file that maps each label to a list of texts.
    """
    return tuple(Row(text, (label,)) for label, texts in read_yaml(path).items() for text in texts)
