"""Stand-ins for the pretrained model's scores of the training reviews that it did not read.

That model is slow, so with --pretrained_reviews it reads only a sample. It is always the last of the text models.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from schemas.arrays import BoolArray, Int64Array
from trainer.models.palate.ensemble import TextModels, TextScores

_MOST_FITTED = 40_000  # Reviews. Ample for a few dozen weights.


def read_sample(models: TextModels, reviews: pa.Table, folds: Int64Array, is_read: BoolArray) -> TextScores:
    """Return out-of-fold scores of training reviews. The last text model's are NaN where `is_read` is false."""

    def scores_of(chosen: BoolArray, readers: TextModels) -> TextScores:
        return readers.read_in_folds(reviews.filter(chosen), folds[chosen], is_new=np.zeros(chosen.sum(), np.bool_))

    parts = [scores_of(is_read, models)] if is_read.any() else []
    if not is_read.all():
        unread = scores_of(~is_read, models.without_last())
        missing = np.full_like(unread.scores[:, :1], np.nan)
        parts.append(replace(unread, scores=np.concatenate([unread.scores, missing], axis=1)))
    # The parts hold the read reviews and then the others. Put them back in their order.
    read_first = np.argsort(~is_read, kind="stable")
    return TextScores.joined(parts).take(np.argsort(read_first))


def impute_unread(text_scores: TextScores) -> None:
    """In place, replaces the last text model's NaNs with what a linear regression on the others' scores expects.

    A stand-in says nothing that the others do not. So the head learns that model's worth from the reviews that it
    read, and all else from every review.
    """
    scores = text_scores.scores  # [reviews, text models, thresholds]
    is_unread = np.isnan(scores[:, -1, 0])
    if not is_unread.any():
        return
    others = scores[:, :-1].reshape(len(scores), -1)
    inputs = np.column_stack([others, text_scores.log_lengths, np.ones(len(scores), np.float32)])
    read = np.flatnonzero(~is_unread)[:_MOST_FITTED]
    weights, *_ = np.linalg.lstsq(inputs[read], scores[read, -1], rcond=1e-4)
    scores[is_unread, -1] = inputs[is_unread] @ weights
