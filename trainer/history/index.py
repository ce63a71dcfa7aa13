"""One table of the history, with an index for each way that it is looked up.

The history is rated reviews without their text. A note is a column that a model adds to it. A twin key is a hash of
author and text, which here only breaks ties between dates.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import Float64Array, Int64Array
from trainer.history.keys import NO_KEY, Keys

AUTHOR_HASH = "author_hash"  # Every layer offers it as a column.


class Groups:
    """A table's rows sorted by a key, and within a key oldest first. A span is a range of places in `order`."""

    def __init__(self, keys: Int64Array, dates: Int64Array, twin_keys: Int64Array) -> None:
        self.order = np.lexsort((twin_keys, dates, keys))
        self._keys = keys[self.order]
        # One ascending number for each row's key and date, so that `places_of_dates` needs only one binary search.
        self._dates, date_ranks = np.unique(dates, return_inverse=True)
        self._stride = len(self._dates) + 1
        span_starts = self._keys.searchsorted(self._keys)
        self._key_and_date = span_starts * self._stride + date_ranks[self.order]

    def spans(self, keys: NDArray[Any], most: int | None = None) -> tuple[Int64Array, Int64Array]:
        """Return the start and end of each key's span, cut to its latest `most` rows if that is given.

        Anonymous is not one user, so NO_KEY has no rows.
        """
        starts = self._keys.searchsorted(keys)
        ends = np.where(keys == NO_KEY, starts, self._keys.searchsorted(keys, "right"))
        if most is not None:
            starts = np.maximum(starts, ends - most)
        return starts, ends

    def places_of_dates(self, starts: Int64Array, ends: Int64Array, dates: Int64Array) -> Int64Array:
        """Return the place in each span at which the rows of its date or later begin.

        Each span must start at its key's first row.
        """
        sought = starts * self._stride + self._dates.searchsorted(dates)
        return np.minimum(self._key_and_date.searchsorted(sought), ends)

    def rows(self, starts: Int64Array, ends: Int64Array) -> tuple[Int64Array, Int64Array]:
        """Return all the spans' rows, end to end: the span that each is in, and its number in the table."""
        lengths = ends - starts
        spans = np.arange(len(lengths)).repeat(lengths)
        shifts = ends - lengths.cumsum()  # For each span, from its place in the result to its place in `order`.
        return spans, self.order[np.arange(len(spans)) + shifts[spans]]


class Layer:
    """One table of a history, whose rows are numbered on from `first_row`.

    A history has up to three: training's rows, those saved to the model later, and those added for one job or call.
    """

    def __init__(self, table: pa.Table, first_row: int) -> None:
        self.table, self.first_row, self.names = table, first_row, {*table.column_names, AUTHOR_HASH}
        self._columns: dict[str, NDArray[Any]] = {}
        self._groups: dict[tuple[str, bool], Groups] = {}

    @cached_property
    def keys(self) -> Keys:
        return Keys.of(self.table)

    @cached_property
    def rating_counts(self) -> tuple[Float64Array, Int64Array]:
        """The distinct ratings, and how many rows have each."""
        return np.unique(self.column("rating"), return_counts=True)

    def column(self, name: str) -> NDArray[Any]:
        """Return a column as a NumPy array, which is kept: [rows], or [rows, width] for a column of lists."""
        if name == "date":
            return self.keys.date  # In milliseconds.
        if name == AUTHOR_HASH:
            return self.keys.user_id
        if name not in self._columns:
            column = _as_one_array(self.table[name])
            if pa.types.is_fixed_size_list(column.type):
                self._columns[name] = column.flatten().to_numpy().reshape(-1, column.type.list_size)
            else:
                self._columns[name] = column.to_numpy(zero_copy_only=False)
        return self._columns[name]

    def groups(self, name: str, *, by_fold: bool = False) -> Groups:
        """Return the rows grouped by one of the Keys or by a note, and with `by_fold` by their fold too."""
        if (name, by_fold) not in self._groups:
            keys = getattr(self.keys, name) if name in Keys._fields else self.column(name)
            keys = within(keys, self.column("fold")) if by_fold else keys
            self._groups[name, by_fold] = Groups(keys, self.keys.date, self.keys.twin_key)
        return self._groups[name, by_fold]


def _as_one_array(column: pa.ChunkedArray) -> pa.Array:
    """Return the column as one array, with no copy if it is one already."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def within(keys: Int64Array, folds: Int64Array) -> Int64Array:
    """Mix each key with its fold, so that only rows of one fold match. NO_KEY stays as it is."""
    return np.where(keys == NO_KEY, NO_KEY, keys ^ folds)
