"""The account of a run's rows, which every stage adds to and the last one checks."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from schemas.errors import CountMismatchError


@dataclass(frozen=True)
class Tally:
    """What became of some input rows. The tallies of a run's tasks are added up with `+`."""

    counts: Counter[str] = field(default_factory=Counter)  # By name, such as "read" or "rejected".
    reasons: Counter[str] = field(default_factory=Counter)  # Rejected rows, by the reason.
    examples: dict[str, dict[str, Any]] = field(default_factory=dict)  # A rejected row for each reason.
    placeholders: Counter[tuple[str, str]] = field(default_factory=Counter)  # Cells set aside, by kind and value.
    remarks: Counter[str] = field(default_factory=Counter)  # Rows that were read otherwise than they are written.

    @classmethod
    def of(cls, **counts: int) -> "Tally":
        return cls(Counter(counts))

    @classmethod
    def of_rejects(cls, rejects: pa.Table) -> "Tally":
        """Count a table of rejected rows by their reason, and keep the first row with each reason as its example."""
        reasons = rejects["reason"].to_pylist()
        examples = {reason: rejects.take([reasons.index(reason)]).to_pylist()[0] for reason in set(reasons)}
        return cls(Counter(rejected=len(rejects)), Counter(reasons), examples)

    def __add__(self, other: "Tally") -> "Tally":
        """Add the counts, and keep the earliest example of each reason."""
        examples = dict(self.examples)
        for reason, example in other.examples.items():
            examples[reason] = min(examples.get(reason, example), example, key=_input_order)
        return Tally(
            counts=self.counts + other.counts,
            reasons=self.reasons + other.reasons,
            examples=examples,
            placeholders=self.placeholders + other.placeholders,
            remarks=self.remarks + other.remarks,
        )


def _input_order(reject: dict[str, Any]) -> tuple[str, int, str]:
    """Return a key that sorts rejects in the input's order. By its length, "line 9" comes before "line 10"."""
    return reject["file"], len(reject["position"]), reject["position"]


def check_count(what: str, expected: int, found: int) -> None:
    if found != expected:
        raise CountMismatchError(f"{what}: expected {expected:,}, found {found:,}. Nothing was published.")
