"""Marks: all that a review can be counted for. The list of reviews filters by them, and shows them in the text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from schemas.arrays import Int64Array, IntArray
from schemas.ragged import offsets_of
from schemas.tables import NEUTRAL
from trainer.reporting.analysis.mentions import COMPLAINT, PRAISE, Mentions

MENTION = 2  # Beside COMPLAINT and PRAISE: whatever the tone.
SIDE_NAMES = ("complaint", "praise", "mention")


@dataclass(frozen=True, eq=False)
class ClauseSet:
    """Any clauses that the page should open together: given by their places, or by their problem, or whole reviews."""

    name: str
    reviews: Int64Array  # [clauses]: rows of the ledger
    sentences: Int64Array | None = None  # [clauses], as is the next: those columns of its sentence row
    offsets: Int64Array | None = None
    problem: int | None = None
    is_praise: bool = False


@dataclass(frozen=True)
class Marks:
    """They are numbered: the problems, each topic's three sides, the two tones on any subject, and then the sets."""

    problems: int
    topics: int
    sets: list[ClauseSet]

    def of_topic(self, topic: int | None, side: int) -> int:
        """With no topic, the mark of that tone."""
        return self.problems + len(SIDE_NAMES) * (self.topics if topic is None else topic) + side

    def of_set(self, number: int) -> int:
        first_set = self.of_topic(None, PRAISE) + 1
        return first_set + number

    def of_clause(self, problems: list[int], topics: list[int], tone: float) -> list[int]:
        """But for the sets. A tone that is NaN has no side."""
        sides = []
        if tone <= -NEUTRAL:
            sides = [COMPLAINT]
        elif tone >= NEUTRAL:
            sides = [PRAISE]
        of_topics = [self.of_topic(topic, side) for topic in topics for side in (*sides, MENTION)]
        return [*problems, *of_topics, *(self.of_topic(None, side) for side in sides)]

    def rivals(self, marks: Sequence[int], mark: int | None) -> int:
        """How many problems a clause with these marks has, if `mark` is one, and else how many topics. At least 1."""
        mentions = range(self.of_topic(0, MENTION), self.of_topic(None, COMPLAINT), len(SIDE_NAMES))
        subjects = range(self.problems) if mark is not None and mark < self.problems else mentions
        return max(len([other for other in marks if other in subjects]), 1)

    def members(self, mentions: Mentions, reviews: int) -> sparse.csc_array:
        """[reviews, marks], from the very tallies that the page's figures count."""
        columns: list[IntArray] = [mentions.problems.reviews_with(problem) for problem in range(self.problems)]
        for topic in range(self.topics):
            columns += [mentions.complaints.reviews_with(topic), mentions.praise.reviews_with(topic)]
            columns.append(mentions.reviews[mentions.aspects == topic])
        columns += [np.flatnonzero(mentions.text_tallies[:, side]) for side in (COMPLAINT, PRAISE)]
        columns += [np.unique(clauses.reviews) for clauses in self.sets]
        rows, starts = np.concatenate(columns, dtype=np.int32), offsets_of(list(map(len, columns)))
        return sparse.csc_array((np.ones(len(rows), np.bool_), rows, starts), (reviews, len(columns)))


def reviews_with(members: sparse.csc_array, mark: int) -> Int64Array:
    rows: Int64Array = members.indices[members.indptr[mark] : members.indptr[mark + 1]].astype(np.int64)
    return rows
