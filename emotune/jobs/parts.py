"""A job's output as a directory of numbered Parquet or CSV part files."""

import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple

from emotune.core.errors import InputError, format_argument
from emotune.core.storage import build_directory, compute_file_digest, compute_fingerprint
from emotune.jobs.output import OutputFile

DEFAULT_ROWS_PER_FILE = 100_000
PART_FILE_PATTERN = re.compile(r"part-\d+\.(csv|parquet)")


class PartitionSpec(NamedTuple):
    path: Path
    suffix: str
    rows_per_file: int


class OutputDirectory(OutputFile):
    """A directory that contains anything but part files is never replaced, even with `force`."""

    def __init__(self, spec: PartitionSpec, input_paths: Sequence[Path], job_id: str, force: bool) -> None:
        self.spec = spec
        super().__init__(spec.path, input_paths, job_id, force)
        if any(input_path.resolve().is_relative_to(self.path) for input_path in input_paths):
            raise InputError(
                f"{self.name} contains an input of this job, and is never overwritten. "
                f"Change {format_argument('output')}."
            )

    def validate_path_type(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(
                f"{self.name} is a file, but this job writes a directory. Change {format_argument('output')}."
            )
        if Path.cwd().resolve() == self.path or not all(map(_is_part_file, self._list_files())):
            raise InputError(
                f"{self.name} contains other files, or is the working directory. "
                f"Set {format_argument('output')} to a new directory."
            )

    def compute_signature(self, content: BinaryIO) -> str:
        return self._combine_digests(
            hashlib.file_digest(part_file, "sha256").hexdigest() for part_file in self._iter_parts(content)
        )

    def read_signature(self) -> str:
        return self._combine_digests(map(compute_file_digest, self._list_files()))

    def has_content(self) -> bool:
        self.validate_path_type()
        return bool(self._list_files())

    def remove_temporary_files(self) -> None:
        """Do nothing: `build_directory` removes its temporary directories."""

    def write_atomically(self, content: BinaryIO) -> None:
        def write_parts(directory: Path) -> None:
            for index, part_file in enumerate(self._iter_parts(content)):
                self._write_new_file(part_file, directory / f"part-{index:06}{self.spec.suffix}")
            mode = (directory / f"part-000000{self.spec.suffix}").stat().st_mode & 0o666
            # Add the search bit wherever the read bit is set.
            directory.chmod(mode | (mode & 0o444) >> 2)

        build_directory(self.path, write_parts)

    def _list_files(self) -> list[Path]:
        return sorted(self.path.iterdir()) if self.path.exists() else []

    def _combine_digests(self, digests: Iterable[str]) -> str:
        return f"{self.job_id}/{compute_fingerprint(*digests)}"

    def _iter_parts(self, content: BinaryIO) -> Iterator[Any]:
        content.seek(0)
        write_parts = _write_parquet_parts if self.spec.suffix == ".parquet" else _write_csv_parts
        with tempfile.TemporaryFile(dir=self.path.parent) as part_file:
            for _ in write_parts(content, self.spec.rows_per_file, part_file):
                part_file.seek(0)
                yield part_file
                part_file.seek(0)
                part_file.truncate()


def _is_part_file(path: Path) -> bool:
    return path.is_file() and bool(PART_FILE_PATTERN.fullmatch(path.name))


def _write_csv_parts(content: BinaryIO, rows_per_file: int, part_file: IO[bytes]) -> Iterator[None]:
    """Write each part, with the header, to `part_file` and yield. An empty table has one part."""
    rows = _iter_csv_records(content)
    header, first_row = next(rows), next(rows, b"")
    while True:
        part_file.writelines(chain([header, first_row], islice(rows, rows_per_file - 1)))
        yield
        if not (first_row := next(rows, b"")):
            return


def _iter_csv_records(content: BinaryIO) -> Iterator[bytes]:
    """Yield each CSV record. A line break after an odd number of quotes is inside a cell."""
    lines, quote_count = [], 0
    for line in content:
        lines.append(line)
        if (quote_count := quote_count + line.count(b'"')) % 2 == 0:
            yield b"".join(lines)
            lines.clear()


def _write_parquet_parts(content: BinaryIO, rows_per_file: int, part_file: IO[bytes]) -> Iterator[None]:
    import pyarrow.parquet as pq

    parquet_file = pq.ParquetFile(content)
    row_groups = map(parquet_file.read_row_group, range(parquet_file.num_row_groups))
    row_group = next(row_groups, None)
    while True:
        with pq.ParquetWriter(part_file, parquet_file.schema_arrow) as writer:
            remaining_rows = rows_per_file
            while remaining_rows and row_group is not None:
                writer.write_table(chunk := row_group.slice(0, remaining_rows))
                remaining_rows -= len(chunk)
                row_group = (
                    row_group.slice(len(chunk)) if len(chunk) < len(row_group) else next(row_groups, None)
                )
        yield
        if row_group is None:
            return
