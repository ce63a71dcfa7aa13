"""Clauses with who wrote them, and those of them that the encoder has read."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from schemas.arrays import Float32Array, Int64Array

POOL_CLAUSES = 100_000  # A larger pool gains nothing, as only some thousands are read.


@dataclass(frozen=True)
class Pool:
    """One row for each clause of an input, or of some of its reviews."""

    texts: list[str]
    reviews: Int64Array  # The number of each one's review.
    authors: Int64Array  # That of its author. An anonymous review has an author to itself.
    languages: NDArray[np.str_]

    @cached_property
    def main_language(self) -> str:
        return str(Counter(self.languages.tolist()).most_common(1)[0][0])

    def take(self, rows: Int64Array) -> "Pool":
        return Pool([self.texts[row] for row in rows], self.reviews[rows], self.authors[rows], self.languages[rows])


@dataclass(frozen=True)
class Sample(Pool):
    """One row for each distinct clause that the encoder read. Problems are found in it, and fitted to it."""

    rows: Int64Array  # Each one's row in the pool.
    vectors: Float32Array  # [clauses, width]: the sentence encoder's embeddings.
    moods: Float32Array  # Of the rest of each one's review, as `gate.context_moods` gives them.
    tones: Float32Array | None = None  # From -1 to 1, once the tone is fitted.

    @classmethod
    def of_rows(cls, pool: Pool, rows: Int64Array, vectors: Float32Array, moods: Float32Array) -> Self:
        taken = pool.take(rows)
        return cls(taken.texts, taken.reviews, taken.authors, taken.languages, rows, vectors, moods)


def author_numbers(user_ids: pa.ChunkedArray) -> Int64Array:
    """Number the reviews' authors. Each anonymous review gets a number to itself, above those of the named authors."""
    named = user_ids.unique().drop_null()
    numbers = pc.index_in(user_ids, named).fill_null(-1).to_numpy().astype(np.int64)
    return np.where(numbers < 0, len(named) + np.arange(len(numbers)), numbers)
