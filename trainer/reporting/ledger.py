"""Every review of a dataset without its text, and ways to visit the text a part at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from schemas import tables
from schemas.dataset import Dataset
from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats

NOBODY = -1
COLUMNS = [name for name in tables.REVIEWS.names if name != "text"]
_REVIEWS_AT_ONCE = 2_000


@dataclass(frozen=True)
class LeftOut:
    """Stands in for a part of the page that the model or the data cannot give."""

    reason: str


@dataclass(frozen=True)
class Names:
    """Users or items, numbered in the order of their names."""

    names: list[str]
    numbers: Integers  # [reviews]; NOBODY where the review names none

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> Self:
        names = column.unique().drop_null().sort()
        numbers = pc.index_in(column, names).fill_null(NOBODY).to_numpy()
        return cls(names.to_pylist(), numbers.astype(np.int64))

    def __len__(self) -> int:
        return len(self.names)

    def sums(self, values: NDArray[np.generic] | None = None) -> Floats:
        """[names]: the sum of each one's [reviews] values, or else the count of its reviews."""
        return np.bincount(self.numbers + 1, values, len(self) + 1)[1:].astype(np.float64)

    def means(self, values: Floats) -> Floats:
        """[names]: the mean of each one's [reviews] values that are not NaN. NaN where there are none."""
        counts = self.sums(~np.isnan(values))
        return self.sums(np.nan_to_num(values)) / np.where(counts, counts, np.nan)

    def name_at(self, row: int) -> str | None:
        return None if self.numbers[row] == NOBODY else self.names[self.numbers[row]]


class Ledger:
    """Rows are numbered through train, dev and test, in the dataset's order.

    Then come the reviews with no rating, and last the ratings with no text.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.scale = dataset, dataset.scale
        self._shards = [
            name for rated in (True, False) for split in tables.SPLITS for name in dataset.shards(split, rated=rated)
        ]
        self._starts = np.cumsum([0, *(dataset.files[name].rows or 0 for name in self._shards)])
        self.text_count = int(self._starts[-1])
        columns = ["user_id", "item_id", "rating", "date"]
        names = [*self._shards, *dataset.names("ratings")]
        table = pa.concat_tables(dataset.read_table(name, columns) for name in names)
        self.users, self.items = Names.of(table["user_id"]), Names.of(table["item_id"])
        self.ratings: Floats = table["rating"].to_numpy()  # NaN where there is none.
        self.is_rated = ~np.isnan(self.ratings)
        self.dates: NDArray[np.datetime64] = table["date"].to_numpy()  # NaT where there is none.
        self.in_train = np.arange(len(self)) < dataset.rows("train")

    def __len__(self) -> int:
        return len(self.ratings)

    def rows(self, split: str) -> Integers:
        first = sum(map(self.dataset.rows, tables.SPLITS[: tables.SPLITS.index(split)]))
        return first + np.arange(self.dataset.rows(split))

    def parts(
        self, columns: Sequence[str] = COLUMNS, rows: Integers | None = None
    ) -> Iterator[tuple[Integers, pa.Table]]:
        """Row numbers and their reviews: of all rows that have text, or of those among these ascending `rows`."""
        rows = np.arange(self.text_count) if rows is None else rows[rows < self.text_count]
        shards = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        for name, start, wanted in zip(self._shards, self._starts[:-1], shards, strict=True):
            if len(wanted):
                shard = self.dataset.read_table(name, columns)
                for part in np.split(wanted, range(_REVIEWS_AT_ONCE, len(wanted), _REVIEWS_AT_ONCE)):
                    yield part, shard.take(part - start).combine_chunks()
