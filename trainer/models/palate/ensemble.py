"""All that the model takes from a review's text, as one row of numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.scale import RatingScale
from trainer.data.text import Floats, Integers
from trainer.history.folds import Folds
from trainer.models.palate.stated import credible, stated_scores
from trainer.models.palate.text.base import ReviewTexts
from trainer.models.palate.text.cross_fitting import CrossFitted
from trainer.models.palate.text.numerals import Numerals


@dataclass(frozen=True)
class TextScores:
    scores: Floats  # [reviews, text models, thresholds]
    stated: Floats  # [reviews, kinds]; NaN where the review states no score
    log_lengths: Floats  # [reviews]
    folds: Integers  # [reviews]

    @classmethod
    def joined(cls, parts: list["TextScores"]) -> "TextScores":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, rows: Integers) -> "TextScores":
        return TextScores(*(values[rows] for values in vars(self).values()))


class TextEnsemble:
    def __init__(self, models: list[CrossFitted], folds: Folds, vocabulary: pa.Table) -> None:
        self.models, self.folds, self._numerals = models, folds, Numerals(vocabulary)
        self._columns = sorted({"tokens", *(column for model in models for column in model.fitted[0].columns)})

    def read(self, reviews: pa.Table, *, own_fold_only: bool = False) -> TextScores:
        """A training review is only ever read by the members that never saw its rating, and so is all history."""
        stated, folds = stated_scores(reviews["sentences"].combine_chunks()), self.folds.of(reviews)
        texts = self._numerals.hide(ReviewTexts(reviews.select(self._columns)), stated.unmeant)
        is_new = None if own_fold_only else ~self.folds.was_trained_on(reviews)
        scores = [model.scores(texts, folds, is_new) for model in self.models]
        return TextScores(
            np.stack(scores, axis=1, dtype=np.float32),
            stated.scores if np.isnan(stated.scores).all() else credible(stated.scores, self._places(scores)),
            np.log(texts.text.review_lengths, dtype=np.float32),
            folds,
        )

    def sentence_scores(self, reviews: pa.Table, scale: RatingScale) -> NDArray[np.float64]:
        """[sentences]: the rating that each would suggest as a review. Its fold's members read it."""
        texts = ReviewTexts(reviews.select(self._columns))
        sentences, folds = texts.by_sentence(), np.repeat(self.folds.of(reviews), texts.text.sentence_counts)
        places = self._places([model.scores(sentences, folds) for model in self.models])
        return np.interp(places, np.linspace(0, 1, len(scale)), scale.values)

    def _places(self, scores: list[Floats]) -> Floats:
        """[texts]: where on the scale, from 0 to 1, the text models together put each."""
        designs = [model.fitted[0] for model in self.models]
        places = [design.places(own) for design, own in zip(designs, scores, strict=True)]
        mean: Floats = np.average(places, axis=0, weights=[design.sentence_weight for design in designs]).clip(0, 1)
        return mean
