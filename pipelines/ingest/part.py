"""What passes between the launcher, which plans the reading, the formats' readers and the checks of rows.

A *field* is something that Palate needs of a review, such as its text or rating. A column's *key* is its name, or `@`
and its number where that is blank or shared. *Kept* columns are those of --keep.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypedDict

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.cells import as_ids

Purpose = Literal["training", "history", "scoring"]


class Question(TypedDict):
    """What a text column asks. The keys are those of QUESTION_FIELDS."""

    question: str  # The column's name, as it is shown.
    wording: str | None  # The whole question, where that is more than its name.
    leaning: str | None  # "complaints", "praise" or "neutral", where --columns gave one.


@dataclass(frozen=True)
class Layout:
    """What the columns under one header mean. A model keeps those of its training files."""

    names: list[str] = field(default_factory=list)  # The keys of all its columns.
    columns: dict[str, list[str]] = field(default_factory=dict)  # By field, its columns' keys.
    kept: dict[str, str | None] = field(default_factory=dict)  # By the name in --keep. None: this table lacks it.
    settled: list[str] = field(default_factory=list)  # The fields that no later key of a JSON file may change.
    rating_words: dict[str, float | None] = field(default_factory=dict)  # None: not rated.
    out_of: float | None = None  # The 5 of "4/5", where ratings are written so.
    zero_is_unrated: bool = False
    has_verdicts: bool = False  # By the rating column's name or its words, a 1 there is a thumb up.
    date_order: str | None = None  # As this export is known to write them.
    is_guess: bool = False  # No name says that this is a table of reviews.
    is_date_guessed: bool = False  # Then a date whose order stays unknown does not stop the run.
    notes: list[str] = field(default_factory=list)  # For the user.
    wordings: dict[str, str] = field(default_factory=dict)  # By text column: what was asked, where its key is not that.
    short_names: dict[str, str] = field(default_factory=dict)  # By text column: what to show, if not its key.

    def wording(self, key: str) -> str:
        """The whole question that a text column answers."""
        return self.wordings.get(key, key)

    def short_name(self, key: str) -> str:
        """What a reader is shown for a text column. No two are alike."""
        return self.short_names.get(key, key)

    @property
    def wanted(self) -> list[str]:
        """The keys of all the columns that are read: those of the fields, and the kept ones."""
        of_fields = [key for keys in self.columns.values() for key in keys]
        kept = [key for key in self.kept.values() if key]
        return list(dict.fromkeys(of_fields + kept))


@dataclass(frozen=True)
class FilePart:
    """A file, or a part of one, with all that a worker needs to read it."""

    path: str
    format: str
    names: list[str] = field(default_factory=list)  # Its header, or the keys of its first rows.
    compression: str | None = None
    encoding: str | None = None  # None: the sample was plain ASCII, which settles nothing.
    wordings: list[str] = field(default_factory=list)  # What each column asks, where the names do not say it all.
    span: list[int] | None = None  # [start, end) in bytes or row groups. None: the whole file.
    dialect: dict[str, Any] = field(default_factory=dict)  # What only this format's reader understands.
    constants: dict[str, str | None] = field(default_factory=dict)  # The columns that its path gives.
    text_bytes: int = 0  # An estimate, uncompressed.
    billing_project: str | None = None

    layout: Layout = field(default_factory=Layout)
    purpose: Purpose = "training"
    date_order: str | None = None
    usual_date_order: str | None = None  # Training's, or the export's: for dates that nothing else settles.
    need_date: bool = True  # Else a date whose order stays unknown counts as unreadable.
    decimal_ids: list[str] = field(default_factory=list)  # The fields whose ids are all written as 7.0 is.
    anonymous_users: list[str] = field(default_factory=list)  # The names that are no user's id.
    empty_texts: list[str] = field(default_factory=list)  # What stands where the reviewer wrote nothing.
    far_years: list[int] = field(default_factory=list)  # A date in one of these counts as unreadable.
    questions: list[Question] = field(default_factory=list)  # One for each text column, or none.

    @property
    def where(self) -> str:
        return f"{self.path}, sheet {self.dialect['sheet']!r}" if "sheet" in self.dialect else self.path

    @property
    def wanted(self) -> list[str]:
        """The columns that the reader must give."""
        return [name for name in self.layout.wanted if name not in self.constants]

    def needs(self, column: str) -> bool:
        """Whether a row is rejected if its value in this column is broken."""
        optional = ("date", "rating", "split") if self.purpose == "scoring" else ("date",)
        return any(column in keys for field, keys in self.layout.columns.items() if field not in optional)

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "FilePart":
        values = json.loads(text)
        return cls(**values | {"layout": Layout(**values["layout"])})


@dataclass
class RawRows:
    """Consecutive rows as a format's reader found them, not yet checked."""

    cells: dict[str, pa.Array]  # By column, of any type.
    unit: str  # What `numbers` count: "line", "row" or "byte".
    numbers: Sequence[int]
    raw: Callable[[int], str]  # The record at an index. Called only for rejects, before the next rows are read.
    faults: dict[int, str] = field(default_factory=dict)  # Why the row at an index could not be parsed.
    late_columns: dict[str, list[str]] = field(default_factory=dict)  # By field: JSON keys that the sample lacked.

    def column(self, name: str | None, part: FilePart) -> pa.Array:
        """Return a column's cells. One that the path gives is repeated for each row, and a missing one is null."""
        if name in self.cells:
            return self.cells[name]
        return pa.repeat(pa.scalar(part.constants.get(name or ""), pa.string()), len(self.numbers))

    def columns_of(self, field: str, part: FilePart) -> list[pa.Array]:
        """Return the cells of each of a field's columns, or one column of nulls if it has none."""
        names = part.layout.columns.get(field) or self.late_columns.get(field) or [""]
        return [self.column(name, part) for name in names]

    def of_field(self, field: str, part: FilePart) -> pa.Array:
        """Return a field's cells. With several columns, each row has the first that is filled."""
        columns = self.columns_of(field, part)
        return columns[0] if len(columns) == 1 else pc.coalesce(*map(as_ids, columns))
