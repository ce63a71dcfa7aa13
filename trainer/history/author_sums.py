"""Sums over each review's history by its author, in n log n however much one author wrote.

They cover exactly the rows that `History.rows` gives, without listing those for every review.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from trainer.history.store import SCHEMA, UNDATED, History, RowNumbers, dates_of

_NO_TWIN = np.iinfo(np.int64).min  # Twin keys are never negative.


def author_sums(
    reviews: pa.Table, history: History, values_at: Callable[[RowNumbers], NDArray[Any]], *, earlier_only: bool = False
) -> NDArray[np.float64]:
    """[reviews, width], where `values_at` gives [rows, width] for rows of the history."""
    rows, starts, ends = _spans(reviews, history, earlier_only)
    values = values_at(rows)

    def matching(theirs: Iterable[Hashable], ours: Iterable[Hashable]) -> NDArray[np.float64]:
        """The sum of the rows in each review's span that have its key."""
        numbers: dict[Hashable, int] = {}
        row_keys = np.fromiter((numbers.setdefault(key, len(numbers)) for key in theirs), np.int64)
        keys = np.fromiter((numbers.get(key, -1) for key in ours), np.int64)
        order = np.argsort(row_keys, kind="stable")
        running = np.zeros((len(rows) + 1, values.shape[1]))
        np.cumsum(values[order], axis=0, dtype=np.float64, out=running[1:])
        first, last = np.searchsorted(row_keys[order] * len(rows) + order, keys * len(rows) + [starts, ends])
        sums: NDArray[np.float64] = running[last] - running[first]
        return sums

    row_twins, row_ids = (history.take(name, rows).tolist() for name in ("twin_key", "review_id"))
    twins, ids = reviews["twin_key"].to_pylist(), reviews["review_id"].fill_null("").to_pylist()
    everything = matching([None] * len(rows), [None] * len(ids))
    both = matching(zip(row_twins, row_ids, strict=True), zip(twins, ids, strict=True))
    return (everything - matching(row_twins, twins)) - (matching(row_ids, ids) - both)


def _spans(reviews: pa.Table, history: History, earlier_only: bool) -> tuple[RowNumbers, RowNumbers, RowNumbers]:
    """Every row of these authors, one author after another, and the stretch that each review's date lets it see."""
    authors = reviews["user_id"].combine_chunks().dictionary_encode(null_encoding="encode")
    # An undated review that is nobody's twin sees all of its author's rows.
    strangers = [{"user_id": name, "twin_key": _NO_TWIN} for name in authors.dictionary.to_pylist()]
    groups = [np.zeros(0, np.int64), *history.rows("user_id", pa.Table.from_pylist(strangers, SCHEMA))]
    rows, bounds, numbers = np.concatenate(groups), np.cumsum(list(map(len, groups))), authors.indices.to_numpy()
    starts, ends = bounds[numbers], bounds[numbers + 1]
    if earlier_only or history.by_time:
        row_dates = history.take("date", rows).tolist()
        places = list(zip(row_dates, history.take("twin_key", rows).tolist(), strict=True))
        dates = dates_of(reviews).tolist()
        for index, (date, twin) in enumerate(zip(dates, reviews["twin_key"].to_pylist(), strict=True)):
            if earlier_only:
                ends[index] = bisect_left(places, (date, twin), starts[index], ends[index])
            elif date != UNDATED:
                ends[index] = bisect_right(row_dates, date, starts[index], ends[index])
    return rows, starts, ends
