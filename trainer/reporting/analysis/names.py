"""A categorical column: each review's user, item, group or period, as a number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from schemas.arrays import Float64Array, Int64Array

NOBODY = -1


@dataclass(frozen=True)
class Names:
    names: list[str]
    numbers: Int64Array  # [reviews]; NOBODY where the review names none

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> Self:
        """Encode a column. Its distinct values are numbered in sorted order."""
        names = column.unique().drop_null().sort()
        numbers = pc.index_in(column, names).fill_null(NOBODY).to_numpy()
        return cls(names.to_pylist(), numbers.astype(np.int64))

    @classmethod
    def one_group(cls, reviews: int) -> Self:
        return cls([""], np.zeros(reviews, np.int64))

    def __len__(self) -> int:
        return len(self.names)

    def at(self, rows: NDArray[np.integer | np.bool_]) -> Self:
        """Return the column for only some of the reviews. The names and their numbers stay the same."""
        return type(self)(self.names, self.numbers[rows])

    def sums(self, values: NDArray[np.generic] | None = None) -> Float64Array:
        """Return, for each name, the sum of its reviews' `values`, or with no values, the count of its reviews."""
        with_nobody_first = np.bincount(self.numbers + 1, values, len(self) + 1)
        return with_nobody_first[1:].astype(np.float64)

    def means(self, values: Float64Array) -> Float64Array:
        """Return, for each name, the mean of its reviews' `values` that are not NaN. It is NaN if there are none."""
        counts = self.sums(~np.isnan(values))
        return self.sums(np.nan_to_num(values)) / np.where(counts, counts, np.nan)

    def spread(self, values: Float64Array) -> Float64Array:
        """Given a value for each name, return each review's. A review that names none gets 0."""
        return np.append(values, 0)[self.numbers]  # NOBODY is -1, and picks the appended 0.

    def clusters(self) -> Int64Array:
        """Return each review's cluster, numbered without gaps: one for each name, and one for each nameless review."""
        keys = np.where(self.numbers == NOBODY, -1 - np.arange(len(self.numbers)), self.numbers)
        return np.unique(keys, return_inverse=True)[1]

    def name_at(self, row: int) -> str | None:
        return None if self.numbers[row] == NOBODY else self.names[self.numbers[row]]
