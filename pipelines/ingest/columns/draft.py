"""A choice of columns in the making, which each rule reads and adds to.

A *field* is something that Palate needs of a review, such as its text or rating. A column's *key* is its name, or `@`
and its number. A *listed* name is one that stands for a field whatever the column holds. `is_called(kind, name)`
matches a header against a pattern in known/names.toml, and `mentions` looks for the words of a list in
known/questions.toml.

`options.reads_surveys` is false only for a model from an earlier release, which must still read its input as that
release did.
"""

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
        """`where` names the table in messages, and `required` are the fields that the command needs."""
        self.where = where
        self.columns = columns
        self.options = options
        self.required = required
        self.found: dict[str, list[Column]] = {}  # By field. One that is left out has no columns.
        self.fixed: set[str] = set()  # The fields that were not chosen by name or contents.
        self.left_open: set[str] = set()  # Those that are left out, unless a later key of a JSON file names one.
        self.doubts: dict[str, list[Column]] = {}  # By field, the columns that tie for it, the likeliest first.
        self.barred: dict[str, set[str]] = {}  # By field, the normalised keys that it must not take.
        self.notes: list[str] = []  # For the user.
        self.is_guess = False  # No name says that this is a table of reviews.

    def free(self, field: str) -> list[Column]:
        """Return the columns that no field has taken, less those that are barred from this one."""
        taken = {column for columns in self.found.values() for column in columns}
        barred = self.barred.get(field, ())
        return [column for column in self.columns if column not in taken and normalise_name(column.key) not in barred]

    def guessable(self, field: str) -> list[Column]:
        """Return the free columns that a rule may take for a field though no listed name asks for it.

        Left out are those that come from the file's path, and those whose header says that they are not the reviewer's
        own, such as an owner's reply or a count of votes.
        """

        def is_excluded(column: Column) -> bool:
            # "Useful" is a word of metadata, but a survey may ask for the "Most useful part".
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
        """Return the columns that a user may mean by `name`.

        The first of these to match decides: a number such as `@3`, the exact name, the name in any spelling, and last
        the whole question or the short name that Palate shows. Names with `@`, such as `@filename`, must be exact.
        """
        if (index := column_number(name)) is not None:
            in_file = [column for column in self.columns if not column.in_path]  # Not those that its path gives.
            return in_file[index : index + 1]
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
        """Whether any column's name is of this kind, such as "book" or "help_desk"."""
        return any(is_called(kind, column.name) for column in self.columns)

    def short_name(self, column: Column) -> str:
        return self._short_names[column.key]

    def quoted_names(self, columns: Sequence[Column], most: int = 6) -> str:
        """Return the columns' short names as a list for a message."""
        names = ", ".join(repr(self.short_name(column)) for column in columns[:most])
        return f"{names} and {len(columns) - most} more" if len(columns) > most else names

    def flag_with(self, suggestions: Mapping[str, Sequence[Column]]) -> str:
        """Return a value for --columns that keeps what the user gave, and adds the suggested columns of some fields."""
        given = {**self.options.columns, **self.options.leanings}  # As in text=Q5, and as in complaints=Q5.
        suggested = {field: "+".join(map(self._as_typed, columns)) for field, columns in suggestions.items()}
        return ",".join(f"{field}={names}" for field, names in (given | suggested).items())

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
