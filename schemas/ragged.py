"""Ragged arrays: rows of many lengths, laid end to end as flat values. A row may be empty.

lengths     2 0 3
offsets     0 2 2 5
starts      0 2 2
owners      0 0 2 2 2
positions   0 1 0 1 2
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike, NDArray

from schemas.arrays import Int64Array, IntArray


def offsets_of(lengths: ArrayLike) -> NDArray[np.int32]:
    """Return where each row starts, and where the last ends: [rows + 1], in the type of Arrow's offsets."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)


def starts_of(lengths: IntArray) -> Int64Array:
    """[rows]: where each begins among the values."""
    return np.cumsum(lengths, dtype=np.int64) - lengths


def owners_of(lengths: IntArray, dtype: DTypeLike = np.int64) -> NDArray[Any]:
    """[values]: the row that holds each."""
    return np.repeat(np.arange(len(lengths), dtype=dtype), lengths)


def positions_of(lengths: IntArray) -> Int64Array:
    """[values]: each one's place within its row."""
    return spans(np.zeros(len(lengths), np.int64), lengths)


def spans(starts: IntArray, lengths: IntArray) -> Int64Array:
    """range(start, start + length) for each pair, end to end: the indices that take some rows' values."""
    # Each range is a piece of one long arange, shifted from where it lies in the result to where it should start.
    shifts = np.repeat(starts - starts_of(lengths), lengths)
    return shifts + np.arange(len(shifts))


def nest(offsets: IntArray, values: pa.Array | NDArray[Any]) -> pa.ListArray:
    """Return flat values as an Arrow list array."""
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)


def lengths_and_values(lists: pa.ChunkedArray | pa.Array) -> tuple[Int64Array, pa.Array]:
    """Return the length of each list in an Arrow list array, and all their values end to end."""
    if isinstance(lists, pa.ChunkedArray):
        lists = lists.chunk(0) if lists.num_chunks == 1 else lists.combine_chunks()
    offsets = lists.offsets.to_numpy()
    return np.subtract(offsets[1:], offsets[:-1], dtype=np.int64), lists.flatten()
