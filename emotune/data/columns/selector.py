"""Selects the columns that hold the text and the label."""

from collections.abc import Callable, Collection, Iterable

from emotune.core.errors import InputError
from emotune.data.cells import MISSING, format_cell
from emotune.data.columns import errors, names
from emotune.data.columns.contents import ColumnSample
from emotune.data.columns.name_roles import NameRole, classify_name
from emotune.data.columns.paths import Column, find_leaf_columns
from emotune.data.columns.sparse_columns import resample_blank_columns
from emotune.data.columns.survey_headers import count_extra_header_rows
from emotune.data.columns.text_candidates import TextCandidate, is_unambiguous_choice, select_text_candidates
from emotune.data.options import ReadOptions
from emotune.data.table import Table

_RESULT_COLUMNS = ("predicted_emotion", "draft_reply", "emotional_reaction")


class ColumnSelector:
    """Selects among the columns of `table` and the nested fields in its first rows."""

    def __init__(self, table: Table) -> None:
        self._table, sample = table, table.sample_rows()
        is_text_list = table.prebuilt_rows or (table.is_in_memory and table.header == ["text"])
        self.extra_header_count = 0 if is_text_list else count_extra_header_rows(table.header, sample)
        self._sample = sample[self.extra_header_count :]
        self.top_level = [Column(name, index) for index, name in enumerate(table.header)]
        leaves = (
            leaf
            for cells in self._sample
            for parent in self.top_level
            for leaf in find_leaf_columns(parent, cells[parent.position])
        )
        nested_columns = list(dict.fromkeys(leaves))
        parent_positions = {column.position for column in nested_columns}
        self._fields = [
            column for column in self.top_level if column.position not in parent_positions
        ] + nested_columns

    def select_text_columns(
        self,
        options: ReadOptions,
        excluded_columns: Collection[Column] = (),
        format_text_column: str | None = None,
    ) -> list[Column]:
        if requested_names := options.text_columns or ([format_text_column] if format_text_column else []):
            return list(dict.fromkeys(self.resolve_column(name, "--text-column") for name in requested_names))
        return [self._infer_text_column(excluded_columns)]

    def _infer_text_column(self, excluded_columns: Collection[Column]) -> Column:
        """Return the unambiguous text column, or raise an InputError that lists the candidates."""
        table, named_columns = self._table, self.find_named_text_columns(excluded_columns)
        if len(named_columns) == 1 and names.normalize_name(named_columns[0].name) == "text":
            return named_columns[0]
        profiles = self._profile_columns(excluded_columns)
        candidates = select_text_candidates(profiles)
        if (
            len(candidates) == 1
            and table.is_header_certain
            and is_unambiguous_choice(candidates[0], profiles)
        ):
            return self._fields[candidates[0].position]
        matches = [self._fields[candidate.position] for candidate in candidates]
        if len(matches) > 1 and table.is_header_certain:
            raise errors.create_ambiguity_error(table, "--text-column", matches)
        phrase_samples = {
            self._fields[profile.position]: profile.sample
            for profile in profiles
            if profile.sample.has_phrases and profile.role is not NameRole.METADATA
        }
        # An empty column or an agent's text is read only if nothing else could be the customers' words.
        if len(named_columns) == 1 and phrase_samples.keys() <= set(named_columns):
            return named_columns[0]
        free_text_columns = [column for column, sample in phrase_samples.items() if not sample.is_categorical]
        problem = "no column that is plainly the text"
        raise errors.create_inference_error(table, "--text-column", problem, self._fields, free_text_columns)

    def _profile_columns(self, excluded_columns: Collection[Column]) -> list[TextCandidate]:
        """Return each column's role and sample, except `excluded_columns` and a previous run's results."""
        first_result_index = self._find_first_index(lambda name: name.endswith(_RESULT_COLUMNS))
        profiles = [
            TextCandidate(
                index,
                column.name,
                classify_name(column.name) if self._table.is_header_certain else NameRole.UNKNOWN,
                ColumnSample(map(column.get_value, self._sample)),
            )
            for index, column in enumerate(self._fields)
            if column not in excluded_columns
            and (
                column.position < first_result_index
                or (column.name != "review" and names.is_text_name(column.name))
            )
        ]
        return resample_blank_columns(self._table, self._fields, profiles)

    def find_named_text_columns(self, excluded_columns: Collection[Column]) -> list[Column]:
        """Return the columns that have a conventional name for a text."""
        # In an output of emotune, `review` is a result column.
        first_result_index = self._find_first_index(_RESULT_COLUMNS.__contains__)
        named_columns = [
            column
            for column in (self._fields if self._table.is_header_certain else [])
            if names.is_text_name(column.path[-1] if column.path else column.name)
            and column not in excluded_columns
            and not (column.name == "review" and column.position > first_result_index)
        ]
        columns_with_words = [
            column for column in named_columns if ColumnSample(map(column.get_value, self._sample)).has_words
        ]
        exact_matches = [column for column in named_columns if names.normalize_name(column.name) == "text"]
        return (
            exact_matches
            or columns_with_words
            or [column for column in named_columns if self._is_unused(column)]
        )

    def find_prose_columns(self) -> list[Column]:
        """Return the columns whose values are mostly distinct phrases, regardless of their names."""
        prose_columns = []
        for column in self._fields:
            values = list(
                filter(None, (format_cell(column.get_value(cells)).strip() for cells in self._sample))
            )
            if 3 * len({text for text in values if len(text.split()) > 2}) > len(values):
                prose_columns.append(column)
        return prose_columns

    def list_fields(self) -> list[Column]:
        return self._fields

    def find_by_names(
        self, column_names: Collection[str], excluded_columns: Collection[Column] = ()
    ) -> list[Column]:
        return [
            column
            for column in self._fields
            if names.normalize_name(column.name) in column_names and column not in excluded_columns
        ]

    def select_by_tiers(
        self,
        tiers: Iterable[Collection[str]],
        excluded_columns: Collection[Column] = (),
        option: str | None = None,
    ) -> Column | None:
        """Return the only column in the first of `tiers` that has a match, or None.

        Several matches raise an InputError that names `option`, or return None if `option` is None.
        """
        matches = next(filter(None, (self.find_by_names(tier, excluded_columns) for tier in tiers)), [])
        if len(matches) > 1 and option:
            raise errors.create_ambiguity_error(self._table, option, matches)
        return matches[0] if len(matches) == 1 else None

    def select_label_column(
        self, options: ReadOptions, text_columns: list[Column], is_required: bool
    ) -> Column | None:
        if options.label_column is not None:
            return self.resolve_column(options.label_column, "--label-column")
        if label_column := self.select_by_tiers(
            names.LABEL_TIERS, text_columns, "--label-column" if is_required else None
        ):
            return label_column
        if is_required and not self._table.row_count and not self._table.is_in_memory:
            raise InputError(f"{self._table.name} has no rows. Give a file of texts and their labels.")
        if is_required and self._table.row_count > len(self._table.prebuilt_rows):
            problem = "no column with a usual name for a label"
            raise errors.create_inference_error(self._table, "--label-column", problem, self._fields)
        return None

    def resolve_column(self, name: str, option: str) -> Column:
        """Return the column with this `name`, number or dotted path, which is the value of `option`."""
        for is_match in (str.__eq__, _is_equal_ignoring_case, names.is_same_name):
            matches = [column for column in self._fields if is_match(column.name, name)]
            if len(matches) > 1:
                raise errors.create_duplicate_name_error(self._table, option, name, matches)
            if matches:
                return matches[0]
        if name.isdecimal() and 1 <= int(name) <= len(self.top_level):
            return self.top_level[int(name) - 1]
        for parent in self.top_level:
            if name == parent.name or name.startswith(parent.name + "."):
                column = Column(name, parent.position, tuple(name[len(parent.name) :].split(".")[1:]))
                if any(column.get_value(cells) is not MISSING for _, cells in self._table.iter_rows()):
                    return column
        raise errors.create_unknown_name_error(self._table, option, name, self._fields)

    def _find_first_index(self, is_match: Callable[[str], bool]) -> int:
        """Return the index of the first column whose name matches, or the column count."""
        return next(
            (column.position for column in self.top_level if is_match(column.name)), len(self.top_level)
        )

    def _is_unused(self, column: Column) -> bool:
        return not any(format_cell(column.get_value(cells)).isalnum() for cells in self._sample)


def _is_equal_ignoring_case(name: str, other: str) -> bool:
    return name.strip().casefold() == other.strip().casefold()
