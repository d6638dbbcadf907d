"""Parses the CSV cells and chat turns that LangChain's document loaders join into `page_content`."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from langchain_core.documents import Document

from emotune.data.columns import names
from emotune.data.conversations.chat_apps import render_slack_text
from emotune.integrations.langchain.messages import Fields

_WHATSAPP_TURN = re.compile(
    r"([~\w\s]{1,100}) on (\d{1,4}[/.]\d\d?[/.]\d{1,4},\s[\d:]+(?:[\s_][AP]M)?): (.+)", re.I
)
_WHATSAPP_NOTICE_PREFIX = "\u200e"  # the prefix of notices such as "image omitted"


def parse_documents(documents: Sequence[Document]) -> list[Fields]:
    """Return a dict for each document: its metadata, plus its `text` or the cells of its CSV row."""
    rows = [{**document.metadata, **_parse_content(document)} for document in documents]
    tables: defaultdict[tuple[str, str], dict[int, list[str]]] = defaultdict(dict)
    read_header = cache(_read_header_line)
    for index, document in enumerate(documents):
        if isinstance(document.metadata.get("row"), int) and "source" in document.metadata:
            lines = document.page_content.removeprefix("\ufeff").split("\n")
            if ": " in lines[0]:
                tables[read_header(str(document.metadata["source"])), lines[0].partition(": ")[0]][index] = (
                    lines
                )
    for (header, _), table in tables.items():
        columns = _infer_columns(header, list(table.values()))
        for index, lines in table.items():
            cells = _parse_cells(columns, lines)
            rows[index] = {**documents[index].metadata, **cells}
            if len(columns) == 1:
                rows[index]["text"] = cells[columns[0]]
    return rows


def is_slack_document(document: Document) -> bool:
    return document.metadata.keys() >= {"channel", "timestamp", "user"}


def parse_whatsapp_turns(document: Document) -> list[Fields]:
    """Return the turns of a WhatsApp document, formatted as "Ana on DATE: text", or [] for any other."""
    if not _WHATSAPP_TURN.match(document.page_content):
        return []
    matches = [_WHATSAPP_TURN.fullmatch(block) for block in document.page_content.strip().split("\n\n")]
    return [
        {"text": turn[3], "speaker": turn[1].removeprefix("~").strip(), "timestamp": turn[2]}
        for turn in (matches if all(matches) else ())
        if turn and not turn[3].startswith(_WHATSAPP_NOTICE_PREFIX)
    ]


def _parse_content(document: Document) -> Fields:
    if is_slack_document(document):
        return {"text": render_slack_text(document.page_content), "speaker": document.metadata["user"]}
    turns = parse_whatsapp_turns(document)
    return turns[0] if len(turns) == 1 else {"text": document.page_content}


def _read_header_line(source: str) -> str:
    with suppress(OSError, ValueError):
        if (path := Path(source)).suffix.lower() in (".csv", ".tsv") and path.is_file():
            with path.open("rb") as file:
                return file.readline(100_000).decode("utf-8-sig").strip("\r\n")
    return ""


def _infer_columns(header: str, rows: list[list[str]]) -> list[str]:
    """Return the column names, from the file's `header` if it matches and otherwise from `rows`.

    One row is not enough, because a line inside a cell can also look like "column: value".
    """
    candidates: list[list[str]] = []
    for delimiter in ",;\t|" if header else "":
        with suppress(csv.Error):
            candidates.append([name.strip() for name in next(csv.reader([header], delimiter=delimiter))])
    header_columns = max(
        (_filter_common_columns(candidate, rows) for candidate in candidates), key=len, default=[]
    )
    if header_columns and all(lines[0].startswith(f"{header_columns[0]}: ") for lines in rows):
        return header_columns
    return _filter_common_columns(
        [line.partition(": ")[0] for line in min(rows, key=len) if ": " in line], rows
    )


def _filter_common_columns(columns: list[str], rows: list[list[str]]) -> list[str]:
    """Return the `columns` that start a line of every row, in the order of `columns`."""
    common_columns, next_indices = [], [0] * len(rows)
    common_prefixes = set.intersection(*({line.partition(": ")[0] for line in lines} for lines in rows))
    for name in dict.fromkeys(name for name in columns if name.partition(": ")[0] in common_prefixes):
        starts = [
            next(_find_start_lines([name], lines, range(index, len(lines))), -1)
            for lines, index in zip(rows, next_indices, strict=True)
        ]
        if -1 not in starts:
            common_columns.append(name)
            next_indices = [index + 1 for index in starts]
    return common_columns


def _parse_cells(columns: list[str], lines: list[str]) -> dict[str, str]:
    """Return the cell of each column. If a name starts several lines, the text cell gets the extra lines."""
    text_position = next(
        (index for index, name in enumerate(columns, 1) if names.is_text_name(name)), len(columns)
    )
    leading_starts = _find_start_lines(columns[:text_position], lines, range(len(lines)))
    trailing_starts = _find_start_lines(columns[text_position:][::-1], lines, range(len(lines))[::-1])
    starts = sorted([*leading_starts, *trailing_starts])
    return {
        name: "\n".join(lines[start:end])[len(name) + 2 :]
        for name, start, end in zip(columns, starts, [*starts[1:], len(lines)], strict=True)
    }


def _find_start_lines(columns: list[str], lines: list[str], indices: range) -> Iterator[int]:
    """Yield the index of each column's first line, in a single pass over `indices`."""
    remaining = iter(indices)
    for name in columns:
        if (
            index := next((index for index in remaining if lines[index].startswith(f"{name}: ")), None)
        ) is not None:
            yield index
