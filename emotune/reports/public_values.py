"""Selects the values of a group column that `--no-text` may show. A doubtful value is hidden."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from enum import Enum, auto

from emotune.data.cells import format_name
from emotune.data.columns.name_roles import NameRole, classify_name, is_first_person
from emotune.data.columns.names import normalize_name
from emotune.data.columns.paths import Column
from emotune.data.source import TableSource
from emotune.safety.names import find_names

MIN_PUBLIC_GROUP_SIZE = 10  # the rows or conversations that must share a value
_MAX_CATEGORY_WORDS = 3


class ColumnKind(Enum):
    CATALOG = auto()  # the organization's own names, which may be long or look like ids
    CATEGORY = auto()
    STAFF = auto()
    OWNER = auto()  # identifies a customer or a conversation
    FREE_TEXT = auto()
    UNKNOWN = auto()


_NOUNS_BY_KIND = {
    ColumnKind.CATALOG: (
        "plan tier package channel source platform device os browser version app product item sku asin"
        " model variant brand service branch store shop site outlet hotel restaurant airline route location"
        " city state region country market language locale team department queue campaign"
    ),
    ColumnKind.CATEGORY: "category type topic tag group segment class status priority role rating score star"
    " sentiment emotion label",
    ColumnKind.STAFF: "agent assignee owner rep operator advisor employee",
    ColumnKind.OWNER: (
        "customer client user username member patient guest person contact requester reporter author"
        " reviewer respondent sender speaker participant from by email phone address handle surname account"
        " ticket issue case conversation thread chat call session order booking"
    ),
}
_KIND_BY_NOUN = {noun: kind for kind, nouns in _NOUNS_BY_KIND.items() for noun in nouns.split()}
_ID_SUFFIX = re.compile(r"(?:^| )(?:(?:first|last|full|display|screen) )?(?:name|id|key|code|number|no|ref)$")
_IDENTIFIER = re.compile(r"[^\W\d]+[-_#]\d+|(?!(?:19|20)\d\d\b|\d{1,3}\b)\S*\d{3}\S*|\S*@\S+")
_FULL_NAME = re.compile(r"[^\W\d_][\w'’.-]*(?:,? [^\W\d_][\w'’.-]*){1,2}")
# Thai, Japanese and Chinese have no spaces between words. Two characters count as one word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{1,2}|[^\W_][\w'’-]*")


def classify_column(name: str) -> ColumnKind:
    """Classify by the last noun of `name`: "Customer type" is a category, and "Customer name" an owner."""
    words = normalize_name(name)
    stem = _ID_SUFFIX.sub("", words)
    noun = stem.removesuffix(" title").rpartition(" ")[2]
    kind = _KIND_BY_NOUN.get(noun) or _KIND_BY_NOUN.get(noun.removesuffix("s"))
    if kind is not ColumnKind.CATALOG and classify_name(name) in (NameRole.TITLE, NameRole.TEXT):
        return ColumnKind.FREE_TEXT
    if words == "issue":  # without an id suffix, it is usually a category
        return ColumnKind.UNKNOWN
    return kind or (ColumnKind.UNKNOWN if stem == words else ColumnKind.OWNER)


def select_public_values(
    source: TableSource,
    column: Column,
    values: Sequence[str | None],
    conversations: Sequence[str],
    other_columns: Collection[Column],
) -> set[str]:
    """Return the values that are not free text, and that no single conversation or person could own.

    Args:
        source: The table, which is read again to compare `column` with `other_columns`.
        column: The group column.
        values: Each row's value, or None if the row is in no group.
        conversations: Each row's conversation id, or "" if it is unknown.
        other_columns: The input columns that could identify a row's conversation or writer.
    """
    kind = classify_column(column.name)
    if kind in (ColumnKind.OWNER, ColumnKind.STAFF):
        return set()
    # A subject is repeated on each turn, so only conversation ids can show that it is shared.
    owners = {
        (value, conversation or index)
        for index, (value, conversation) in enumerate(zip(values, conversations, strict=True))
        if conversation or kind is not ColumnKind.FREE_TEXT
    }
    candidates = {
        value
        for value, owner_count in Counter(value for value, _ in owners).items()
        if value and owner_count >= MIN_PUBLIC_GROUP_SIZE and _is_category_value(value, kind)
    }
    owner_kinds = {ColumnKind.OWNER} | (set() if kind is ColumnKind.CATALOG else {ColumnKind.UNKNOWN})
    owner_columns = [
        other for other in other_columns if other != column and classify_column(other.name) in owner_kinds
    ]
    return candidates - _find_single_owner_values(source, values, candidates, owner_columns)


def _is_category_value(value: str, kind: ColumnKind) -> bool:
    if value.endswith(("!", "?")) or (" " in value and is_first_person(value) and not value.istitle()):
        return False
    if kind is ColumnKind.CATALOG:
        return True
    if len(_WORD.findall(value)) > _MAX_CATEGORY_WORDS:
        return False
    is_person = (value.istitle() and _FULL_NAME.fullmatch(value)) or any(find_names(value, frozenset()))
    return kind is ColumnKind.CATEGORY or not (is_person or _IDENTIFIER.fullmatch(value))


def _find_single_owner_values(
    source: TableSource, values: Sequence[str | None], candidates: set[str], owner_columns: list[Column]
) -> set[str]:
    """Return the `candidates` whose rows all have the same id in one of `owner_columns`.

    A cell is an id if its column's name or its own shape says so, or if it occurs with no other value.
    """
    if not (candidates and owner_columns):
        return set()
    distinct_cells: dict[tuple[str, Column], set[str]] = defaultdict(set)  # two are enough to rule out an id
    for value, cells in zip(values, source.iter_cells(), strict=True):
        for column in owner_columns if value in candidates else ():
            if len(seen := distinct_cells[str(value), column]) < 2 and (
                cell := format_name(column.get_value(cells))
            ):
                seen.add(cell)
    constants = [
        (value, column, seen.pop()) for (value, column), seen in distinct_cells.items() if len(seen) == 1
    ]
    values_by_cell: dict[tuple[Column, str], set[str]] = {
        (column, cell): set() for _, column, cell in constants
    }
    constant_columns = {column for column, _ in values_by_cell}
    varying_columns = set()
    for value, cells in zip(values, source.iter_cells() if constants else (), strict=False):
        for column in constant_columns if value else ():
            shared_values = values_by_cell.get((column, format_name(column.get_value(cells))))
            if shared_values is None:
                varying_columns.add(column)
            elif len(shared_values) < 2:
                shared_values.add(str(value))
    # A cell that is in every row, such as the exporting account's id, identifies no group.
    cell_counts = Counter((column, cell) for _, column, cell in constants)
    return {
        value
        for value, column, cell in constants
        if (column in varying_columns or not 1 < cell_counts[column, cell] == len(candidates))
        and (
            classify_column(column.name) is ColumnKind.OWNER
            or _IDENTIFIER.fullmatch(cell)
            or len(values_by_cell[column, cell]) == 1
        )
    }
