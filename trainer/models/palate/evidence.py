"""The other reviews of a review's author and item, as inputs for the head: the network that makes the prediction.

Nothing is padded. A row is one of the author's other reviews, and the rows of a batch lie end to end. What no weight
has touched stays in NumPy, whose calls cost a fraction of PyTorch's.

A class is a rating's index in the scale, and a level is the rating mapped onto -2 to 2. A stated score is one that the
writer gives in the text, such as "8/10", as a share of full marks. A rater's leniency is how far above the average they
rate. "Our" is the review whose rating is sought, and "their" is a row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from schemas.arrays import Float32Array, Int64Array
from schemas.scale import RatingScale
from trainer.history.keys import UNDATED
from trainer.history.leniency import levels
from trainer.history.lookup import DAY, HistoryRows
from trainer.history.store import NO_ROW, History
from trainer.models.palate.ensemble import TextScores
from trainer.models.palate.stated.candidates import FRACTION, KINDS
from trainer.models.palate.sums import sums_by_review

_SAME_SCORE = 0.01  # Stated scores that differ by less, as shares of their scales, are the same.
_ITEM_PRIOR = 2  # An item's means are shrunk as if it had this many more ratings, all in the middle of the scale.
_WELL_KNOWN = 20  # Ratings of an item.


def notes(text_scores: TextScores, text_probabilities: Float32Array) -> dict[str, NDArray[Any]]:
    """What the history keeps of a review in place of its text."""
    return {
        "text_probabilities": text_probabilities,
        "stated": text_scores.stated,
        "log_length": text_scores.log_lengths,
        "fold": text_scores.folds.astype(np.int8),
    }


@dataclass(frozen=True)
class Evidence:
    counts: Int64Array  # [reviews]: how many rows each has
    classes: Int64Array  # [rows]: the rating that the author gave
    text_probabilities: Float32Array  # [rows, classes]: the ratings that its text alone suggested
    stated: Float32Array  # [rows, kinds of stated score]
    likeness: Tensor  # [rows, LIKENESS]: how like its review each row is
    our_stated: Float32Array  # [reviews, kinds]
    item: Tensor  # [reviews, ITEM]; zeros where the item has no history

    LIKENESS, ITEM = 7, 5  # Numbers of columns.

    @classmethod
    def gather(cls, history_rows: HistoryRows, text_scores: TextScores, history: History, scale: RatingScale) -> Self:
        """Fetch the `history_rows` of a batch of reviews from the history, and compare each row with its review."""
        item = torch.from_numpy(_item_summary(history_rows.of_item, history, scale))
        rows, counts = _unpadded(history_rows.by_author)
        if len(rows) == 0:  # The history may then have no notes to take.
            classes, probabilities = np.zeros(0, np.int64), np.zeros((0, len(scale)), np.float32)
            stated, likeness = np.zeros((0, KINDS), np.float32), torch.zeros(0, cls.LIKENESS)
            return cls(counts, classes, probabilities, stated, likeness, text_scores.stated, item)
        classes = scale.classes(history.take("rating", rows))
        probabilities = history.take("text_probabilities", rows)
        stated, dates = history.take("stated", rows), history.take("date", rows)
        days = np.where(dates == UNDATED, np.nan, dates / DAY)
        likeness = _likeness(
            days_apart=np.abs(days - history_rows.dates.repeat(counts)).astype(np.float32),
            log_length_ratio=history.take("log_length", rows) - text_scores.log_lengths.repeat(counts),
            their_stated=stated,
            our_stated=text_scores.stated.repeat(counts, axis=0),
        )
        return cls(counts, classes, probabilities, stated, likeness, text_scores.stated, item)

    @cached_property
    def given(self) -> Float32Array:
        """[rows, classes]: 1 at the rating that the author gave."""
        return np.eye(self.text_probabilities.shape[1], dtype=np.float32).take(self.classes, axis=0)


def _likeness(
    days_apart: Float32Array, log_length_ratio: Float32Array, their_stated: Float32Array, our_stated: Float32Array
) -> Tensor:
    """Return how like its review each row is, in date, length and stated score: [rows, LIKENESS].

    The factors bring each column to about the range of -2 to 2. What is unknown is 0.
    """
    score_gap, *other_kinds = np.abs(their_stated - our_stated).T  # [rows] each; NaN unless both state that kind
    for gap in other_kinds:  # The first kind that both state counts.
        score_gap = np.where(np.isnan(score_gap), gap, score_gap)
    recency = 2 - np.log1p(days_apart) / 3  # 2 on the same day, and 0 about a year apart
    same_sitting = np.exp(-np.minimum(days_apart / 2, 30))  # The bound keeps out subnormal numbers, which are slow.
    both_dated = ~np.isnan(days_apart)
    length_gap = np.abs(log_length_ratio)
    same_score = 2 * (score_gap < _SAME_SCORE)
    other_score = np.minimum(10 * score_gap, 2)
    one_states_a_fraction = np.isnan(their_stated[:, FRACTION]) != np.isnan(our_stated[:, FRACTION])
    columns = [recency, same_sitting, both_dated, length_gap, same_score, other_score, one_states_a_fraction]
    return torch.from_numpy(np.array(columns, np.float32)).nan_to_num_().T


def _item_summary(padded: NDArray[np.int32], history: History, scale: RatingScale) -> Float32Array:
    """[reviews, ITEM]: what the item's other ratings say once their raters' leniency is taken out."""
    rows, counts = _unpadded(padded)
    if len(rows) == 0:
        return np.zeros((len(counts), Evidence.ITEM), np.float32)
    leniency = history.take("leniency", rows)
    corrected = levels(scale.classes(history.take("rating", rows)).astype(np.float32), len(scale)) - leniency
    sums = sums_by_review(np.array([corrected, leniency, corrected**2]), counts)
    mean, mean_leniency, mean_square = sums.T / (counts + _ITEM_PRIOR)
    # Two measures of how many ratings there are, from 0 to 1.
    has_some_ratings, has_many_ratings = counts / (counts + _ITEM_PRIOR), counts / (counts + _WELL_KNOWN)
    return np.array([2 * mean, 2 * mean_leniency, mean_square / 2, has_some_ratings, has_many_ratings], np.float32).T


def _unpadded(padded: NDArray[np.int32]) -> tuple[Int64Array, Int64Array]:
    """The rows end to end, and how many each review has."""
    present = padded != NO_ROW
    return padded[present].astype(np.int64), present.sum(axis=1)
