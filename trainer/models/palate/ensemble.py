"""All that the model takes from a review's text, as one row of numbers.

Each text model scores the thresholds of the scale: is the rating above the lowest, above the second, and so on. It is
cross-fitted: it has several members, and each left out a fold of the training reviews. A review is new if it was not
trained on, and then any member may read it.

A stated score is one that the writer gives in the text, such as "8/10". The judge is the classifier that tells it from
a date or a count.
"""

from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from schemas.arrays import BoolArray, Float32Array, Int64Array
from trainer.history.folds import Folds
from trainer.models.palate.stated.judge import Judge
from trainer.models.palate.stated.scores import ALL_MEMBERS, disagrees, is_contradicted, stated_scores
from trainer.models.palate.text.base import ReviewTexts
from trainer.models.palate.text.cross_fitting import CrossFitted
from trainer.models.palate.text.numerals import Numerals


@dataclass(frozen=True)
class TextScores:
    scores: Float32Array  # [reviews, text models, thresholds]
    stated: Float32Array  # [reviews, kinds of score]: shares of full marks; NaN where the review states none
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

    def __init__(self, models: list[CrossFitted], judge: Judge, vocabulary: pa.Table) -> None:
        self.models, self.judge, self._numerals = models, judge, Numerals(vocabulary)
        # The columns that any of them reads. A model's members, `fitted`, all read the same.
        self._columns = sorted({"tokens", *(column for model in models for column in model.fitted[0].columns)})

    def without_last(self) -> Self:
        """Return the same ensemble without its last text model, which is where a pretrained one stands."""
        fewer = copy(self)
        fewer.models = self.models[:-1]
        return fewer

    def read_in_folds(self, reviews: pa.Table, folds: Int64Array, is_new: BoolArray) -> TextScores:
        """Find each review's stated scores, and score its text with any number that only looks like a score hidden."""
        judge_folds = np.where(is_new, ALL_MEMBERS, folds)
        stated = stated_scores(reviews["sentences"].combine_chunks(), reviews["language"], self.judge, judge_folds)
        # `misleading` marks the sentences with such a number, as in "We came on 9/10".
        texts = self._numerals.hide(ReviewTexts(reviews.select(self._columns)), stated.misleading)
        log_lengths = np.log(texts.text.review_lengths, dtype=np.float32)
        found = TextScores(self._scores(texts, folds, is_new), stated.shares, log_lengths, folds)
        if not np.isnan(stated.shares).all():
            self._drop_contradicted(found, stated.log_odds, texts, is_new)
        return found

    def _drop_contradicted(
        self, found: TextScores, log_odds: Float32Array, texts: ReviewTexts, is_new: BoolArray
    ) -> None:
        """Drop, in place, the stated scores that the rest of their review contradicts.

        A review whose score is far from what the text models say is read again with all its numerals hidden. If that
        reading contradicts the score, the score becomes NaN, and the reading replaces the first one. `log_odds`,
        [reviews, kinds], say how sure the judge was of each score.
        """
        rows = np.flatnonzero(disagrees(found.stated, self._mean_places(found.scores)).any(axis=1))
        if len(rows) == 0:
            return
        doubted_texts = ReviewTexts(texts.table.take(rows))
        every_sentence = np.ones(len(doubted_texts.text.sentence_lengths), np.bool_)
        word_scores = self._scores(self._numerals.hide(doubted_texts, every_sentence), found.folds[rows], is_new[rows])
        contradicted = is_contradicted(found.stated[rows], log_odds[rows], self._mean_places(word_scores))
        found.stated[rows] = np.where(contradicted, np.nan, found.stated[rows])
        changed = contradicted.any(axis=1)
        found.scores[rows[changed]] = word_scores[changed]

    def _scores(self, texts: ReviewTexts, folds: Int64Array, is_new: BoolArray) -> Float32Array:
        return np.stack([model.scores(texts, folds, is_new) for model in self.models], axis=1, dtype=np.float32)

    def _mean_places(self, scores: Float32Array) -> Float32Array:
        """Return where on the scale, from 0 to 1, the text models' weighted mean puts each text: [texts]."""
        members = [model.fitted[0] for model in self.models]  # Any member has its model's class attributes.
        places = [member.places(scores[:, number]) for number, member in enumerate(members)]
        weights = [member.contradiction_weight for member in members]
        mean: Float32Array = np.average(places, axis=0, weights=weights).clip(0, 1)
        return mean


class TextEnsemble(TextModels):
    """Text models with the rule that deals reviews into folds, so that they can read any review."""

    def __init__(self, models: list[CrossFitted], judge: Judge, folds: Folds, vocabulary: pa.Table) -> None:
        super().__init__(models, judge, vocabulary)
        self.folds = folds

    def read(self, reviews: pa.Table, *, own_fold_only: bool = False) -> TextScores:
        """Score the reviews. A training review is read only by the members that never saw its rating.

        With `own_fold_only` every review is read in that way, as the rows of a history must be.
        """
        is_new = np.zeros(len(reviews), np.bool_) if own_fold_only else ~self.folds.was_trained_on(reviews)
        return self.read_in_folds(reviews, self.folds.of(reviews), is_new)
