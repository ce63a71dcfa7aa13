"""The language model's labels of some reviews, in terms of today's problems.

A stored *answer* refers to the *list* of problems that was sent with the review, which the user may since have edited.
A *reading* is all the answers about one review, translated to the present problems.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from schemas.arrays import BoolArray
from trainer.folder.reading import OPINIONS, ModelFolder
from trainer.llm.reviews import Review, clause_spans, clauses_key
from trainer.llm.store import Answer
from trainer.opinions.problem_file import Problem
from trainer.tone.clauses import Clauses

LABELS_FILE = f"{OPINIONS}/llm-labels.parquet"
_SCHEMA = pa.schema(
    [
        pa.field("user_id", pa.string()),  # By which erasure finds the row.
        pa.field("key", pa.uint64()),
        pa.field("clauses_read", pa.int32()),
        pa.field("asked", pa.list_(pa.int32())),  # The problems that it was read for.
        pa.field("clauses", pa.list_(pa.int32())),  # Clause clauses[i] states problem problems[i].
        pa.field("problems", pa.list_(pa.int32())),
    ]
)


@dataclass(frozen=True)
class Reading:
    """What the language model said of one review.

    One with no answer was asked about nothing, which is not to say that it states nothing.
    """

    review: Review
    is_asked: BoolArray  # [problems]: whether there is an answer about each
    labels: BoolArray  # [the clauses shown, problems]

    @property
    def texts(self) -> tuple[str, ...]:
        return self.review.clauses[: len(self.labels)]


def readings_of(
    reviews: Sequence[Review],
    answers: Sequence[Answer],
    places: Mapping[str, Sequence[int | None]],
    problems: Sequence[Problem],
) -> list[Reading]:
    """Return a reading of each review, from the stored `answers`.

    `places` has, by the id of each list that was sent, the number that each of its entries has among today's
    `problems`, or None if it is gone.
    """
    by_key: dict[int, dict[str, Answer]] = defaultdict(dict)
    for answer in answers:
        by_key[answer.key][answer.list_id] = answer
    corrections = _corrections(problems)
    return [_reading_of(review, by_key[review.key], places, corrections, len(problems)) for review in reviews]


def _reading_of(
    review: Review,
    answers_by_list: Mapping[str, Answer],
    places: Mapping[str, Sequence[int | None]],
    corrections: Mapping[str, list[tuple[int, bool]]],
    problem_count: int,
) -> Reading:
    """Merge one review's answers, which are by list id, and then apply the problems file's `corrections`.

    `places` is as in `readings_of`, with the oldest list first. The first answer about a problem stands.
    """
    shown = review.shown  # The clauses that fit a request.
    is_asked, labels = np.zeros(problem_count, np.bool_), np.zeros((len(shown), problem_count), np.bool_)
    for list_id, places_of_entries in places.items():
        answer = answers_by_list.get(list_id)
        if answer is None:
            continue
        for clause, entry in zip(answer.clauses, answer.problems, strict=True):  # The clause states that entry.
            place = places_of_entries[entry]
            if place is not None and not is_asked[place] and clause < len(shown):
                labels[clause, place] = True
        is_asked[[place for place in places_of_entries if place is not None]] = True

    for clause, text in enumerate(shown):
        for place, is_stated in corrections.get(text, ()):
            labels[clause, place] = is_stated and is_asked[place]
    return Reading(review, is_asked, labels)


def _corrections(problems: Sequence[Problem]) -> dict[str, list[tuple[int, bool]]]:
    """Return, by text, the number of each problem that lists it, and whether as an example or a counter-example.

    These outrank the language model's labels.
    """
    corrections = defaultdict(list)
    for place, problem in enumerate(problems):
        for text in (*problem.examples, *problem.counter_examples):
            corrections[text].append((place, text in problem.examples))
    return corrections


def labels_table(readings: Sequence[Reading]) -> pa.Table:
    """Return the readings that have any answer, as the table that a model stores. It has no text."""
    rows = [
        {
            "user_id": reading.review.user_id,
            "key": reading.review.key,
            "clauses_read": len(reading.labels),
            "asked": np.flatnonzero(reading.is_asked).tolist(),
            "clauses": reading.labels.nonzero()[0].tolist(),
            "problems": reading.labels.nonzero()[1].tolist(),
        }
        for reading in readings
        if reading.is_asked.any()
    ]
    return pa.Table.from_pylist(rows, _SCHEMA)


class StandingLabels:
    """A language model's stored labels. They replace the classifier's in any review with the text of one it read."""

    def __init__(self, table: pa.Table) -> None:
        self._by_key = {row["key"]: row for row in table.to_pylist()}

    @classmethod
    def of(cls, folder: ModelFolder) -> Self | None:
        return cls(folder.read_table(LABELS_FILE)) if LABELS_FILE in folder.files else None

    def overrule(self, clauses: Clauses, labels: BoolArray) -> BoolArray:
        """Overwrite the classifier's `labels`, [clauses, problems], in place, wherever the language model answered.

        Returns whether it gave each clause a problem.
        """
        texts, is_given = clauses.texts.to_pylist(), np.zeros(len(labels), np.bool_)
        for review_span in clause_spans(clauses):
            stored = self._by_key.get(clauses_key(texts[review_span]))  # A row of _SCHEMA.
            if stored is None:
                continue
            review_labels, review_is_given = labels[review_span], is_given[review_span]  # Views.
            # All that it was asked is cleared, and then what it found is set.
            review_labels[: stored["clauses_read"], stored["asked"]] = False
            review_labels[stored["clauses"], stored["problems"]] = True
            review_is_given[stored["clauses"]] = True
        return is_given
