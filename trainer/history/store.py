"""Rated reviews without their text, looked up by author or by item. Every rule against leaks is here."""

import copy
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from schemas import tables
from schemas.dataset import Dataset

Side = Literal["user_id", "item_id"]
RowNumbers = NDArray[np.int64]

COLUMNS = ["review_id", "user_id", "item_id", "rating", "date", "twin_key"]
SCHEMA = pa.schema([tables.REVIEWS.field(name) for name in COLUMNS])
UNDATED = np.iinfo(np.int64).min  # Undated rows come first, so they are never "later".


class _Review(NamedTuple):
    """All that a look-up may know of a review. Its rating is no part of it."""

    review_id: str | None
    user_id: str | None
    item_id: str | None
    date: int
    twin_key: int


class History:
    """Rows are numbered: first the stored ones, in the order given, then any that were added."""

    def __init__(self, table: pa.Table, *, by_time: bool = False) -> None:
        """`table` has COLUMNS, and any notes of a model's. `by_time` hides rows dated after a review."""
        self.by_time = by_time
        self._layers = [_Layer(table, first_row=0)]

    @classmethod
    def of_train(cls, dataset: Dataset) -> Self:
        """Row i is row i of `dataset.reviews("train")`."""
        shards = [shard.select(COLUMNS).cast(SCHEMA) for shard in dataset.reviews("train", COLUMNS)]
        return cls(pa.concat_tables([SCHEMA.empty_table(), *shards]), by_time=dataset.split_by_time)

    @property
    def stored(self) -> pa.Table:
        return self._layers[0].table

    def __len__(self) -> int:
        return sum(layer.table.num_rows for layer in self._layers)

    def with_notes(self, notes: Mapping[str, NDArray[Any]]) -> Self:
        """The stored rows, with more columns."""
        return type(self)(append_notes(self.stored, notes), by_time=self.by_time)

    def adding(self, table: pa.Table) -> Self:
        """A history that also holds those of these rows that are new to it. The stored rows are not copied."""
        table = table.sort_by([(name, "ascending") for name in ("date", "twin_key", "review_id", "rating")])
        added = _Layer(table, first_row=0)
        new = [
            not (added.holds(review, before=row) or any(layer.holds(review) for layer in self._layers))
            for row, review in enumerate(_reviews(table))
        ]
        extended = copy.copy(self)
        extended._layers = [*self._layers, _Layer(table.filter(pa.array(new, pa.bool_())), first_row=len(self))]
        return extended

    def rows(
        self, side: Side, reviews: pa.Table, *, earlier_only: bool = False, limit: int | None = None
    ) -> Iterator[RowNumbers]:
        """For each review, its author's or its item's rows, oldest first, without itself and its twins.

        `earlier_only` (by date, else in hash order) is for training rows: a model that can tell who the
        user is could otherwise work out a row's rating from the rest. `limit` keeps the latest rows.
        """
        for review in _reviews(reviews):
            found = [layer.find(side, review, earlier_only, self.by_time, limit) for layer in self._layers]
            rows = np.concatenate(found)
            if len(found) > 1:
                rows = rows[np.lexsort((self.take("twin_key", rows), self.take("date", rows)))]
            yield rows if limit is None else rows[max(len(rows) - limit, 0) :]

    def take(self, name: str, rows: RowNumbers) -> NDArray[Any]:
        """A column at these rows: [rows], or [rows, width] for a wide note. Dates are milliseconds."""
        layers = [layer for layer in self._layers if name in layer.names]
        if len(self._layers) == 1 and layers:
            return layers[0].column(name)[rows]
        like = layers[0].column(name) if layers else np.zeros(0)
        values = np.zeros((len(rows), *like.shape[1:]), like.dtype)  # Zeros where a row has no such note.
        for layer in layers:
            inside = (rows >= layer.first_row) & (rows < layer.first_row + layer.table.num_rows)
            values[inside] = layer.column(name)[rows[inside] - layer.first_row]
        return values

    def stored_counts(self, side: Side, reviews: pa.Table) -> RowNumbers:
        """How many stored rows each review's author or item has, itself included."""
        return np.array([len(self._layers[0].group(side, key)) for key in reviews[side].to_pylist()], np.int64)


