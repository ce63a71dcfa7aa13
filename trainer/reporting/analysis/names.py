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
        """Numbered in the order of their names."""
        names = column.unique().drop_null().sort()
        numbers = pc.index_in(column, names).fill_null(NOBODY).to_numpy()
        return cls(names.to_pylist(), numbers.astype(np.int64))

    @classmethod
    def one_group(cls, reviews: int) -> Self:
        return cls([""], np.zeros(reviews, np.int64))

    def __len__(self) -> int:
        return len(self.names)

    def at(self, rows: NDArray[np.integer | np.bool_]) -> Self:
        return type(self)(self.names, self.numbers[rows])

    def sums(self, values: NDArray[np.generic] | None = None) -> Float64Array:
        """[names]: the sum of each one's [reviews] values, or else the count of its reviews."""
        with_nobody_first = np.bincount(self.numbers + 1, values, len(self) + 1)
        return with_nobody_first[1:].astype(np.float64)

    def means(self, values: Float64Array) -> Float64Array:
        """[names]: the mean of each one's [reviews] values that are not NaN. NaN where there are none."""
        counts = self.sums(~np.isnan(values))
        return self.sums(np.nan_to_num(values)) / np.where(counts, counts, np.nan)

    def spread(self, values: Float64Array) -> Float64Array:
        """From [names] to [reviews], with 0 for those that name none."""
        return np.append(values, 0)[self.numbers]  # NOBODY picks the last.

    def clusters(self) -> Int64Array:
        """[reviews]: each one's name, numbered without gaps. One that has none is a cluster by itself."""
        keys = np.where(self.numbers == NOBODY, -1 - np.arange(len(self.numbers)), self.numbers)
        return np.unique(keys, return_inverse=True)[1]

    def name_at(self, row: int) -> str | None:
        return None if self.numbers[row] == NOBODY else self.names[self.numbers[row]]
