"""Downloads a corpus. A file is moved into the data directory only after it is complete and validated."""

import csv
import json
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

from emotune.core.errors import InputError
from emotune.core.storage import compute_file_digest
from emotune.data.source import open_source
from emotune.experiments.datasets import SPLITS, Dataset, RemoteFile


def fetch_dataset(dataset: Dataset, data_directory: Path) -> Iterator[str]:
    """Download the missing files of `dataset`, yielding the name of each. No file is overwritten."""
    directory = data_directory / dataset.name
    directory.mkdir(parents=True, exist_ok=True)
    for name, remote_file in dataset.files.items():
        if missing_names := [
            file_name
            for file_name in remote_file.list_output_files(name)
            if not (directory / file_name).exists()
        ]:
            with tempfile.TemporaryDirectory(dir=directory, prefix=".") as temporary_directory:
                _download_file(dataset, name, remote_file, Path(temporary_directory))
                for file_name in missing_names:
                    yield Path(temporary_directory, file_name).rename(directory / file_name).name


def _download_file(dataset: Dataset, name: str, remote_file: RemoteFile, temporary_directory: Path) -> None:
    url, download_path = dataset.base_url + quote(remote_file.path or name), temporary_directory / name
    advice = f"Try again, or put the corpus in {temporary_directory.parent} yourself."
    try:
        with urlopen(url, timeout=60) as response:
            download_path.write_bytes(response.read())
    except (OSError, HTTPException) as error:
        raise InputError(f"{url} could not be fetched ({error}). {advice}") from None
    if remote_file.sha256 and compute_file_digest(download_path) != remote_file.sha256:
        raise InputError(f"{url} does not match its checksum, so it was discarded. {advice}")
    if remote_file.members:
        with tarfile.open(download_path) as archive:
            for member in remote_file.members:
                with (temporary_directory / Path(member).name).open("wb") as file:
                    shutil.copyfileobj(archive.extractfile(member), file)  # type: ignore[arg-type]
    elif not remote_file.sha256:
        try:
            _write_splits(
                dataset, download_path, remote_file.split_by
            ) if remote_file.split_by else _validate_table(download_path)
        except ValueError, csv.Error:
            raise InputError(f"{url} is not the corpus, so it was discarded. {advice}") from None


def _validate_table(path: Path) -> None:
    with open_source(path) as source:
        if not sum(1 for _ in source):
            raise ValueError


def _write_splits(dataset: Dataset, path: Path, column: str) -> None:
    """Split the file at `path` by `column`. Dev and test get the ids held out from the shipped models."""
    held_out_ids = json.loads(Path(__file__).with_name("splits.json").read_bytes())[dataset.name]
    split_by_id = {id_: split for split, ids in held_out_ids.items() for id_ in ids.split()}
    with path.open(newline="", encoding="utf-8-sig") as file:
        header, *rows = filter(None, csv.reader(file))
    column_index = header.index(column)
    for split in SPLITS:
        with path.with_name(path.name.format(split=split)).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(
                [header, *(row for row in rows if split_by_id.get(row[column_index], "train") == split)]
            )
