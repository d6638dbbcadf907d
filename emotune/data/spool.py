"""Anonymous temporary files, which keep texts out of memory and support independent readers."""

import io
import tempfile
import threading
from abc import abstractmethod
from array import array
from typing import IO, Any


class SeekableReader(io.RawIOBase):
    """The base of a raw stream that tracks its own `_position`. Subclasses also implement `seek`."""

    _position = 0

    @abstractmethod
    def read_at_position(self, max_byte_count: int) -> bytes: ...

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.read_at_position(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class _SharedFileReader(SeekableReader):
    """A reader with its own position in a file that several readers share."""

    def __init__(self, shared_file: IO[bytes], lock: threading.Lock) -> None:
        self._shared_file, self._lock = shared_file, lock

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with self._lock:
            self._shared_file.seek(self._position)
            self._position = self._shared_file.seek(offset, whence)
        return self._position

    def read_at_position(self, max_byte_count: int) -> bytes:
        with self._lock:
            self._shared_file.seek(self._position)
            return self._shared_file.read(max_byte_count)


def open_shared_reader(shared_file: IO[bytes], lock: threading.Lock) -> IO[bytes]:
    return io.BufferedReader(_SharedFileReader(shared_file, lock), 1 << 16)


class SpooledBuffer:
    """An append-only byte buffer that is read by offset, and moves to disk above 16 MiB."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(1 << 24)  # noqa: SIM115
        self._lock = threading.Lock()

    def append_bytes(self, data: bytes) -> int:
        """Append `data` and return its offset. All appends must precede the first read."""
        offset = self._file.tell()
        self._file.write(data)
        return offset

    def read_bytes(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)

    def close(self) -> None:
        self._file.close()


class SpooledTexts:
    """A list of texts stored in `buffer`, which several lists can share."""

    def __init__(self, buffer: SpooledBuffer) -> None:
        self._buffer, self._offsets, self._sizes = buffer, array("q"), array("q")

    def append(self, text: str) -> None:
        data = text.encode(errors="replace")
        self._offsets.append(self._buffer.append_bytes(data))
        self._sizes.append(len(data))

    def __getitem__(self, index: int) -> str:
        return self._buffer.read_bytes(self._offsets[index], self._sizes[index]).decode()
