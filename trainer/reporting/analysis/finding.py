"""One claim of the report."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trainer.reporting.analysis.marks import ClauseSet


class TableCell(NamedTuple):
    table: int
    row: int
    topic: int  # -1 for the whole row.


@dataclass(frozen=True)
class Finding:
    kind: str
    title: str
    claim: str  # It stands alone, and names no reviewer. Only a problem's name may quote a review.
    place: str | TableCell  # On the page. A string is an element's id.
    fields: dict[str, Any] = field(default_factory=dict)  # Its figures and names, for the findings file.
    caveat: str = ""  # The page shows it apart, as a warning.
    label: str = ""  # Of a headline: the question that it answers.
    clauses: ClauseSet | None = None  # What it rests on, where its fields do not say.

    @property
    def text(self) -> str:
        return f"{self.claim} {self.caveat}" if self.caveat else self.claim

    def as_json(self) -> dict[str, Any]:
        """Return its entry in the findings file."""
        rounded = {name: round(value, 4) if isinstance(value, float) else value for name, value in self.fields.items()}
        return {"kind": self.kind, "text": self.text, **rounded}
