"""Opens an input file any number of times, and fails if its content differs from an earlier read."""

import io
import os
import zlib
from pathlib import Path
from typing import IO

from emotune.core.errors import InputChangedError, select_message
from emotune.data.spool import SeekableReader

_BLOCK_SIZE = 1 << 16


class VerifiedFile:
    """Records each block's checksum when it is first read, and verifies it before later reads return it.

    Only a change of content is an error: a new timestamp, mode or inode with the same bytes is not.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._checksums: dict[int, int] = {}
        self._size: int | None = None

    def open(self) -> IO[bytes]:
        try:
            file = self._path.open("rb")
        except FileNotFoundError:
            raise self._create_error() from None
        if self._size is None:
            self._size = os.fstat(file.fileno()).st_size
        return io.BufferedReader(_BlockReader(self, file, self._size), _BLOCK_SIZE)

    def read_block(self, file: IO[bytes], index: int) -> bytes:
        file.seek(index * _BLOCK_SIZE)
        block = file.read(_BLOCK_SIZE)
        checksum = zlib.crc32(block)
        is_resized = os.fstat(file.fileno()).st_size != self._size
        if is_resized or self._checksums.setdefault(index, checksum) != checksum:
            raise self._create_error()
        return block

    def _create_error(self) -> InputChangedError:
        fix = select_message(
            python="Read it again when it is saved.",
            command_line="Run the same command when it is saved: "
            "a job with -o reuses its results for the unchanged texts.",
        )
        return InputChangedError(f"{self._path} changed while it was being read. {fix}")


class _BlockReader(SeekableReader):
    def __init__(self, verifier: VerifiedFile, file: IO[bytes], size: int) -> None:
        self._verifier, self._file, self._size = verifier, file, size

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        self._position = self._file.seek(origin + offset)
        return self._position

    def read_at_position(self, max_byte_count: int) -> bytes:
        index, offset = divmod(self._position, _BLOCK_SIZE)
        return self._verifier.read_block(self._file, index)[offset : offset + max_byte_count]

    def close(self) -> None:
        self._file.close()
        super().close()
