"""One table of the history, sorted in each way that it is asked for."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import Float64Array, Int64Array
from trainer.history.keys import NO_KEY, Keys

AUTHOR_HASH = "author_hash"  # Every layer offers it as a column.


class Groups:
    """Rows by key, and within a key oldest first. Spans are places in `order`."""

    def __init__(self, keys: Int64Array, dates: Int64Array, twin_keys: Int64Array) -> None:
        self.order = np.lexsort((twin_keys, dates, keys))
        self._keys = keys[self.order]
        self._dates, ranks = np.unique(dates, return_inverse=True)
        self._stride = len(self._dates) + 1
        self._places = self._keys.searchsorted(self._keys) * self._stride + ranks[self.order]

    def spans(self, keys: NDArray[Any], most: int | None = None) -> tuple[Int64Array, Int64Array]:
        """Anonymous is not one user, so NO_KEY has no rows. `most` keeps the latest."""
        starts = self._keys.searchsorted(keys)
        ends = np.where(keys == NO_KEY, starts, self._keys.searchsorted(keys, "right"))
        return starts if most is None else np.maximum(starts, ends - most), ends

    def cuts(self, starts: Int64Array, ends: Int64Array, dates: Int64Array) -> Int64Array:
        """Where in each span the rows of that date or later begin."""
        return np.minimum(self._places.searchsorted(starts * self._stride + self._dates.searchsorted(dates)), ends)

    def rows(self, starts: Int64Array, ends: Int64Array) -> tuple[Int64Array, Int64Array]:
        """The spans' rows, end to end: each one's span, and its number."""
        lengths = ends - starts
        spans = np.arange(len(lengths)).repeat(lengths)
        return spans, self.order[np.arange(len(spans)) + (ends - lengths.cumsum())[spans]]


class Layer:
    def __init__(self, table: pa.Table, first_row: int) -> None:
        self.table, self.first_row, self.names = table, first_row, {*table.column_names, AUTHOR_HASH}
        self._columns: dict[str, NDArray[Any]] = {}
        self._groups: dict[tuple[str, bool], Groups] = {}

    @cached_property
    def keys(self) -> Keys:
        return Keys.of(self.table)

    @cached_property
    def rating_counts(self) -> tuple[Float64Array, Int64Array]:
        return np.unique(self.column("rating"), return_counts=True)

    def column(self, name: str) -> NDArray[Any]:
        if name in ("date", AUTHOR_HASH):
            return self.keys.date if name == "date" else self.keys.user_id
        if name not in self._columns:
            column = _as_one_array(self.table[name])
            if pa.types.is_fixed_size_list(column.type):
                self._columns[name] = column.flatten().to_numpy().reshape(-1, column.type.list_size)
            else:
                self._columns[name] = column.to_numpy(zero_copy_only=False)
        return self._columns[name]

    def groups(self, name: str, *, by_fold: bool = False) -> Groups:
        """By one of the keys, or by a note."""
        if (name, by_fold) not in self._groups:
            keys = getattr(self.keys, name) if name in Keys._fields else self.column(name)
            keys = within(keys, self.column("fold")) if by_fold else keys
            self._groups[name, by_fold] = Groups(keys, self.keys.date, self.keys.twin_key)
        return self._groups[name, by_fold]


def _as_one_array(column: pa.ChunkedArray) -> pa.Array:
    """Without a copy, where it is one already."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def within(keys: Int64Array, folds: Int64Array) -> Int64Array:
    """Keys that differ from fold to fold."""
    return np.where(keys == NO_KEY, NO_KEY, keys ^ folds)
