"""Finds a site's name for "anonymous", which is called a *placeholder*.

It has far more reviews than any person, and reviews one item again and again. A first pass over the chunks of the input
names *suspects*, and a second counts those exactly.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.arrays import stable_hashes
from pipelines.ingest.placeholders.frequent import Frequent, count_values, outstanding

_LEAST_SHARE, _LEAST_REVIEWS = 0.05, 8
_TIMES_THE_NEXT = 5
_RIVAL_SHARE = _LEAST_SHARE / _TIMES_THE_NEXT  # Rarer authors cannot come near a placeholder.
_LEAST_OTHER_ROWS = 8  # By other authors. One person's own reviews are no site's.
_MOST_ITEMS = 2 / 3  # For each of its reviews. A person seldom reviews one item twice.
_SAMPLED_REVIEWS = 10_000
_NUMBERED = re.compile(r"(?!-1$).*[1-9]", re.DOTALL)  # An id that was dealt out. Sites write 0 and -1 for none.


def frequent_authors(records: pa.Table) -> Frequent:
    return Frequent.of(records["user_id"], _RIVAL_SHARE, len(records))


def suspect_authors(frequent: Frequent) -> list[str]:
    """Return all the frequent authors if any may be a placeholder, since it is judged against the others."""
    authors = frequent.candidates()
    return authors if any(map(_may_be_placeholder, authors)) else []


def _may_be_placeholder(author: str) -> bool:
    return not _NUMBERED.match(author)


@dataclass(frozen=True)
class AuthorEvidence:
    """Exact counts for the suspected authors. Those of two chunks can be added."""

    rows: int
    named_rows: int  # Those that have an author.
    counts: Counter[str]  # Rows by author.
    # By author, a sample of distinct (item's hash, text's hash). It is the lowest, so it takes whole items at a time.
    reviews: dict[str, list[tuple[int, int]]]

    @classmethod
    def of(cls, records: pa.Table, authors: Collection[str]) -> Self:
        """Count the rows of these `authors` in one chunk, and sample the reviews of those that may be placeholders."""
        users = records["user_id"]
        counts = count_values(users.filter(pc.is_in(users, pa.array(authors, pa.string()))))
        reviews = {}
        for author in filter(_may_be_placeholder, counts):
            written = records.select(["item_id", "text"]).filter(pc.equal(users, author))
            items, texts = (stable_hashes(column.fill_null("").to_pylist()).tolist() for column in written.columns)
            reviews[author] = _lowest(list(zip(items, texts, strict=True)))
        return cls(len(records), len(users) - users.null_count, counts, reviews)

    def __add__(self, other: "AuthorEvidence") -> "AuthorEvidence":
        reviews = {
            author: _lowest(self.reviews.get(author, []) + other.reviews.get(author, []))
            for author in self.reviews | other.reviews
        }
        rows, named_rows = self.rows + other.rows, self.named_rows + other.named_rows
        return AuthorEvidence(rows, named_rows, self.counts + other.counts, reviews)

    def placeholders(self) -> list[str]:
        """Return the one or two authors who far outnumber the rest, and who seem to be many people.

        There are none if other authors have next to no rows, since the file may be one person's own reviews.
        """
        rivals = Counter({author: count for author, count in self.counts.items() if count >= _RIVAL_SHARE * self.rows})
        leaders = outstanding(rivals, _TIMES_THE_NEXT)
        found = sorted(author for author in leaders if self._is_many_people(author))
        rows_of_others = self.named_rows - sum(rivals[author] for author in found)
        return found if rows_of_others >= _LEAST_OTHER_ROWS else []

    def _is_many_people(self, author: str) -> bool:
        """Whether the author has many reviews, and often reviews the same item again."""
        reviews = self.reviews.get(author, [])
        items = {item for item, _ in reviews}
        is_frequent = len(reviews) >= _LEAST_REVIEWS and self.counts[author] >= _LEAST_SHARE * self.rows
        return is_frequent and len(items) <= _MOST_ITEMS * len(reviews)


def _lowest(reviews: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return a bounded sample of the reviews that does not depend on their order: those with the lowest hashes."""
    return sorted(set(reviews))[:_SAMPLED_REVIEWS]
