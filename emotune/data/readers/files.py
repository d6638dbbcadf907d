"""Lists the byte streams of a path: a file, a gzip, a zip, a directory, or standard input."""

import gzip
import re
import shutil
import sys
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

from emotune.core import limits
from emotune.core.errors import InputError, select_message
from emotune.data.conversations.chat_apps import find_slack_metadata_files
from emotune.data.readers.verified_file import VerifiedFile
from emotune.data.spool import open_shared_reader
from emotune.data.table import check_unpacked_size

CHUNK_BYTES = 1 << 20
SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".parquet"}
SUFFIXES |= {".vtt", ".srt"}
_SYSTEM_FILE = re.compile(r"(^|/)(\.|~\$|__MACOSX/|thumbs\.db$|desktop\.ini$)", re.IGNORECASE)
_DOCUMENTATION_FILE = re.compile(r"(readme|licen[cs]e|labels)\.txt", re.IGNORECASE)


@dataclass(frozen=True)
class ByteSource:
    """A named byte stream that can be opened repeatedly."""

    name: str
    suffix: str
    opener: Callable[[], Any]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile:
            raise InputError(f"{self.name} is damaged or truncated. Export or download it again.") from None
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror or 'it is damaged'}.") from None

    def read_head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)


class InputFiles:
    """The table files under `source`, which remain readable until `stack` is closed."""

    def __init__(self, source: str, stack: ExitStack) -> None:
        self.paths: list[Path] = []
        self.skipped_names: list[str] = []
        self._stack = stack
        self._unpacked_bytes = 0
        self.name = "standard input" if source == "-" else source
        if source == "-":
            packed_sources = [
                self._copy_to_temporary_file(ByteSource(self.name, "", lambda: nullcontext(sys.stdin.buffer)))
            ]
        else:
            packed_sources = self._list_byte_sources(source)
        self.byte_sources = [
            inner_source
            for byte_source in packed_sources
            for inner_source in self._unpack_byte_source(byte_source)
        ]
        if not self.byte_sources:
            raise InputError(
                f"{self.name} holds no CSV, TSV, XLSX, JSON, JSONL, Parquet, WebVTT, SRT or .txt file."
            )

    def _list_byte_sources(self, source: str) -> list[ByteSource]:
        path = Path(source).expanduser()
        try:
            if not source or not path.exists():
                raise FileNotFoundError
        except OSError, ValueError:
            if path.suffix[1:].isalnum() or " " not in source:
                raise InputError(f"{source[:300]!r} does not exist. Check the path.") from None
            text_form = select_message(python="as a list", command_line="with --text")
            raise InputError(f"No file has that name. Check the path, or give texts {text_form}.") from None
        if path.is_dir():
            file_names = [
                file_path.relative_to(path).as_posix() for file_path in path.rglob("*") if file_path.is_file()
            ]
            names = self._select_table_files(file_names, SUFFIXES | {".zip"})
            self.paths = [path / name for name in names]
        elif path.is_file():
            names, self.paths = [source], [path]
        else:
            return [
                self._copy_to_temporary_file(
                    ByteSource(source, path.suffix.lower(), partial(path.open, "rb"))
                )
            ]
        return [
            ByteSource(name, file_path.suffix.lower(), VerifiedFile(file_path).open)
            for name, file_path in zip(names, self.paths, strict=True)
        ]

    def _select_table_files(self, names: list[str], suffixes: set[str]) -> list[str]:
        table_names: list[str] = []
        metadata_files = set(find_slack_metadata_files(names))
        for name in sorted(
            (name for name in names if not _SYSTEM_FILE.search(name)), key=_get_natural_sort_key
        ):
            path = PurePath(name.lower().removesuffix(".gz"))
            is_table = (
                path.suffix in suffixes
                and not _DOCUMENTATION_FILE.fullmatch(path.name)
                and name not in metadata_files
            )
            (table_names if is_table else self.skipped_names).append(name)
        if len(table_names) > limits.MAX_FILES:
            raise InputError(f"{self.name} holds more than {limits.MAX_FILES:,} files, the limit. Split it.")
        return table_names

    def _unpack_byte_source(self, byte_source: ByteSource, is_zip_member: bool = False) -> list[ByteSource]:
        if byte_source.read_head(2) == b"\x1f\x8b":
            byte_source = self._decompress_gzip(byte_source)
        signature = byte_source.read_head(4)
        if signature not in (b"PK\x03\x04", b"PK\x05\x06", b"PAR1"):
            return [byte_source]
        if is_zip_member:
            byte_source = self._copy_to_temporary_file(
                byte_source
            )  # these formats seek, which is quadratic in a compressed stream
        if signature == b"PAR1":
            return [ByteSource(byte_source.name, ".parquet", byte_source.opener)]
        with byte_source.open():
            archive = zipfile.ZipFile(self._stack.enter_context(byte_source.opener()))
        if "xl/workbook.xml" in archive.namelist():
            archive.fp.close()  # type: ignore[union-attr]
            return [ByteSource(byte_source.name, ".xlsx", byte_source.opener)]
        if is_zip_member or {"[Content_Types].xml", "mimetype", "Index/Document.iwa"} & set(
            archive.namelist()
        ):
            raise InputError(
                f"{byte_source.name} is not a format that emotune reads. Save it as XLSX or CSV."
            )
        return [
            inner_source
            for member in self._iter_members(byte_source, archive)
            for inner_source in self._unpack_byte_source(member, True)
        ]

    def _iter_members(self, byte_source: ByteSource, archive: zipfile.ZipFile) -> Iterator[ByteSource]:
        file_names = [member.filename for member in archive.infolist() if not member.is_dir()]
        if len(set(file_names)) < len(file_names):
            raise InputError(
                f"{byte_source.name} holds two files with the same name. Unpack it, and rename one."
            )
        names = self._select_table_files(file_names, SUFFIXES)
        self._count_unpacked_bytes(byte_source, sum(archive.getinfo(name).file_size for name in names))
        for name in names:
            member = ByteSource(
                f"{byte_source.name}/{name}", PurePath(name).suffix.lower(), partial(archive.open, name)
            )
            try:
                member.read_head(1)
            except RuntimeError, NotImplementedError:
                raise InputError(
                    f"{byte_source.name} is encrypted or uses an unsupported compression. Unpack it first."
                ) from None
            yield member

    def _decompress_gzip(self, byte_source: ByteSource) -> ByteSource:
        @contextmanager
        def open_decompressed() -> Iterator[gzip.GzipFile]:
            with (
                byte_source.opener() as compressed_stream,
                gzip.GzipFile(fileobj=compressed_stream, mode="rb") as stream,
            ):
                yield stream

        inner_source = ByteSource(
            byte_source.name, PurePath(byte_source.name.lower().removesuffix(".gz")).suffix, open_decompressed
        )
        with inner_source.open() as stream:  # the size field of a gzip wraps at 4 GiB, so count the bytes
            while chunk := stream.read(CHUNK_BYTES):
                self._count_unpacked_bytes(byte_source, len(chunk))
        return (
            self._copy_to_temporary_file(inner_source)
            if inner_source.read_head(4) in (b"PK\x03\x04", b"PAR1")
            else inner_source
        )

    def _count_unpacked_bytes(self, byte_source: ByteSource, size: int) -> None:
        self._unpacked_bytes += size
        check_unpacked_size(byte_source.name, self._unpacked_bytes, "Unpack it yourself, or split it.")

    def _copy_to_temporary_file(self, byte_source: ByteSource) -> ByteSource:
        # The file is anonymous, so the texts are deleted even if the process is killed.
        temporary_file = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with byte_source.open() as stream:
            shutil.copyfileobj(stream, temporary_file)
        return ByteSource(
            byte_source.name,
            byte_source.suffix,
            partial(open_shared_reader, temporary_file, threading.Lock()),
        )


def _get_natural_sort_key(name: str) -> list[str]:
    """Return a key that sorts part2 before part10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name]
