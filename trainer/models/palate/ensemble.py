"""All that the model takes from a review's text, as one row of numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from schemas.arrays import BoolArray, Float32Array, Int64Array
from trainer.history.folds import Folds
from trainer.models.palate.stated import distances
from trainer.models.palate.text.base import ReviewTexts
from trainer.models.palate.text.cross_fitting import CrossFitted
from trainer.models.palate.text.numerals import Numerals

# Distances between a stated score and the text, as shares of the scale: with its numerals read, and without.
_DOUBTFUL, _CONTRADICTED = 0.2, 0.55


@dataclass(frozen=True)
class TextScores:
    scores: Float32Array  # [reviews, text models, thresholds]
    stated: Float32Array  # [reviews, kinds]; NaN where the review states no score
    log_lengths: Float32Array  # [reviews]
    folds: Int64Array  # [reviews]

    @classmethod
    def joined(cls, parts: list["TextScores"]) -> "TextScores":
        return cls(
            scores=np.concatenate([part.scores for part in parts]),
            stated=np.concatenate([part.stated for part in parts]),
            log_lengths=np.concatenate([part.log_lengths for part in parts]),
            folds=np.concatenate([part.folds for part in parts]),
        )

    def take(self, rows: Int64Array) -> "TextScores":
        return TextScores(self.scores[rows], self.stated[rows], self.log_lengths[rows], self.folds[rows])


class TextModels:
    """Some text models together, for reviews whose folds are known."""

    def __init__(self, models: list[CrossFitted], vocabulary: pa.Table) -> None:
        self.models, self._numerals = models, Numerals(vocabulary)
        self._columns = sorted({"tokens", *(column for model in models for column in model.fitted[0].columns)})

    def read_in_folds(self, reviews: pa.Table, folds: Int64Array, is_new: BoolArray) -> TextScores:
        texts, stated = self._numerals.read(reviews, self._columns)
        lengths = np.log(texts.text.review_lengths, dtype=np.float32)
        found = TextScores(self._scores(texts, folds, is_new), stated, lengths, folds)
        if not np.isnan(stated).all():
            self._drop_contradicted(found, texts, is_new)
        return found

    def _drop_contradicted(self, found: TextScores, texts: ReviewTexts, is_new: BoolArray) -> None:
        """Where the words alone say the opposite of a stated score, they stand, and it is not read at all."""
        rows = np.flatnonzero((distances(found.stated, self._places(found.scores)) > _DOUBTFUL).any(axis=1))
        if len(rows):
            doubted = ReviewTexts(texts.table.take(rows))
            words = self._numerals.hide(doubted, np.ones(len(doubted.text.sentence_lengths), np.bool_))
            scores = self._scores(words, found.folds[rows], is_new[rows])
            contradicted = distances(found.stated[rows], self._places(scores)) > _CONTRADICTED
            found.stated[rows] = np.where(contradicted, np.nan, found.stated[rows])
            found.scores[rows] = np.where(contradicted.sum(axis=1)[:, None, None] > 0, scores, found.scores[rows])

    def _scores(self, texts: ReviewTexts, folds: Int64Array, is_new: BoolArray) -> Float32Array:
        return np.stack([model.scores(texts, folds, is_new) for model in self.models], axis=1, dtype=np.float32)

    def _places(self, scores: Float32Array) -> Float32Array:
        """[texts]: where on the scale, from 0 to 1, the text models together put each."""
        designs = [model.fitted[0] for model in self.models]
        places = [design.places(scores[:, number]) for number, design in enumerate(designs)]
        mean: Float32Array = np.average(places, axis=0, weights=[design.verdict_weight for design in designs]).clip(
            0, 1
        )
        return mean


class TextEnsemble(TextModels):
    """With the folds, so that it can read any review."""

    def __init__(self, models: list[CrossFitted], folds: Folds, vocabulary: pa.Table) -> None:
        super().__init__(models, vocabulary)
        self.folds = folds

    def read(self, reviews: pa.Table, *, own_fold_only: bool = False) -> TextScores:
        """A training review is only ever read by the members that never saw its rating, and so is all history."""
        is_new = np.zeros(len(reviews), np.bool_) if own_fold_only else ~self.folds.was_trained_on(reviews)
        return self.read_in_folds(reviews, self.folds.of(reviews), is_new)
