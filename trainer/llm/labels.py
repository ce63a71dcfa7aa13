"""The language model's labels of some reviews, in terms of today's problems."""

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
    """Of one review. One with no answer was asked about nothing, which is not to say that it states nothing."""

    review: Review
    is_asked: BoolArray  # [problems]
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
    """`places` gives, by list, the problem that each entry is now. The first answer about a problem stands."""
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
    shown = review.shown
    is_asked, labels = np.zeros(problem_count, np.bool_), np.zeros((len(shown), problem_count), np.bool_)
    for list_id, places_of_entries in places.items():
        answer = answers_by_list.get(list_id)
        if answer is None:
            continue
        for clause, entry in zip(answer.clauses, answer.problems, strict=True):
            place = places_of_entries[entry]
            if place is not None and not is_asked[place] and clause < len(shown):
                labels[clause, place] = True
        is_asked[[place for place in places_of_entries if place is not None]] = True
    for clause, text in enumerate(shown):
        for place, is_stated in corrections.get(text, ()):
            labels[clause, place] = is_stated and is_asked[place]
    return Reading(review, is_asked, labels)


def _corrections(problems: Sequence[Problem]) -> dict[str, list[tuple[int, bool]]]:
    """The problems file outranks the language model."""
    corrections = defaultdict(list)
    for place, problem in enumerate(problems):
        for text in (*problem.examples, *problem.counter_examples):
            corrections[text].append((place, text in problem.examples))
    return corrections


def labels_table(readings: Sequence[Reading]) -> pa.Table:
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
    """Those that take the place of the classifier's, in any review of the same text as one that was read."""

    def __init__(self, table: pa.Table) -> None:
        self._by_key = {row["key"]: row for row in table.to_pylist()}

    @classmethod
    def of(cls, folder: ModelFolder) -> Self | None:
        return cls(folder.read_table(LABELS_FILE)) if LABELS_FILE in folder.files else None

    def overrule(self, clauses: Clauses, labels: BoolArray) -> BoolArray:
        """Changes `labels`, which is [clauses, problems]. Returns the clauses that were given a problem."""
        texts, is_given = clauses.texts.to_pylist(), np.zeros(len(labels), np.bool_)
        for span in clause_spans(clauses):
            if row := self._by_key.get(clauses_key(texts[span])):
                labels[span][: row["clauses_read"], row["asked"]] = False
                labels[span][row["clauses"], row["problems"]] = True
                is_given[span][row["clauses"]] = True
        return is_given
