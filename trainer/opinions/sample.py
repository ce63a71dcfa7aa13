"""Clauses with who wrote them, and those of them that the encoder has read."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from trainer.opinions.arrays import Floats, Integers, Mask

POOL_CLAUSES = 100_000  # A larger pool gains nothing, as only some thousands are read.


@dataclass(frozen=True)
class Pool:
    """One row for each clause of an input, or of some of its reviews."""

    texts: list[str]
    reviews: Integers
    authors: Integers  # An anonymous review has an author to itself.
    languages: NDArray[np.str_]

    def take(self, rows: Integers) -> "Pool":
        return Pool([self.texts[row] for row in rows], self.reviews[rows], self.authors[rows], self.languages[rows])


@dataclass(frozen=True)
class Sample(Pool):
    """One row for each distinct clause that the encoder read. Problems are found in it, and fitted to it."""

    rows: Integers  # Of the pool.
    vectors: Floats  # The encoder's.

    @classmethod
    def of_rows(cls, pool: Pool, rows: Integers, vectors: Floats) -> Self:
        taken = pool.take(rows)
        return cls(taken.texts, taken.reviews, taken.authors, taken.languages, rows, vectors)

    @classmethod
    def of_table(cls, table: pa.Table) -> Self:
        vectors = table["vector"].combine_chunks()
        return cls(
            texts=table["text"].to_pylist(),
            reviews=table["review"].to_numpy(),
            authors=table["author"].to_numpy(),
            languages=np.array(table["language"].to_pylist(), np.str_),
            rows=table["row"].to_numpy(),
            vectors=vectors.flatten().to_numpy().reshape(len(table), vectors.type.list_size).astype(np.float32),
        )

    def table(self) -> pa.Table:
        vectors = pa.FixedSizeListArray.from_arrays(self.vectors.astype(np.float16).ravel(), self.vectors.shape[1])
        return pa.table(
            {
                "text": pa.array(self.texts, pa.string()),
                "review": self.reviews,
                "author": self.authors,
                "language": pa.array(self.languages.tolist(), pa.string()),
                "row": self.rows,
                "vector": vectors,
            }
        )

    def without(self, is_erased: Mask) -> Self:
        return self.of_table(self.table().filter(~is_erased))
