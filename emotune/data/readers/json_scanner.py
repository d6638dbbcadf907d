"""A streaming JSON scanner. Unlike ijson, it accepts NaN and literal newlines in strings."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any, TextIO

from emotune.core import limits
from emotune.core.errors import InputError
from emotune.data.table import create_depth_error, create_row_size_error

_TOKEN = re.compile(r"[^ \t\r\n\ufeff]")
_NUMBER_TAIL = re.compile(r"[\d.eE+-]*\Z")
_BLOCK_CHARACTERS = 1 << 16


def _parse_float(literal: str) -> float | Decimal:
    value = float(literal)
    return value if repr(value) == literal else Decimal(literal)


_decoder = json.JSONDecoder(parse_float=_parse_float, strict=False)


class JSONScanner:
    """Scans the outer levels of a document, and passes each record to the standard decoder."""

    def __init__(self, name: str, text: TextIO) -> None:
        self._name, self._text = name, text
        self._buffer, self._offset, self._consumed_line_count = "", 0, 0
        self.row_number = 1

    def _fill_buffer(self) -> bool:
        pending = self._buffer[self._offset :]
        if len(pending) > limits.MAX_ROW_CHARACTERS:
            raise create_row_size_error(self._name, self.row_number)
        block = self._text.read(max(_BLOCK_CHARACTERS, len(pending)))
        if block:
            self._consumed_line_count += self._buffer.count("\n", 0, self._offset)
            self._buffer, self._offset = pending + block, 0
        return bool(block)

    def get_line_number(self, offset: int | None = None) -> int:
        end = self._offset if offset is None else offset
        return self._consumed_line_count + self._buffer.count("\n", 0, end) + 1

    def create_syntax_error(self, offset: int | None = None) -> InputError:
        return InputError(
            f"{self._name}, line {self.get_line_number(offset)} is not valid JSON. "
            "Correct it, or export again."
        )

    def peek_token(self) -> str:
        while not (token := _TOKEN.search(self._buffer, self._offset)):
            self._offset = len(self._buffer)
            if not self._fill_buffer():
                return ""
        self._offset = token.start()
        return token[0]

    def consume_token(self, expected: str) -> str:
        token = self.peek_token()
        if not token or token not in expected:
            raise self.create_syntax_error()
        self._offset += 1
        return token

    def read_value(self) -> Any:
        self.peek_token()
        while True:
            try:
                value, end = _decoder.raw_decode(self._buffer, self._offset)
            except json.JSONDecodeError as error:
                is_truncated = error.pos > len(self._buffer) - 20 or error.msg.startswith("Unterminated")
                if not (is_truncated and self._fill_buffer()):
                    raise self.create_syntax_error(error.pos) from None
            except RecursionError:
                raise create_depth_error(self._name, self.row_number) from None
            except ValueError, InvalidOperation:
                raise self.create_syntax_error() from None
            else:
                if not (_NUMBER_TAIL.match(self._buffer, end) and self._fill_buffer()):
                    self._offset = end
                    return value

    def iter_members(self, brackets: str) -> Iterator[Any]:
        """Yield each key of an object, or None for each item of a list. The caller reads the value."""
        self.consume_token(brackets[0])
        if self.peek_token() == brackets[1]:
            self.consume_token(brackets[1])
            return
        while True:
            key = None
            if brackets == "{}":
                if self.peek_token() != '"':
                    raise self.create_syntax_error()
                key = self.read_value()
                self.consume_token(":")
            yield key
            if self.consume_token("," + brackets[1]) != ",":
                return
