"""Sums over the other rows of each review's author, in n log n however much one author wrote.

The rows are those of the history. A review's own copies among them must be left out, or its rating would leak. They are
told by any of three hashes: of the id, of author and exact text (the twin key), and of the text whatever its case.
"""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import BoolArray, Float64Array, Int64Array
from trainer.history.keys import NO_KEY, UNDATED, Keys, combined, places

_IDENTIFYING = ("review_id", "twin_key", "text_key")  # Within one author's rows, any of these tells a copy.


def sums_of_others(
    reviews: Keys, rows: Keys, values: NDArray[Any], *, by_time: bool, earlier_only: bool = False
) -> Float64Array:
    """For each review, sum the `values` [rows, width] of its author's rows, less its own copies: [reviews, width].

    `by_time` leaves out the rows that are dated after it, and `earlier_only` all that do not sort before it.
    """
    times, limits = _times(reviews, rows, by_time, earlier_only)
    sums = np.zeros((len(limits), values.shape[1]))
    # Inclusion and exclusion: all the author's rows, less those that share one key, plus those that share two...
    for count in range(len(_IDENTIFYING) + 1):
        for names in combinations(_IDENTIFYING, count):
            matched, matching_sums = _sums_of_matching(reviews, rows, ("user_id", *names), values, times, limits)
            sums[matched] += (-1) ** count * matching_sums
    return sums


def _sums_of_matching(
    reviews: Keys, rows: Keys, names: tuple[str, ...], values: NDArray[Any], times: Int64Array, limits: Int64Array
) -> tuple[BoolArray, Float64Array]:
    """Sum the rows that agree with each review in all these keys, and whose time is below its limit.

    Return a mask of the reviews that any row agrees with, and the sums of those alone.
    """
    distinct, group_of_row = np.unique(combined(*(getattr(rows, name) for name in names)), return_inverse=True)
    group_of_review, matched = places(distinct, combined(*(getattr(reviews, name) for name in names)))
    for name in set(names) - {"twin_key"}:  # A key that is missing matches nothing.
        matched &= getattr(reviews, name) != NO_KEY
    if not matched.any():
        return matched, np.zeros((0, values.shape[1]))

    # With the rows sorted by group and then by time, each sum is a difference of two running totals.
    # One number holds a row's group and its time, as the stride is above any time.
    stride = len(times) + len(limits) + 1
    ranks = group_of_row * stride + times
    order = np.argsort(ranks)
    running = np.zeros((len(order) + 1, values.shape[1]))
    np.cumsum(values[order], axis=0, dtype=np.float64, out=running[1:])
    starts = group_of_review[matched] * stride
    first, last = ranks[order].searchsorted([starts, starts + limits[matched]])
    return matched, running[last] - running[first]


def _times(reviews: Keys, rows: Keys, by_time: bool, earlier_only: bool) -> tuple[Int64Array, Int64Array]:
    """Return each row's rank in time, and for each review the lowest rank that it may not see."""
    count = len(rows.date)
    if not (by_time or earlier_only):  # Every row has rank 0, and every review sees it.
        return np.zeros(count, np.int64), np.ones(len(reviews.date), np.int64)
    both = Keys.joined([rows, reviews])
    times = _ranks(both.date)  # The rows' come first, and then the reviews'.
    if not earlier_only:  # A review sees its own date too, and an undated one sees everything.
        return times[:count], np.where(reviews.date == UNDATED, len(times), times[count:] + 1)
    times = _ranks(times * len(times) + _ranks(both.twin_key))  # The twin key breaks ties.
    return times[:count], times[count:]


def _ranks(values: Int64Array) -> Int64Array:
    """Return each value's place among the distinct values."""
    return np.unique(values, return_inverse=True)[1]
