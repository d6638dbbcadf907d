"""Reads CSV, TSV and files with one text on each line."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from emotune.core import limits
from emotune.core.errors import InputError, select_message
from emotune.data.columns import names
from emotune.data.options import ReadOptions
from emotune.data.readers import corpora
from emotune.data.readers.decoding import TextFile
from emotune.data.readers.grid import RaggedRowError, build_table_from_grid, is_empty_row, sample_text_rows
from emotune.data.readers.header import Header, find_header
from emotune.data.readers.titles import CODE_FENCE
from emotune.data.table import SAMPLE_ROWS, NumberedRow, Table, create_cell_size_error, limit_sample_size

_SEPARATORS_BY_SUFFIX = {".csv": ",;\t|", ".tsv": "\t,;|", ".tab": "\t,;|"}
# Decoded text never holds a lone surrogate, so this splits nothing.
_ONE_COLUMN = "\ud800"
_SEPARATOR_LINE = re.compile(r'"?sep=([,;\t|])"?[,;\t]*\s*', re.IGNORECASE)


class _QuotingError(InputError):
    """A quote is unclosed, or is in a position that CSV does not allow."""


class _UnclosedQuoteError(_QuotingError):
    """The file ends inside a quoted cell that starts in row `row_number`."""

    def __init__(self, file_name: str, row_number: int) -> None:
        super().__init__(
            f"{file_name} ends inside a quoted cell that starts in row {row_number}. If the file was "
            "truncated, export it again. Otherwise close the quote."
        )
        self.row_number = row_number


def read_delimited(file: TextFile, options: ReadOptions) -> Table:
    numbered_lines = enumerate([line] for line in islice(file.iter_lines(), SAMPLE_ROWS))
    first_lines = [line.rstrip("\r\n") for _, (line,) in limit_sample_size(numbered_lines)]
    if sum(line.count("\0") for line in first_lines) * 10 > sum(map(len, first_lines)):
        alternative = select_message(python="", command_line=", or name its --encoding")
        raise InputError(f"{file.name} is not text. Save it as CSV or XLSX{alternative}.")
    if corpus_table := corpora.read_corpus_table(
        file.name, first_lines, partial(_split_rows, file), partial(_iter_line_rows, file)
    ):
        return corpus_table
    separator, header = _detect_dialect(file, first_lines, options)
    if file.suffix not in _SEPARATORS_BY_SUFFIX and not _is_table(first_lines, separator, header):
        table = build_table_from_grid(file.name, partial(_iter_line_rows, file), Header(0, ["text"], True))
        table.headerless_format = "lines"
        return table

    def build_table(is_quoted: bool) -> Table:
        def iter_grid() -> Iterator[NumberedRow]:
            has_separator_line = any(map(_SEPARATOR_LINE.fullmatch, first_lines[:1]))
            rows = islice(_split_rows(file, separator, is_quoted), has_separator_line, None)
            # A table copied from Markdown is enclosed in fences, which are not rows.
            if any(map(CODE_FENCE.fullmatch, first_lines[: header.number])):
                return (row for row in rows if row[1] != ["```"])
            return rows

        return build_table_from_grid(file.name, iter_grid, header)

    def has_one_row_per_line() -> bool:
        rows = (
            cells for row_number, cells in _split_rows(file, separator, False) if row_number > header.number
        )
        return all(len(cells) == len(header.cells) for cells in rows if not is_empty_row(cells))

    # Databases and scripts write TSV with no quoting, where a quote is part of the text.
    try:
        table = build_table(is_quoted=True)
    except (_QuotingError, RaggedRowError) as error:
        if isinstance(error, _UnclosedQuoteError) and _is_truncated(file, separator, error.row_number):
            raise
        if separator in ("\t", _ONE_COLUMN) and has_one_row_per_line():
            return build_table(is_quoted=False)
        raise
    if (
        separator == "\t"
        and has_one_row_per_line()
        and (unquoted_table := build_table(is_quoted=False)).row_count > table.row_count
    ):
        return unquoted_table
    return table


def _is_truncated(file: TextFile, separator: str, row_number: int) -> bool:
    """Return True if the unclosed quote in `row_number` is CSV quoting, not part of an unquoted text."""
    line_count, line = 0, ""
    for line_count, line in enumerate(file.iter_lines(), 1):
        if separator == _ONE_COLUMN and line_count < row_number and line.startswith('"'):
            return True
    return not line.endswith(("\n", "\r")) and (separator == _ONE_COLUMN or line_count == row_number)


def _iter_line_rows(file: TextFile) -> Iterator[NumberedRow]:
    for row_number, line in enumerate(file.iter_lines(), 1):
        text = line.rstrip("\r\n")
        if len(text) > limits.MAX_CELL_CHARACTERS:
            raise create_cell_size_error(file.name, row_number)
        if text.strip():
            yield row_number, [text]


def _split_rows(
    file: TextFile, separator: str, is_quoted: bool, strict: bool = True
) -> Iterator[NumberedRow]:
    # The csv module's limit is process-wide, so it is never lowered. The cell limit is checked below.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS + 1))
    reader = csv.reader(
        file.iter_lines(),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        strict=strict,
    )
    row_number = 0
    try:
        for cells in reader:
            row_number += 1
            if cells and max(map(len, cells)) > limits.MAX_CELL_CHARACTERS:
                raise create_cell_size_error(file.name, row_number)
            yield row_number, cells
    except csv.Error as error:
        if "unexpected end of data" in str(error):
            raise _UnclosedQuoteError(file.name, row_number + 1) from None
        if "field limit" in str(error):
            raise _QuotingError(
                f"{create_cell_size_error(file.name, row_number + 1)} Or is a quote left open?"
            ) from None
        raise _QuotingError(
            f"{file.name}, row {row_number + 1} has a quote that is not closed where its cell ends. "
            'Put quotes around the whole cell, and write each quote inside it as "".'
        ) from None


def _detect_dialect(file: TextFile, first_lines: list[str], options: ReadOptions) -> tuple[str, Header]:
    """Return the separator and header that best give a text column and rows of the header's width."""
    declaration = _SEPARATOR_LINE.fullmatch(first_lines[0]) if first_lines else None
    separators = declaration[1] if declaration else _SEPARATORS_BY_SUFFIX.get(file.suffix, "\t,;|")
    candidates: list[tuple[tuple[bool, float, int], str, Header]] = []
    for separator in [
        character for character in separators if any(character in line for line in first_lines)
    ] + [_ONE_COLUMN]:
        grid: list[NumberedRow] = []
        with suppress(_QuotingError):
            lenient_rows = limit_sample_size(_split_rows(file, separator, True, strict=False))
            grid.extend(islice(lenient_rows, bool(declaration), 5 * SAMPLE_ROWS))
        rows = sample_text_rows((row_number, cells[: limits.MAX_COLUMNS + 1]) for row_number, cells in grid)
        header = find_header(rows, options)
        if separator != _ONE_COLUMN and len(header.cells) == 1:
            continue
        widths = Counter(len(cells) for row_number, cells in rows if row_number >= header.number)
        agreement = widths[len(header.cells)] / max(widths.total(), 1)
        if separator == _ONE_COLUMN:
            has_separator = any(character in header.cells[0] for character in separators)
            is_requested = any(name.strip() == header.cells[0].strip() for name in options.text_columns)
            header = header._replace(
                has_text_column=header.has_text_column and (is_requested or not has_separator)
            )
            agreement = 0.5
        candidates.append(
            ((header.has_text_column, round(agreement, 1), -len(candidates)), separator, header)
        )
    return max(candidates)[1:]


def _is_table(first_lines: list[str], separator: str, header: Header) -> bool:
    """Return True if a file without a table suffix has columns. In prose, a space follows each comma."""
    lines = [line for line in first_lines if line.strip()]
    if separator == _ONE_COLUMN:
        return header.has_text_column and header.cells[0].strip('"') == lines[0].strip('"')
    if header.has_text_column and sum(names.is_header_name(cell) for cell in header.cells) > 1:
        return True
    unspaced_separator = re.compile(re.escape(separator) + r"(?![ \d])|\D" + re.escape(separator) + r"\d")
    if (
        header.has_text_column
        and header.number <= len(first_lines)
        and unspaced_separator.search(first_lines[header.number - 1])
    ):
        return True
    return len(lines) > 1 and all(map(unspaced_separator.search, lines))
