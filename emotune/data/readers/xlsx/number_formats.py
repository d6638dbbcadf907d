"""Spreadsheet number formats that display leading zeros, as for postal codes, ids and phone numbers."""

import re
import zipfile
from xml.etree import ElementTree

from emotune.data.readers.xlsx.workbook_xml import find_part

_LOCALE = re.compile(r"\[\$-\w+\]")
_TOKEN = re.compile(r'"[^"]*"|\\.|[0#() /+-]')
_PLACEHOLDERS = ("0", "#")


def read_zero_padded_formats(archive: zipfile.ZipFile) -> dict[int, list[str]]:
    """Return the tokens of each number format that displays leading zeros, by style index."""
    if (part := find_part(archive, "xl/styles.xml")) is None:
        return {}
    root = ElementTree.fromstring(archive.read(part))
    formats = {
        element.get("numFmtId"): _parse_format(element.get("formatCode", ""))
        for element in root.iterfind("{*}numFmts/{*}numFmt")
    }
    styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    return {index: tokens for index, style in styles if (tokens := formats.get(style.get("numFmtId")))}


def _parse_format(code: str) -> list[str] | None:
    """Return the tokens of an integer format such as `00000` or `000\\-0000`, and None for any other."""
    section = _LOCALE.sub("", code).partition(";")[0]
    tokens = _TOKEN.findall(section)
    if "".join(tokens) != section or not any(token in _PLACEHOLDERS for token in tokens):
        return None
    return tokens if re.match(r"\D*0\D*\d", format_integer(1, tokens)) else None


def format_integer(number: int, tokens: list[str]) -> str:
    """Return the non-negative `number` as the format with these `tokens` displays it."""
    digits, pieces = list(str(number)), []
    first_index = next(index for index, token in enumerate(tokens) if token in _PLACEHOLDERS)
    for index, token in reversed(list(enumerate(tokens))):
        if token not in _PLACEHOLDERS:
            pieces.append(token[1:] if token[0] == "\\" else token.strip('"'))
        elif not digits:
            pieces.append(token.replace("#", ""))
        else:
            pieces.append("".join(digits) if index == first_index else digits.pop())
    return "".join(reversed(pieces))
