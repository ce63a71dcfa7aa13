"""Reading chosen reviews back whole, for the page: their cleaned text, cut where a marked clause starts and ends.

A mark is the number of something that a clause is counted for: a problem, a topic and tone, or an explicit set of
clauses. Reviews go by their rows in the ledger. A clause's offset is where it starts in its sentence.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import Int64Array
from trainer.labelling.rows import review_numbers
from trainer.labelling.stored import DatasetSentences
from trainer.reporting.analysis.marks import Marks
from trainer.reporting.analysis.shards import Shards

_CLAUSE_COLUMNS = ("sentence", "offset", "text", "aspects", "problems", "tone")


class Clause(NamedTuple):
    text: str
    marks: tuple[int, ...]
    tone: float


class Question(NamedTuple):
    """It stands before its answer."""

    name: str


Piece = str | Clause | Question
_SetMarks = dict[tuple[int, ...], list[int]]  # By review, sentence and offset; or by review and problem.


class ReviewText(NamedTuple):
    pieces: list[Piece]
    kept: list[str | None]  # The values of the reader's `kept_columns`.

    def clauses(self, mark: int) -> list[Clause]:
        return [piece for piece in self.pieces if isinstance(piece, Clause) and mark in piece.marks]


def fitting_in(shards: Shards, rows: Int64Array, most_bytes: int) -> Int64Array:
    """Return as many of the first `rows` as have `most_bytes` of text between them. All must have a text."""
    sizes = np.zeros(len(shards), np.int64)
    for part, reviews in shards.parts(np.sort(rows), ["sentences"]):
        sizes[part] = pc.binary_length(pc.binary_join(reviews["sentences"], " ")).to_numpy()
    return rows[np.cumsum(sizes[rows]) <= most_bytes]


@dataclass(frozen=True)
class TextReader:
    shards: Shards
    sentences: DatasetSentences
    marks: Marks
    problem_names: Sequence[str]  # As sentence rows have them.
    kept_columns: Sequence[str]

    def read(self, rows: Int64Array) -> dict[int, ReviewText]:
        """Return the text of each of these reviews, by row."""
        columns = ["user_id", "sentences", "sentence_parts", *self.kept_columns]
        set_marks, texts = self._set_marks(rows), {}
        # Each file that holds some of the reviews, with their rows in the ledger and their positions in that file.
        for shard, shard_rows, positions in self.shards.places(np.sort(rows)):
            reviews = self.shards.dataset.read_table(shard, columns).take(positions).to_pylist()
            clause_rows = self.sentences.read_some(shard, positions)
            marked = self._marked_clauses(clause_rows, shard_rows, set_marks)
            for row, review in zip(shard_rows.tolist(), reviews, strict=True):
                # A kept column may be the very one that names the author, which the page must not hold.
                kept = [None if review[column] == review["user_id"] else review[column] for column in self.kept_columns]
                texts[row] = ReviewText(_joined(_pieces(review, row, marked)), kept)
        return texts

    def _set_marks(self, rows: Int64Array) -> _SetMarks:
        """Return the marks that the explicit sets give to the clauses of these reviews.

        A set that lists its clauses is keyed by (review, sentence, offset). One that takes a problem's clauses is keyed
        by (review, problem). A set of whole reviews marks no clause.
        """
        found: _SetMarks = defaultdict(list)
        for number, clauses in enumerate(self.marks.sets):
            if clauses.sentences is not None and clauses.offsets is not None:
                places = np.column_stack([clauses.reviews, clauses.sentences, clauses.offsets])
                for review, sentence, offset in places[np.isin(clauses.reviews, rows)].tolist():
                    found[review, sentence, offset].append(self.marks.of_set(number))
            elif clauses.problem is not None:
                for review in np.intersect1d(clauses.reviews, rows).tolist():
                    found[review, clauses.problem].append(self.marks.of_set(number))
        return found

    def _marked_clauses(
        self, clause_rows: pa.Table, rows: Int64Array, set_marks: _SetMarks
    ) -> dict[tuple[int, int], list[tuple[int, Clause]]]:
        """Return the clauses that have any mark, by (review, sentence), each after its offset.

        `clause_rows` are the sentence rows of the reviews at these ledger `rows`.
        """
        problem_numbers = {name: number for number, name in enumerate(self.problem_names)}
        topic_numbers = {name: number for number, name in enumerate(self.shards.dataset.aspect_names)}
        columns = [clause_rows[name].to_pylist() for name in _CLAUSE_COLUMNS]
        reviews = rows[review_numbers(clause_rows)].tolist()  # [clauses]: each one's ledger row
        marked = defaultdict(list)
        for review, sentence, offset, text, topics, problems, tone in zip(reviews, *columns, strict=True):
            problems = [problem_numbers[name] for name in problems or ()]
            marks = self.marks.of_clause(problems, [topic_numbers[name] for name in topics], tone or 0.0)
            # A set may hold this very clause, or all of its review's clauses that have one problem.
            for key in [(review, sentence, offset), *((review, problem) for problem in problems)]:
                marks += set_marks.get(key, [])
            if marks:
                marked[review, sentence].append((offset, Clause(text, tuple(marks), tone or 0.0)))
        return marked


def _pieces(
    review: dict[str, Any], row: int, marked: dict[tuple[int, int], list[tuple[int, Clause]]]
) -> Iterator[Piece]:
    """Yield a review's text in order: its `marked` clauses, and the plain text between them.

    A review may have several parts, such as a title and the answers to a survey's questions. Each starts a line.
    """
    parts = review["sentence_parts"] or [{"question": None, "sentences": len(review["sentences"])}]
    first = 0  # The number of the part's first sentence.
    for part in parts:
        sentence_count = part["sentences"]
        if not sentence_count:
            continue
        if first:
            yield "\n"
        if part["question"]:
            yield Question(part["question"])
        for number in range(first, first + sentence_count):
            sentence = review["sentences"][number]
            done = 0  # How many of its characters have been yielded.
            if number > first:
                yield " "
            for offset, clause in marked.get((row, number), ()):
                yield from (sentence[done:offset], clause)
                done = offset + len(clause.text)
            yield sentence[done:]
        first += sentence_count


def _joined(pieces: Iterator[Piece]) -> list[Piece]:
    """Merge neighbouring pieces of plain text, and drop empty ones."""
    joined: list[Piece] = []
    for piece in filter(None, pieces):
        if isinstance(piece, str) and joined and isinstance(joined[-1], str):
            joined[-1] += piece
        else:
            joined.append(piece)
    return joined
