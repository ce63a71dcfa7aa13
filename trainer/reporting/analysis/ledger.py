"""Every review of a dataset without its text, and ways to visit the text a part at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from schemas import tables
from schemas.arrays import BoolArray, Float64Array, Int64Array
from schemas.dataset import Dataset
from schemas.progress import with_progress
from schemas.scale import RatingScale
from trainer.labelling.rows import review_numbers
from trainer.reporting.analysis.item_names import COLUMNS as NAME_COLUMNS
from trainer.reporting.analysis.item_names import item_labels, item_names
from trainer.reporting.wording import ends

NOBODY = -1
COLUMNS = [name for name in tables.REVIEWS.names if name != "text"]
_REVIEWS_AT_ONCE = 2_000
_READING = "reading the reviews"
_MOST_GROUPS = 10_000  # A kept column with more values is free text or an id, and would fill the memory.


@dataclass(frozen=True)
class LeftOut:
    """Stands in for a part of the page that the model or the data cannot give."""

    reason: str


@dataclass(frozen=True)
class Names:
    """Users, items or a kept column's values, numbered in the order of their names."""

    names: list[str]
    numbers: Int64Array  # [reviews]; NOBODY where the review names none

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> Self:
        names = column.unique().drop_null().sort()
        numbers = pc.index_in(column, names).fill_null(NOBODY).to_numpy()
        return cls(names.to_pylist(), numbers.astype(np.int64))

    def __len__(self) -> int:
        return len(self.names)

    def at(self, rows: NDArray[np.integer | np.bool_]) -> Self:
        return type(self)(self.names, self.numbers[rows])

    def sums(self, values: NDArray[np.generic] | None = None) -> Float64Array:
        """[names]: the sum of each one's [reviews] values, or else the count of its reviews."""
        return np.bincount(self.numbers + 1, values, len(self) + 1)[1:].astype(np.float64)

    def means(self, values: Float64Array) -> Float64Array:
        """[names]: the mean of each one's [reviews] values that are not NaN. NaN where there are none."""
        counts = self.sums(~np.isnan(values))
        return self.sums(np.nan_to_num(values)) / np.where(counts, counts, np.nan)

    def spread(self, values: Float64Array) -> Float64Array:
        """From [names] to [reviews], with 0 for those that name none."""
        return np.append(values, 0)[self.numbers]

    def clusters(self) -> Int64Array:
        """[reviews]: each one's name, numbered without gaps. One that has none is a cluster by itself."""
        keys = np.where(self.numbers == NOBODY, -1 - np.arange(len(self.numbers)), self.numbers)
        return np.unique(keys, return_inverse=True)[1]

    def name_at(self, row: int) -> str | None:
        return None if self.numbers[row] == NOBODY else self.names[self.numbers[row]]


@dataclass(frozen=True)
class Ledger:
    """The reviews that have a text come first, then the ratings that have none."""

    users: Names
    items: Names
    kept: dict[str, Names]  # Those kept columns whose values recur.
    ratings: Float64Array  # NaN where there is none.
    dates: NDArray[np.datetime64]  # NaT where there is none.
    scale: RatingScale  # Empty for input with no ratings.
    item_names: dict[str, str] = field(default_factory=dict)  # By id, where the input has one.

    @classmethod
    def of(cls, reviews: pa.Table, scale: RatingScale) -> Self:
        groups = {name: Names.of(reviews[name]) for name in tables.kept_columns(reviews)}
        kept = {name: values for name, values in groups.items() if 2 <= len(values) <= values.sums().sum() / 2}
        users, items = Names.of(reviews["user_id"]), Names.of(reviews["item_id"])
        return cls(users, items, kept, reviews["rating"].to_numpy(), reviews["date"].to_numpy(), scale)

    def __len__(self) -> int:
        return len(self.ratings)

    @cached_property
    def item_labels(self) -> dict[str, str]:
        """By id: how each item is shown."""
        return dict(zip(self.items.names, item_labels(self.items.names, self.item_names), strict=True))

    @cached_property
    def is_rated(self) -> BoolArray:
        return ~np.isnan(self.ratings)

    @property
    def span(self) -> float:
        """From the bottom of the scale to its top."""
        low, high = ends(self.scale)
        return high - low

    @cached_property
    def heights(self) -> Float64Array:
        """[reviews]: each rating, from 0 at the bottom of the scale to 1 at its top."""
        low, high = ends(self.scale)
        return (self.ratings - low) / (high - low)


