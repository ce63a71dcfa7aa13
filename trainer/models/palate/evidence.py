"""What the head may know of a review's author and item: their other reviews, as padded tensors."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from schemas.scale import RatingScale
from trainer.data.history import UNDATED, History
from trainer.data.text import Integers
from trainer.models.palate.reader import Reading
from trainer.models.palate.stated import FRACTION, KINDS
from trainer.models.palate.text.base import Floats

MOST_BY_AUTHOR, MOST_OF_ITEM = 128, 128
_NONE = -1
_DAY = 86_400_000  # Milliseconds.


def levels(classes: Any, class_count: int) -> Any:
    """Classes on the head's own scale, from -2 to 2."""
    return classes * (4 / (class_count - 1)) - 2


def notes(reading: Reading, text_probabilities: Floats) -> dict[str, NDArray[Any]]:
    """What the history keeps of a review in place of its text."""
    return {
        "text_probabilities": text_probabilities,
        "stated": reading.stated,
        "log_length": reading.log_lengths,
        "fold": reading.folds.astype(np.int8),
    }


def leniency(history: History, scale: RatingScale, folds: Integers) -> Floats:
    """For each stored row, how far above the average its author's other ratings are, shrunk toward zero."""
    above = levels(scale.classes(history.stored["rating"].to_numpy()), len(scale))
    result = np.zeros(len(above), np.float32)
    average = round(above.mean(), 1)  # Coarse, so that no single rating shows in it.
    for row, others in enumerate(history.rows("user_id", history.stored, limit=MOST_BY_AUTHOR)):
        others = others[folds[others] == folds[row]]
        result[row] = (above[others].sum() - len(others) * average) / (len(others) + 3)
    return result


@dataclass(frozen=True)
class Links:
    """Each review's rows of the history, padded with -1."""

    by_author: NDArray[np.int32]  # [reviews, longest]
    of_item: NDArray[np.int32]  # [reviews, longest]
    dates: NDArray[np.float64]  # [reviews], in days; NaN where there is none

    @classmethod
    def find(cls, reviews: pa.Table, folds: Integers, history: History) -> Self:
        dates = reviews["date"].cast(pa.int64()).to_numpy() / _DAY
        by_author = map(_nearest, history.rows("user_id", reviews), dates, folds, [history] * len(dates))
        of_item = _padded(history.rows("item_id", reviews, limit=MOST_OF_ITEM))
        # The leniency of this author's other reviews was worked out from the very rating that is sought.
        users = np.array(reviews["user_id"].to_pylist(), object)[:, None]
        of_item[(_take(history, "user_id", of_item) == users) & np.not_equal(users, None)] = _NONE  # type: ignore[call-overload]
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
            counts = (rows != _NONE).sum(axis=1, keepdims=True).clip(min=1)
            # Lengths are even on a log scale: one to three reviews are as familiar as ten to thirty.
            kept = np.where(chosen < short, ((counts + 1) ** power - 1) / counts * (chosen > 0.03), usual)
            return np.where(random.random(rows.shape, np.float32) < kept, rows, _NONE)

        # An item always loses a few: from its exact count and mean the head could tell it, and so the missing rating.
        dates = np.where(random.random(len(self.dates)) < 0.1, np.nan, self.dates)
        return type(self)(thin(self.by_author, short=0.6, usual=1), thin(self.of_item, short=0.25, usual=0.9), dates)


