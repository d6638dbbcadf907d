"""Checks for the optional extras, whose libraries are too large for the plain install."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Literal

from emotune.core.errors import MissingExtra

type TorchExtra = Literal["local", "train", "encoders"]

_TORCH_EXTRA_MODULES: dict[TorchExtra, tuple[str, ...]] = {
    "local": ("torch", "transformers"),
    "train": ("torch", "transformers"),
    "encoders": ("torch", "transformers", "sentence_transformers"),
}


def is_extra_installed(extra: TorchExtra) -> bool:
    """Return True if the libraries of `extra` are installed. Importing them would take seconds."""
    return all(map(find_spec, _TORCH_EXTRA_MODULES[extra]))


def require_extra(extra: TorchExtra, feature: str, alternative: str = "") -> None:
    """Raise `MissingExtra` unless `extra` is installed. The message names `feature` and its `alternative`."""
    if not is_extra_installed(extra):
        problem = f"{feature} needs the extra `{extra}`, which is not installed. {alternative}"
        raise MissingExtra(f"{problem.strip()} {format_install_hint(extra)}")


@contextmanager
def translate_import_errors(extra: str) -> Iterator[None]:
    """Convert a failed import of a library of `extra` into `MissingExtra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        problem = f"This feature needs {error.name}, which is not installed."
        raise MissingExtra(f"{problem} {format_install_hint(extra)}") from None


def format_install_hint(extra: str) -> str:
    return f'To install it, run this in emotune\'s source directory: pip install ".[{extra}]"'
