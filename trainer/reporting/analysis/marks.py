"""Marks: a number for each thing that a review or a clause can be counted for.

That is a problem; a complaint about a topic, praise of it, or any mention of it (the topic's three "sides"); a
complaint or praise on any subject; or belonging to a `ClauseSet`. The page's list of reviews filters by marks, and
highlights the clauses that have them.
"""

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
    """The numbering: the problems, then each topic's three sides, then any complaint, any praise, and the sets."""

    problems: int  # How many there are, as is the next.
    topics: int
    sets: list[ClauseSet]

    def of_topic(self, topic: int | None, side: int) -> int:
        """Return the mark of one side of a topic. With no topic, it is that of a complaint or praise on any subject."""
        number = self.topics if topic is None else topic  # "Any subject" is numbered as one more topic.
        return self.problems + len(SIDE_NAMES) * number + side

    def of_set(self, number: int) -> int:
        first_set = self.of_topic(None, PRAISE) + 1
        return first_set + number

    def of_clause(self, problems: list[int], topics: list[int], tone: float) -> list[int]:
        """Return the marks of a clause with these problems, topics and tone. Those of the sets are not included.

        A tone that is neutral or NaN is neither a complaint nor praise.
        """
        sides = []
        if tone <= -NEUTRAL:
            sides = [COMPLAINT]
        elif tone >= NEUTRAL:
            sides = [PRAISE]
        of_topics = [self.of_topic(topic, side) for topic in topics for side in (*sides, MENTION)]
        return [*problems, *of_topics, *(self.of_topic(None, side) for side in sides)]

    def subject_count(self, marks: Sequence[int], mark: int | None) -> int:
        """Return how many subjects a clause with these `marks` is about, and at least 1.

        Its problems are counted if `mark` is a problem's, and otherwise its topics.
        """
        if mark is not None and mark < self.problems:
            subject_marks = range(self.problems)
        else:  # A clause has the MENTION mark of each of its topics.
            subject_marks = range(self.of_topic(0, MENTION), self.of_topic(None, COMPLAINT), len(SIDE_NAMES))
        return max(len([other for other in marks if other in subject_marks]), 1)

    def members(self, mentions: Mentions, reviews: int) -> sparse.csc_array:
        """Return which reviews have each mark, [reviews, marks], from the tallies that the page's figures count."""
        # The ledger rows that have each mark, in the order of the marks.
        columns: list[IntArray] = [mentions.problems.reviews_with(problem) for problem in range(self.problems)]
        for topic in range(self.topics):
            columns += [mentions.complaints.reviews_with(topic), mentions.praise.reviews_with(topic)]
            columns.append(mentions.reviews[mentions.aspects == topic])  # Those that name it, in any tone.
        clauses_by_side = mentions.text_tallies  # [texts, sides], on any subject
        columns += [np.flatnonzero(clauses_by_side[:, side]) for side in (COMPLAINT, PRAISE)]
        columns += [np.unique(clauses.reviews) for clauses in self.sets]
        rows, starts = np.concatenate(columns, dtype=np.int32), offsets_of(list(map(len, columns)))
        return sparse.csc_array((np.ones(len(rows), np.bool_), rows, starts), (reviews, len(columns)))


def reviews_with(members: sparse.csc_array, mark: int) -> Int64Array:
    """Return the ledger rows that have a mark. `members` is what `Marks.members` gave."""
    rows: Int64Array = members.indices[members.indptr[mark] : members.indptr[mark + 1]].astype(np.int64)
    return rows
