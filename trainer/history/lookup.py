"""Which rows of the history each review may read.

The history is rated reviews without their text. Its rows carry the scores that the text models of their
cross-validation fold gave them, and their author's leniency, which is how generously they rated their other reviews.
The head is the network that turns a review's text scores and history rows into a prediction.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import Float64Array, Int64Array
from schemas.progress import OnProgress
from trainer.history.index import AUTHOR_HASH
from trainer.history.keys import NO_KEY, UNDATED, Keys, hashes, original_users
from trainer.history.store import NO_ROW, History

DAY = 86_400_000  # Milliseconds.
_REVIEWS_AT_ONCE = 8_192

# These, and the shares in `HistoryRows.thinned`, were chosen on dev and out-of-fold training reviews.
MOST_BY_AUTHOR, MOST_OF_ITEM = 128, 128  # Rows that are read for one review.
_SHARE_UNDATED, _SHARE_EMPTIED = 0.1, 0.03  # Of the histories that the head is trained on.


@dataclass(frozen=True)
class HistoryRows:
    """Each review's rows of the history, padded with -1."""

    by_author: NDArray[np.int32]  # [reviews, longest]
    of_item: NDArray[np.int32]  # [reviews, longest]
    dates: Float64Array  # [reviews], in days; NaN where there is none

    @classmethod
    def find(cls, reviews: pa.Table, folds: Int64Array, history: History, show: OnProgress | None = None) -> Self:
        """Look up each review's rows: its author's, and its item's by other authors.

        The first look-up in a large history is slow, as it builds the indexes. `show` is told when half is done.
        """
        keys = Keys.of(reviews)
        # Only rows of the review's own fold: the others' text scores came from models that may have seen its rating.
        by_author = history.nearest("user_id", keys, MOST_BY_AUTHOR, about_date=True, folds=folds)
        if show:
            show(0.5)
        of_item = history.nearest("item_id", keys, MOST_OF_ITEM)
        if of_item.size:
            # An anonymous review may be a copy of one whose author is known.
            users = np.where(keys.user_id == NO_KEY, hashes(original_users(reviews)), keys.user_id)
            _hide_same_author(of_item, history.authors(keys._replace(user_id=users)), history)
        return cls(by_author, of_item, np.where(keys.date == UNDATED, np.nan, keys.date / DAY))

    def take(self, rows: Int64Array) -> Self:
        return type(self)(_trimmed(self.by_author[rows]), _trimmed(self.of_item[rows]), self.dates[rows])

    def without_author(self) -> Self:
        return replace(self, by_author=self.by_author[:, :0])

    def without_item(self) -> Self:
        return replace(self, of_item=self.of_item[:, :0])

    def thinned(self, random: np.random.Generator) -> Self:
        """Return these rows for training, with some histories cut short and some dates hidden, as in scoring."""
        dates = np.where(random.random(len(self.dates)) < _SHARE_UNDATED, np.nan, self.dates)
        by_author = _thinned(self.by_author, random, share_cut_short=0.6, usually_kept=1)
        # An item always loses a few: from its exact count and mean the head could tell it, and so the missing rating.
        of_item = _thinned(self.of_item, random, share_cut_short=0.25, usually_kept=0.9)
        return type(self)(by_author, of_item, dates)


def _hide_same_author(of_item: NDArray[np.int32], authors: Int64Array, history: History) -> None:
    """Set to NO_ROW, in place, the item's rows that the review's own author wrote.

    Their leniency was worked out from the very rating that is sought.
    """
    for start in range(0, len(authors), _REVIEWS_AT_ONCE):
        part = slice(start, start + _REVIEWS_AT_ONCE)
        rows, review_authors = of_item[part], authors[part, None]
        row_authors = history.take(AUTHOR_HASH, np.maximum(rows.ravel(), 0, dtype=np.int64))  # Padding reads row 0.
        rows[(row_authors.reshape(rows.shape) == review_authors) & (review_authors != NO_KEY)] = NO_ROW


def _thinned(
    rows: NDArray[np.int32], random: np.random.Generator, *, share_cut_short: float, usually_kept: float
) -> NDArray[np.int32]:
    """Drop rows at random: most of them from `share_cut_short` of the histories, and all from a few of those.

    The other histories keep `usually_kept` of their rows.
    """
    draws, exponents = random.random((2, len(rows), 1))  # [reviews, 1] each, uniform from 0 to 1
    counts = (rows != NO_ROW).sum(axis=1, keepdims=True).clip(min=1)
    # One draw decides both whether a history is cut short and, if it is very low, whether it is emptied.
    # Short lengths are even on a log scale: one to three reviews are as familiar as ten to thirty.
    short_lengths = np.where(draws > _SHARE_EMPTIED, (counts + 1) ** exponents - 1, 0)
    kept_shares = np.where(draws < share_cut_short, short_lengths / counts, usually_kept)
    return np.where(random.random(rows.shape, np.float32) < kept_shares, rows, NO_ROW)


def _trimmed(rows: NDArray[np.int32]) -> NDArray[np.int32]:
    """Drop the last columns, where they are only padding."""
    used = np.flatnonzero((rows != NO_ROW).any(axis=0))
    return rows[:, : used[-1] + 1 if len(used) else 0]
