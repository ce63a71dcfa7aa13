"""Sums over each review's author's other rows, in n log n however much one author wrote."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import Float64Array, Int64Array
from trainer.history.keys import NO_KEY, UNDATED, Keys, combined, places

_IDENTIFYING = ("review_id", "twin_key", "text_key")  # Within one author's rows, any of these tells a copy.


def sums_of_others(
    reviews: Keys, rows: Keys, values: NDArray[Any], *, by_time: bool, earlier_only: bool = False
) -> Float64Array:
    """[reviews, width], from the `values` [rows, width] of each review's author's rows, its copies aside."""
    times, limits = _times(reviews, rows, by_time, earlier_only)
    sums, stride = np.zeros((len(limits), values.shape[1])), len(times) + len(limits) + 1
    # Inclusion and exclusion: all the author's rows, less those that share one key, plus those that share two...
    for count in range(len(_IDENTIFYING) + 1):
        for names in combinations(_IDENTIFYING, count):
            theirs, ours = ([getattr(keys, name) for name in ("user_id", *names)] for keys in (rows, reviews))
            distinct, groups = np.unique(combined(*theirs), return_inverse=True)
            group, found = places(distinct, combined(*ours))
            for name in {"user_id", *names} - {"twin_key"}:  # A key that is missing matches nothing.
                found &= getattr(reviews, name) != NO_KEY
            if not found.any():
                continue
            order = np.argsort(ranks := groups * stride + times)
            running = np.zeros((len(order) + 1, values.shape[1]))
            np.cumsum(values[order], axis=0, dtype=np.float64, out=running[1:])
            starts = group[found] * stride
            first, last = ranks[order].searchsorted([starts, starts + limits[found]])
            sums[found] += (-1) ** count * (running[last] - running[first])
    return sums


def _times(reviews: Keys, rows: Keys, by_time: bool, earlier_only: bool) -> tuple[Int64Array, Int64Array]:
    """A small number for each row, and for each review the least of those that it may not see."""
    count = len(rows.date)
    if not (by_time or earlier_only):
        return np.zeros(count, np.int64), np.ones(len(reviews.date), np.int64)
    both = Keys.joined([rows, reviews])
    times = np.unique(both.date, return_inverse=True)[1]
    if not earlier_only:
        return times[:count], np.where(reviews.date == UNDATED, len(times), times[count:] + 1)
    times = np.unique(times * len(times) + np.unique(both.twin_key, return_inverse=True)[1], return_inverse=True)[1]
    return times[:count], times[count:]
