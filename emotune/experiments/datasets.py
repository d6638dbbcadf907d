"""The registry of public corpora: their terms, URLs and local file names."""

from functools import cache
from pathlib import Path

from pydantic import BaseModel

from emotune.core.errors import InputError, format_argument
from emotune.core.storage import get_data_directory
from emotune.core.yaml_files import read_yaml

SPLITS = ("train", "dev", "test")


class RemoteFile(BaseModel):
    """One download. `path` is relative to the dataset's `base_url`, and defaults to the file name."""

    path: str | None = None
    sha256: str | None = None
    members: list[str] = []
    split_by: str | None = None

    def list_output_files(self, name: str) -> list[str]:
        if self.split_by:
            return [name.format(split=split) for split in SPLITS]
        return [Path(member).name for member in self.members] or [name]


class Dataset(BaseModel):
    """A public corpus. `substitutes` maps a file name to a smaller file to use if it is missing."""

    name: str
    description: str
    citation: str
    terms: str
    base_url: str
    files: dict[str, RemoteFile]
    substitutes: dict[str, str] = {}

    def find_file(self, data_directory: Path, file_name: str) -> Path | None:
        paths = (
            data_directory / self.name / name
            for name in (file_name, self.substitutes.get(file_name, file_name))
        )
        return next(filter(Path.is_file, paths), None)

    def find_substitutes(self, data_directory: Path) -> dict[str, str]:
        """Map each missing file that has a substitute in `data_directory` to the substitute's name."""
        paths = {file_name: self.find_file(data_directory, file_name) for file_name in self.substitutes}
        return {file_name: path.name for file_name, path in paths.items() if path and path.name != file_name}

    def list_missing_files(self, data_directory: Path) -> list[str]:
        expected_names = (
            file_name
            for name, remote_file in self.files.items()
            for file_name in remote_file.list_output_files(name)
        )
        return [file_name for file_name in expected_names if not self.find_file(data_directory, file_name)]


@cache
def load_datasets() -> dict[str, Dataset]:
    entries = read_yaml(Path(__file__).with_name("datasets.yaml"))
    return {name: Dataset(name=name, **fields) for name, fields in entries.items()}


def get_default_data_directory() -> Path:
    return get_data_directory() / "datasets"


def require_corpus_file(data_directory: Path, name: str, file_name: str) -> Path:
    if path := load_datasets()[name].find_file(data_directory, file_name):
        return path
    raise InputError(
        f"{data_directory} has no {name}/{file_name}. Run `emotune datasets {name}`, "
        f"or set {format_argument('data')} to the directory of the corpora."
    )