class Shards:
    """Rows are numbered through train, dev and test, in the dataset's order. Then come the reviews with no rating.

    Pasted copies are passed over, so whatever reads the reviews from here counts each text once.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.names = [
            name for rated in (True, False) for split in tables.SPLITS for name in dataset.shards(split, rated=rated)
        ]
        self._is_counted = {name: _are_no_copies(dataset, name) for name in with_progress(self.names, _READING)}
        self._starts = np.cumsum([0, *(self._is_counted[name].sum() for name in self.names)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def ledger(self) -> Ledger:
        values = {column: set[str | None]() for column in self.dataset.kept_columns}
        columns, parts = ["user_id", "item_id", "rating", "date"], []
        for name in with_progress([*self.names, *self.dataset.names("ratings")], _READING):
            part = self.dataset.read_table(name, [*columns, *values])
            parts.append(part.filter(self._is_counted[name]) if name in self._is_counted else part)
            values = {column: seen | set(parts[-1][column].unique().to_pylist()) for column, seen in values.items()}
            values = {column: seen for column, seen in values.items() if len(seen) <= _MOST_GROUPS}
        ledger = Ledger.of(pa.concat_tables(part.select([*columns, *values]) for part in parts), self.dataset.scale)
        return replace(ledger, item_names=self._item_names()) if len(ledger.items) else ledger

    def _item_names(self) -> dict[str, str]:
        shards = [*self.names, *self.dataset.names("ratings")]
        return item_names(self.dataset.scan(shards, NAME_COLUMNS, _READING))

    def rows(self, split: str) -> Int64Array:
        first = sum(len(self.dataset.shards(earlier)) for earlier in tables.SPLITS[: tables.SPLITS.index(split)])
        return np.arange(self._starts[first], self._starts[first + len(self.dataset.shards(split))])

    def first_row(self, name: str) -> int:
        return int(self._starts[self.names.index(name)])

    def count_in(self, name: str) -> int:
        return int(self._is_counted[name].sum())

    def without_copies(self, name: str, sentence_rows: pa.Table) -> pa.Table:
        """From all the sentence rows of one shard."""
        is_counted = self._is_counted[name]
        return sentence_rows if is_counted.all() else sentence_rows.filter(is_counted[review_numbers(sentence_rows)])

    def column(self, rows: Int64Array, name: str) -> pa.ChunkedArray:
        """At these ascending rows, all of which have a text."""
        chunks = [chunk for _, part in self.parts(rows, [name]) for chunk in part[name].chunks]
        return pa.chunked_array(chunks, tables.REVIEWS.field(name).type)

    def parts(self, rows: Int64Array, columns: Sequence[str] = COLUMNS) -> Iterator[tuple[Int64Array, pa.Table]]:
        """Those of these ascending rows that have a text, and their reviews."""
        for name, wanted, places in self.places(rows):
            shard = self.dataset.read_table(name, columns)
            for first in range(0, len(wanted), _REVIEWS_AT_ONCE):
                part = slice(first, first + _REVIEWS_AT_ONCE)
                yield wanted[part], shard.take(places[part]).combine_chunks()

    def places(self, rows: Int64Array) -> Iterator[tuple[str, Int64Array, Int64Array]]:
        """Each shard that has some of these ascending rows: its name, those rows, and their places in it."""
        shards = np.split(rows, np.searchsorted(rows, self._starts[1:]))
        for number in with_progress([number for number in range(len(self.names)) if len(shards[number])], _READING):
            name, wanted = self.names[number], shards[number]
            yield name, wanted, np.flatnonzero(self._is_counted[name])[wanted - self._starts[number]]


def _are_no_copies(dataset: Dataset, shard: str) -> BoolArray:
    if not dataset.manifest["copies"]["reviews"]:  # It spares a visit to every file.
        return np.ones(dataset.files[shard].rows or 0, np.bool_)
    are_no_copies: BoolArray = dataset.read_table(shard, ["copy_of"])["copy_of"].is_null().to_numpy()
    return are_no_copies
