"""What the head may know of a review's author and item: their other reviews, as padded tensors."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from schemas.scale import RatingScale
from trainer.data.text import Floats
from trainer.history.leniency import levels
from trainer.history.lookup import DAY, NO_ROW, HistoryRows, take_padded
from trainer.history.store import UNDATED, History
from trainer.models.palate.ensemble import TextScores
from trainer.models.palate.stated import FRACTION, KINDS


def notes(text_scores: TextScores, text_probabilities: Floats) -> dict[str, NDArray[Any]]:
    """What the history keeps of a review in place of its text."""
    return {
        "text_probabilities": text_probabilities,
        "stated": text_scores.stated,
        "log_length": text_scores.log_lengths,
        "fold": text_scores.folds.astype(np.int8),
    }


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
    def gather(cls, history_rows: HistoryRows, text_scores: TextScores, history: History, scale: RatingScale) -> Self:
        rows = history_rows.by_author
        item, own_stated = _item_summary(history_rows.of_item, history, scale), torch.from_numpy(text_scores.stated)
        if rows.shape[1] == 0:
            nothing = torch.zeros(rows.shape)
            wide = (torch.zeros(*rows.shape, width) for width in (len(scale), KINDS, cls.LIKENESS))
            return cls(nothing, nothing.long(), next(wide), next(wide), own_stated, next(wide), item)
        days = np.abs(_days(history, rows) - history_rows.dates[:, None]).astype(np.float32)
        theirs, ours = (
            take_padded(history, "stated", rows),
            text_scores.stated[:, None],
        )  # [reviews, history or 1, kinds]
        gaps = np.abs(theirs - ours).transpose(2, 0, 1)
        gap = functools.reduce(lambda first, other: np.where(np.isnan(first), other, first), gaps)
        likeness = [
            2 - np.log1p(days) / 3,
            np.exp(-np.minimum(days / 2, 30)),
            days * 0 + 1,
            np.abs(take_padded(history, "log_length", rows) - text_scores.log_lengths[:, None]),
            2 * (gap < 0.01),
            np.minimum(gap * 10, 2),
            np.isnan(theirs[..., FRACTION]) != np.isnan(ours[..., FRACTION]),
        ]
        stacked = torch.from_numpy(np.stack(likeness, axis=2, dtype=np.float32)).nan_to_num_()
        classes = torch.from_numpy(scale.classes(take_padded(history, "rating", rows)))
        probabilities = torch.from_numpy(take_padded(history, "text_probabilities", rows))
        present = torch.from_numpy(rows != NO_ROW).float()
        return cls(present, classes, probabilities, torch.from_numpy(theirs), own_stated, stacked, item)


def _item_summary(rows: NDArray[np.int32], history: History, scale: RatingScale) -> Tensor:
    """The item's mean rating as given and corrected for who gave it, its spread, and how much there is to go on."""
    if rows.shape[1] == 0:
        return torch.zeros(len(rows), Evidence.ITEM)
    present = rows != NO_ROW
    given = levels(scale.classes(take_padded(history, "rating", rows)), len(scale)) * present  # [reviews, history]
    leniencies = take_padded(history, "leniency", rows) * present
    count = present.sum(axis=1)
    corrected = given - leniencies
    sums = [2 * corrected.sum(axis=1), 2 * leniencies.sum(axis=1), (corrected**2).sum(axis=1) / 2, count]
    return torch.from_numpy(np.stack([*(sums / (count + 2)), count / (count + 20)], axis=1, dtype=np.float32))


def _days(history: History, rows: NDArray[np.int32]) -> NDArray[np.float64]:
    dates = take_padded(history, "date", rows)
    return np.where(dates == UNDATED, np.nan, dates / DAY)
