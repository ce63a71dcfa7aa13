"""All that the model takes from a review's text, as one row of numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.scale import RatingScale
from trainer.data.text import Floats, Integers
from trainer.history.folds import Folds
from trainer.models.palate.stated import stated_scores
from trainer.models.palate.text.base import ReviewTexts, TextModel


@dataclass(frozen=True)
class TextScores:
    scores: Floats  # [reviews, text models, steps]
    stated: Floats  # [reviews, kinds]; NaN where the review states no score
    log_lengths: Floats  # [reviews]
    folds: Integers  # [reviews]

    @classmethod
    def joined(cls, parts: list["TextScores"]) -> "TextScores":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, rows: Integers) -> "TextScores":
        return TextScores(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True)
class TextEnsemble:
    models: dict[str, TextModel]
    folds: Folds

    def read(self, reviews: pa.Table, *, own_fold_only: bool = False) -> TextScores:
        """A training review is only ever read by the members that never saw its rating, and so is all history."""
        texts, folds = ReviewTexts(reviews.select(["tokens", "sentences"])), self.folds.of(reviews)
        is_new = ~(self.folds.was_trained_on(reviews) | own_fold_only)
        columns = [_scores(model, texts, folds, is_new) for model in self.models.values()]
        log_lengths = np.log(texts.text.review_lengths, dtype=np.float32)
        return TextScores(np.stack(columns, axis=1, dtype=np.float32), stated_scores(texts.strings), log_lengths, folds)

    def sentence_scores(self, reviews: pa.Table, scale: RatingScale) -> NDArray[np.float64]:
        """[sentences]: the rating that each suggests."""
        return np.interp(self.sentence_places(reviews), np.linspace(0, 1, len(scale)), scale.values)

    def sentence_places(self, reviews: pa.Table) -> Floats:
        """[sentences]: where on the scale, from 0 to 1, each would be as a review. Its fold's members read it."""
        texts = ReviewTexts(reviews.select(["tokens", "sentences"]))
        sentences, folds = texts.by_sentence(), np.repeat(self.folds.of(reviews), texts.text.sentence_counts)
        models = self.models.values()
        places = [model.places(_own_scores(model, sentences, folds)) for model in models]
        mean: Floats = np.average(places, axis=0, weights=[model.sentence_weight for model in models]).clip(0, 1)
        return mean


def _scores(model: TextModel, texts: ReviewTexts, folds: Integers, is_new: NDArray[np.bool_]) -> Floats:
    """[passages, steps]. No member has seen a new review's rating, so their mean may be used, which is less noisy."""
    if not (model.is_averaged and is_new.any()):
        return _own_scores(model, texts, folds)
    scores = np.concatenate([model.scores(part) for part in texts.parts()])  # [passages, members, steps]
    own = scores[np.arange(len(scores)), folds % model.member_count]
    return np.where(is_new[:, None], scores.mean(axis=1), own)


def _own_scores(model: TextModel, texts: ReviewTexts, folds: Integers) -> Floats:
    """[passages, steps]. Each member reads only the folds that it did not learn from."""
    members = folds % model.member_count
    readers = np.unique(members).tolist()
    shares = [ReviewTexts(texts.table.filter(members == each)) for each in readers] if readers[1:] else [texts]
    scores = [
        model.scores(part, member)[:, 0]
        for member, share in zip(readers, shares, strict=True)
        for part in share.parts()
    ]
    return np.concatenate(scores)[np.argsort(np.argsort(members, kind="stable"))]