@dataclass(frozen=True)
class Evidence:
    present: Tensor  # [reviews, history]: 1 for a review by the author, 0 for padding
    classes: Tensor  # [reviews, history]
    text_probabilities: Tensor  # [reviews, history, classes]
    stated: Tensor  # [reviews, history, kinds]
    own_stated: Tensor  # [reviews, kinds]
    likeness: Tensor  # [reviews, history, LIKENESS]
    item: Tensor  # [reviews, ITEM]; zeros where the item has no history

    LIKENESS, ITEM = 7, 5

    @classmethod
    def gather(cls, links: Links, reading: Reading, history: History, scale: RatingScale) -> Self:
        rows = links.by_author
        item, own_stated = _item_summary(links.of_item, history, scale), torch.from_numpy(reading.stated)
        if rows.shape[1] == 0:
            nothing = torch.zeros(rows.shape)
            wide = (torch.zeros(*rows.shape, width) for width in (len(scale), KINDS, cls.LIKENESS))
            return cls(nothing, nothing.long(), next(wide), next(wide), own_stated, next(wide), item)
        days = np.abs(_days(history, rows) - links.dates[:, None]).astype(np.float32)
        theirs, ours = _take(history, "stated", rows), reading.stated[:, None]  # [reviews, history or 1, kinds]
        gaps = np.abs(theirs - ours).transpose(2, 0, 1)
        gap = functools.reduce(lambda first, other: np.where(np.isnan(first), other, first), gaps)
        likeness = [
            2 - np.log1p(days) / 3,
            np.exp(-np.minimum(days / 2, 30)),
            days * 0 + 1,
            np.abs(_take(history, "log_length", rows) - reading.log_lengths[:, None]),
            2 * (gap < 0.01),
            np.minimum(gap * 10, 2),
            np.isnan(theirs[..., FRACTION]) != np.isnan(ours[..., FRACTION]),
        ]
        stacked = torch.from_numpy(np.stack(likeness, axis=2, dtype=np.float32)).nan_to_num_()
        classes = torch.from_numpy(scale.classes(_take(history, "rating", rows)))
        probabilities = torch.from_numpy(_take(history, "text_probabilities", rows))
        present = torch.from_numpy(rows != _NONE).float()
        return cls(present, classes, probabilities, torch.from_numpy(theirs), own_stated, stacked, item)


def _item_summary(rows: NDArray[np.int32], history: History, scale: RatingScale) -> Tensor:
    """The item's mean rating as given and corrected for who gave it, its spread, and how much there is to go on."""
    if rows.shape[1] == 0:
        return torch.zeros(len(rows), Evidence.ITEM)
    present = rows != _NONE
    given = levels(scale.classes(_take(history, "rating", rows)), len(scale)) * present  # [reviews, history]
    leniencies = _take(history, "leniency", rows) * present
    count = present.sum(axis=1)
    corrected = given - leniencies
    sums = [2 * corrected.sum(axis=1), 2 * leniencies.sum(axis=1), (corrected**2).sum(axis=1) / 2, count]
    return torch.from_numpy(np.stack([*(sums / (count + 2)), count / (count + 20)], axis=1, dtype=np.float32))


def _nearest(rows: Integers, date: float, fold: int, history: History) -> Integers:
    """Of an author's rows, oldest first, those about a date, or else the latest.

    Only those of the review's own fold: the others' text scores came from models that may have seen its rating.
    """
    if len(rows):
        rows = rows[history.take("fold", rows) == fold]
    if len(rows) <= MOST_BY_AUTHOR:
        return rows
    middle = len(rows) if np.isnan(date) else np.searchsorted(history.take("date", rows), date * _DAY)
    first = np.clip(middle - MOST_BY_AUTHOR // 2, 0, len(rows) - MOST_BY_AUTHOR)
    return rows[first : first + MOST_BY_AUTHOR]


def _days(history: History, rows: NDArray[np.int32]) -> NDArray[np.float64]:
    dates = _take(history, "date", rows)
    return np.where(dates == UNDATED, np.nan, dates / _DAY)


def _take(history: History, name: str, rows: NDArray[np.int32]) -> NDArray[Any]:
    """Padding reads the first row, and is masked later."""
    values = history.take(name, np.maximum(rows.ravel(), 0, dtype=np.int64))
    return values.reshape(*rows.shape, *values.shape[1:])


def _padded(lists: Iterable[Integers]) -> NDArray[np.int32]:
    found = [rows.astype(np.int32) for rows in lists]
    table = np.full((len(found), max(map(len, found))), _NONE, np.int32)
    for line, rows in zip(table, found, strict=True):
        line[: len(rows)] = rows
    return table


def _trimmed(rows: NDArray[np.int32]) -> NDArray[np.int32]:
    used = np.flatnonzero((rows != _NONE).any(axis=0))
    return rows[:, : used[-1] + 1 if len(used) else 0]
