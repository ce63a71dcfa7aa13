"""A choice of columns in the making, which each rule reads and adds to."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.names import column_number, is_called, is_listed_name, normalise_name, rank_of_name
from pipelines.ingest.options import InputOptions
from pipelines.ingest.wording import mentions, short_names

_QUESTION_CODE = re.compile(r"(q|question)\d+")


class Draft:
    def __init__(self, where: str, columns: Sequence[Column], options: InputOptions, required: Sequence[str]) -> None:
        self.where = where
        self.columns = columns
        self.options = options
        self.required = required
        self.found: dict[str, list[Column]] = {}  # By field. One that is left out has no columns.
        self.fixed: set[str] = set()  # The fields that were not chosen by name or contents.
        self.left_open: set[str] = set()  # Those that are left out, unless a later key of a JSON file names one.
        self.doubts: dict[str, list[Column]] = {}  # By field, the likeliest column first.
        self.barred: dict[str, set[str]] = {}  # By field, the plain keys that it must not take.
        self.notes: list[str] = []
        self.is_guess = False  # No name says that this is a table of reviews.

    def free(self, field: str) -> list[Column]:
        """The columns that a field may still take."""
        taken = {column for columns in self.found.values() for column in columns}
        barred = self.barred.get(field, ())
        return [column for column in self.columns if column not in taken and normalise_name(column.key) not in barred]

    def guessable(self, field: str) -> list[Column]:
        """The free columns that may be taken though no listed name asks for it. A file's name is not among them."""

        def is_excluded(column: Column) -> bool:
            may_be_asked = field == "text" and (self.is_survey or mentions(column.wording, "comments", "opinions"))
            return is_called("never", column.wording) or (is_called("metadata", column.wording) and not may_be_asked)

        return [
            column for column in self.free(field) if column.cells and not column.in_path and not is_excluded(column)
        ]

    def column_for(self, field: str) -> Column | None:
        """Return the first column that a field has been given, if any."""
        return next(iter(self.found.get(field, ())), None)

    def fix(self, field: str, columns: list[Column]) -> None:
        """Give a field its columns for good: no later rule may question them."""
        self.found[field] = columns
        self.fixed.add(field)

    def bar(self, field: str, column: Column) -> None:
        """Keep a field from ever taking this column."""
        self.barred[field] = {*self.barred.get(field, ()), normalise_name(column.key)}

    def find(self, name: str) -> list[Column]:
        """The columns that a user may mean: by number, by name in any spelling, or as Palate shows them."""
        if (index := column_number(name)) is not None:
            return [column for column in self.columns if not column.in_path][index : index + 1]
        if exact := [column for column in self.columns if column.name == name]:
            return exact
        if not normalise_name(name) or name.startswith("@"):
            return []
        alike = [
            column
            for column in self.columns
            if normalise_name(column.name) == normalise_name(name) and column.key[0] != "@"
        ]
        return alike or [column for column in self.columns if name in (column.wording, self.short_name(column))]

    def has_column_called(self, kind: str) -> bool:
        """Whether any column's name is of this kind. The kinds are those of `names.is_called`."""
        return any(is_called(kind, column.name) for column in self.columns)

    def short_name(self, column: Column) -> str:
        return self._short_names[column.key]

    def listed(self, columns: Sequence[Column], most: int = 6) -> str:
        """Return the columns' short names as a list for a message."""
        names = ", ".join(repr(self.short_name(column)) for column in columns[:most])
        return f"{names} and {len(columns) - most} more" if len(columns) > most else names

    def flag_with(self, offers: Mapping[str, Sequence[Column]]) -> str:
        """The value of --columns that keeps what the user gave, and adds these columns by field."""
        flags = {**self.options.columns, **self.options.leanings}
        flags |= {field: "+".join(map(self._as_typed, columns)) for field, columns in offers.items()}
        return ",".join(f"{field}={names}" for field, names in flags.items())

    def asks(self, column: Column) -> bool:
        """Whether a column is a survey's question, by its wording or by a code such as Q7."""
        return column.is_question or _QUESTION_CODE.match(normalise_name(column.name)) is not None

    @cached_property
    def is_survey(self) -> bool:
        """Whether the table is a survey: it has several questions, and no column that is plainly a review."""
        if any(is_listed_name("text", column.name) and column.is_prose for column in self.columns):
            return False
        questions = sum(self.asks(column) or _has_likert_answers(column) for column in self.columns)
        return self.options.reads_surveys and questions > 1

    def _as_typed(self, column: Column) -> str:
        """Return what to type for a column in a flag: its key, or its number if that would be awkward."""
        is_simple = len(column.key) <= 40 and column.key.isprintable() and not {"=", "+"} & set(column.key)
        return column.key if is_simple else f"@{self.columns.index(column) + 1}"

    @cached_property
    def _short_names(self) -> dict[str, str]:
        names = short_names([column.wording or column.key for column in self.columns])
        return {column.key: name for column, name in zip(self.columns, names, strict=True)}


def _has_likert_answers(column: Column) -> bool:
    """Whether a column that is not named as the rating holds graded words, such as "Strongly agree"."""
    return (
        not column.in_path
        and rank_of_name("rating", column.name) is None
        and len(set(column.rating_words.values())) > 2
    )
