"""Which rows of the history each review may read."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from trainer.data.text import Integers
from trainer.history.store import History

MOST_BY_AUTHOR, MOST_OF_ITEM = 128, 128
NO_ROW = -1
DAY = 86_400_000  # Milliseconds.


@dataclass(frozen=True)
class HistoryRows:
    """Each review's rows of the history, padded with -1."""

    by_author: NDArray[np.int32]  # [reviews, longest]
    of_item: NDArray[np.int32]  # [reviews, longest]
    dates: NDArray[np.float64]  # [reviews], in days; NaN where there is none

    @classmethod
    def find(cls, reviews: pa.Table, folds: Integers, history: History) -> Self:
        dates = reviews["date"].cast(pa.int64()).to_numpy() / DAY
        by_author = map(_nearest, history.rows("user_id", reviews), dates, folds, [history] * len(dates))
        of_item = _padded(history.rows("item_id", reviews, limit=MOST_OF_ITEM))
        # The leniency of this author's other reviews was worked out from the very rating that is sought.
        users = np.array(reviews["user_id"].to_pylist(), object)[:, None]
        of_item[(take_padded(history, "user_id", of_item) == users) & np.not_equal(users, None)] = NO_ROW  # type: ignore[call-overload]
        return cls(_padded(by_author), of_item, dates)

    def take(self, rows: Integers) -> Self:
        return type(self)(_trimmed(self.by_author[rows]), _trimmed(self.of_item[rows]), self.dates[rows])

    def without_author(self) -> Self:
        return replace(self, by_author=self.by_author[:, :0])

    def without_item(self) -> Self:
        return replace(self, of_item=self.of_item[:, :0])

    def thinned(self, random: np.random.Generator) -> Self:
        """With some histories cut short and some dates hidden, as they will be for new authors and bare texts."""

        def thin(rows: NDArray[np.int32], short: float, usual: float) -> NDArray[np.int32]:
            chosen, power = random.random((2, len(rows), 1))
            counts = (rows != NO_ROW).sum(axis=1, keepdims=True).clip(min=1)
            # Lengths are even on a log scale: one to three reviews are as familiar as ten to thirty.
            kept = np.where(chosen < short, ((counts + 1) ** power - 1) / counts * (chosen > 0.03), usual)
            return np.where(random.random(rows.shape, np.float32) < kept, rows, NO_ROW)

        # An item always loses a few: from its exact count and mean the head could tell it, and so the missing rating.
        dates = np.where(random.random(len(self.dates)) < 0.1, np.nan, self.dates)
        return type(self)(thin(self.by_author, short=0.6, usual=1), thin(self.of_item, short=0.25, usual=0.9), dates)


def _nearest(rows: Integers, date: float, fold: int, history: History) -> Integers:
    """Of an author's rows, oldest first, those about a date, or else the latest.

    Only those of the review's own fold: the others' text scores came from models that may have seen its rating.
    """
    if len(rows):
        rows = rows[history.take("fold", rows) == fold]
    if len(rows) <= MOST_BY_AUTHOR:
        return rows
    middle = len(rows) if np.isnan(date) else np.searchsorted(history.take("date", rows), date * DAY)
    first = np.clip(middle - MOST_BY_AUTHOR // 2, 0, len(rows) - MOST_BY_AUTHOR)
    return rows[first : first + MOST_BY_AUTHOR]


def take_padded(history: History, name: str, rows: NDArray[np.int32]) -> NDArray[Any]:
    """Padding reads the first row, and is masked later."""
    values = history.take(name, np.maximum(rows.ravel(), 0, dtype=np.int64))
    return values.reshape(*rows.shape, *values.shape[1:])


def _padded(lists: Iterable[Integers]) -> NDArray[np.int32]:
    found = [rows.astype(np.int32) for rows in lists]
    table = np.full((len(found), max(map(len, found))), NO_ROW, np.int32)
    for line, rows in zip(table, found, strict=True):
        line[: len(rows)] = rows
    return table


def _trimmed(rows: NDArray[np.int32]) -> NDArray[np.int32]:
    used = np.flatnonzero((rows != NO_ROW).any(axis=0))
    return rows[:, : used[-1] + 1 if len(used) else 0]
