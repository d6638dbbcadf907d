"""YAML parsing for users' label files and the package's data files."""

from pathlib import Path
from typing import Any

from emotune.core.errors import InputError


def read_yaml(path: Path) -> Any:
    """Parse `path` with every scalar as a string, so the labels `no`, `on` and `007` keep their spelling."""
    import yaml

    # The C loader is faster, but deep nesting crashes it, so it parses only the package's own files.
    is_packaged = path.is_relative_to(Path(__file__).parents[1])
    try:
        return yaml.load(
            path.read_bytes(), yaml.CBaseLoader if is_packaged and yaml.__with_libyaml__ else yaml.BaseLoader
        )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. List each label at the top level.") from None
    except yaml.reader.ReaderError:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path} is not valid YAML at line {line}: {error.problem}.") from None
