"""What passes between the launcher, the format readers and the checks."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa


@dataclass(frozen=True)
class Piece:
    """A file, or a part of one, with all that a worker needs to read it."""

    path: str
    format: str
    need_rating: bool = True
    compression: str | None = None
    encoding: str | None = None  # None: the sample was plain ASCII, which settles nothing.
    columns: dict[str, str] = field(default_factory=dict)  # By field.
    constants: dict[str, str | None] = field(default_factory=dict)  # By field: what the path says of every row.
    date_order: str | None = None
    usual_date_order: str | None = None  # In scoring, training's: for dates that nothing else settles.
    need_date: bool = True  # Else a date whose order stays unknown counts as missing.
    out_of: float | None = None  # The 5 of "4/5", where ratings are written so.
    decimal_ids: list[str] = field(default_factory=list)  # The fields whose ids are all written as 7.0 is.
    anonymous_users: list[str] = field(default_factory=list)  # The names that are no user's id.
    span: list[int] | None = None  # [start, end) in bytes or row groups. None: the whole file.
    layout: dict[str, Any] = field(default_factory=dict)  # What only this format's reader understands.
    text_bytes: int = 0  # An estimate, uncompressed.

    @property
    def fields(self) -> set[str]:
        return {*self.columns, *self.constants}

    def needs(self, field: str) -> bool:
        """Whether a bad value in a field costs a row. Scoring answers whatever the rating, date and split say."""
        return self.need_rating or field not in ("rating", "date", "split")

    def to_json(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> "Piece":
        return cls(**json.loads(text))


@dataclass
class Rows:
    """Consecutive rows as a format's reader found them, not yet checked."""

    cells: dict[str, pa.Array]  # By field, of any type.
    unit: str  # What `numbers` count: "line", "row" or "byte".
    numbers: Sequence[int]
    raw: Callable[[int], str]  # The record at an index. Called only for rejects, before the next rows are read.
    faults: dict[int, str] = field(default_factory=dict)  # Why the row at an index could not be parsed.