def append_notes(table: pa.Table, notes: Mapping[str, NDArray[Any]]) -> pa.Table:
    for name, values in notes.items():
        wide = values.ndim == 2
        table = table.append_column(
            name, pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if wide else pa.array(values)
        )
    return table


class _Layer:
    """One table, indexed when it is first asked."""

    def __init__(self, table: pa.Table, first_row: int) -> None:
        self.table, self.first_row, self.names = table, first_row, set(table.column_names)
        self._columns: dict[str, NDArray[Any]] = {}
        self._groups: dict[Side, tuple[dict[str, int], RowNumbers, RowNumbers]] = {}

    def column(self, name: str) -> NDArray[Any]:
        if name not in self._columns:
            column = self.table[name].combine_chunks()
            if name == "date":
                self._columns[name] = dates_of(self.table)
            elif pa.types.is_fixed_size_list(column.type):
                self._columns[name] = column.flatten().to_numpy().reshape(-1, column.type.list_size)
            else:
                self._columns[name] = column.to_numpy(zero_copy_only=False)
        return self._columns[name]

    def group(self, side: Side, key: str | None) -> RowNumbers:
        """The rows of one user or item, oldest first. Anonymous is not one user, so None has no rows."""
        if side not in self._groups:
            encoded = self.table[side].combine_chunks().dictionary_encode()
            codes = encoded.indices.fill_null(-1).to_numpy()
            order = np.lexsort((self.column("twin_key"), self.column("date"), codes))
            numbers = {name: number for number, name in enumerate(encoded.dictionary.to_pylist())}
            self._groups[side] = numbers, np.searchsorted(codes[order], np.arange(len(numbers) + 1)), order
        numbers, starts, order = self._groups[side]
        return order[starts[numbers[key]] : starts[numbers[key] + 1]] if key in numbers else order[:0]

    def find(self, side: Side, review: _Review, earlier_only: bool, by_time: bool, limit: int | None) -> RowNumbers:
        rows = self.group(side, getattr(review, side))
        if len(rows) == 0:
            return rows
        dates, twins = self.column("date"), self.column("twin_key")
        if earlier_only:
            rows = rows[: bisect_left(rows, (review.date, review.twin_key), key=lambda row: (dates[row], twins[row]))]
        elif by_time and review.date != UNDATED:
            rows = rows[: bisect_right(rows, review.date, key=dates.__getitem__)]

        def others(rows: RowNumbers) -> RowNumbers:
            return rows[(twins[rows] != review.twin_key) & (self._id_hashes[rows] != hash(review.review_id or ""))]

        # An item may have a million rows, so the latest are tried first.
        if limit and len(latest := others(rows[-2 * limit :])) >= limit:
            return latest[-limit:] + self.first_row
        return others(rows) + self.first_row

    def holds(self, review: _Review, before: float = math.inf) -> bool:
        """Whether a row has its id, or its author, text and item. Many anonymous people may write the same words."""
        anonymous = review.user_id is None
        rows = self.group("item_id", review.item_id) if anonymous else self.group("user_id", review.user_id)
        rows = rows[rows < before]
        same_id, twin = (
            self._id_hashes[rows] == hash(review.review_id or ""),
            self.column("twin_key")[rows] == review.twin_key,
        )
        if anonymous:
            return bool((same_id & twin).any())
        items = (self.table["item_id"][int(row)].as_py() for row in rows[twin])
        return bool(same_id.any()) or any(None in (item, review.item_id) or item == review.item_id for item in items)

    @cached_property
    def _id_hashes(self) -> RowNumbers:
        """Numbers compare faster than strings. These never leave the process."""
        ids = self.table["review_id"]
        return np.fromiter((hash(name) for chunk in ids.chunks for name in chunk.to_pylist()), np.int64, len(ids))


def dates_of(table: pa.Table) -> RowNumbers:
    dates: RowNumbers = pc.fill_null(table["date"].cast(pa.int64()), pa.scalar(UNDATED, pa.int64())).to_numpy()
    return dates


def _reviews(table: pa.Table) -> Iterator[_Review]:
    ids = (table[name].to_pylist() for name in ("review_id", "user_id", "item_id"))
    return map(_Review, *ids, dates_of(table).tolist(), table["twin_key"].to_pylist())
