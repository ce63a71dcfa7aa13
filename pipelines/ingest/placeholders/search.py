"""Finds an input's *placeholders*: what its site writes where there is no author, no text or no date.

It takes two looks at the records. The first names *suspects*, and the second gathers exact *evidence* on those. Both
add up over chunks, so the order and layout of the rows change nothing.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.ingest.anonymous import PLACEHOLDERS
from pipelines.ingest.empty_texts import DEFAULT
from pipelines.ingest.options import InputFlags
from pipelines.ingest.part import FilePart
from pipelines.ingest.placeholders.authors import AuthorEvidence, frequent_authors, suspect_authors
from pipelines.ingest.placeholders.frequent import Frequent
from pipelines.ingest.placeholders.texts import TextEvidence, frequent_lines, suspect_lines
from pipelines.ingest.placeholders.years import count_years, far_years


@dataclass(frozen=True)
class Search:
    """What is looked for, besides far-off years."""

    authors: bool = False
    texts: bool = False

    @classmethod
    def of(cls, flags: InputFlags) -> Self:
        """Search for authors if --anonymous_users includes `default`, and for texts if --empty_texts does.

        Without `default`, the flag itself lists all that there is.
        """
        return cls(authors=set(flags.anonymous_users) >= set(PLACEHOLDERS), texts=DEFAULT in flags.empty_texts)


@dataclass(frozen=True)
class FirstLook:
    """The frequent authors and lines, and the years, of some records. Those of two chunks can be added."""

    authors: Frequent
    lines: Frequent
    years: Counter[int]

    @classmethod
    def at(cls, records: pa.Table) -> Self:
        train = _not_held_out(records)
        return cls(frequent_authors(train), frequent_lines(train), count_years(records))

    def __add__(self, other: "FirstLook") -> "FirstLook":
        return FirstLook(self.authors + other.authors, self.lines + other.lines, self.years + other.years)

    def suspects(self, search: Search) -> "Placeholders":
        authors = suspect_authors(self.authors) if search.authors else []
        return Placeholders(authors, suspect_lines(self.lines) if search.texts else [], far_years(self.years))


@dataclass(frozen=True)
class Evidence:
    """The second look: exact counts for the suspects."""

    authors: AuthorEvidence
    texts: TextEvidence

    @classmethod
    def of(cls, records: pa.Table, suspects: "Placeholders") -> Self:
        train = _not_held_out(records)
        return cls(AuthorEvidence.of(train, suspects.authors), TextEvidence.of(train, suspects.texts))

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.authors + other.authors, self.texts + other.texts)


@dataclass(frozen=True)
class Placeholders:
    """Suspected or confirmed placeholders of each kind."""

    authors: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    years: list[int] = field(default_factory=list)

    @classmethod
    def among(cls, records: pa.Table, search: Search) -> "Placeholders":
        """Find the placeholders of records that are all in memory, taking both looks at once."""
        suspects = FirstLook.at(records).suspects(search)
        return suspects.confirmed_by(Evidence.of(records, suspects))

    def confirmed_by(self, evidence: Evidence | None) -> "Placeholders":
        """Return those of these suspects that the evidence confirms. Years need no evidence."""
        if evidence is None:
            return Placeholders(years=self.years)
        return Placeholders(evidence.authors.placeholders(), evidence.texts.placeholders(), self.years)

    def __bool__(self) -> bool:
        return bool(self.authors or self.texts or self.years)

    def applied_to(self, part: FilePart) -> FilePart:
        """Return the part, set to read these placeholders as missing values."""
        return replace(
            part,
            anonymous_users=[*part.anonymous_users, *self.authors],
            empty_texts=[*part.empty_texts, *self.texts],
            far_years=[*part.far_years, *self.years],
        )


def _not_held_out(records: pa.Table) -> pa.Table:
    """Return the records that the input does not give to dev or test, since those must decide nothing."""
    records = records.select(["user_id", "item_id", "text", "rating", "split"])
    is_train = pc.equal(records["split"], "train").fill_null(True)
    return records if pc.all(is_train).as_py() else records.filter(is_train)
