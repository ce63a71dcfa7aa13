"""The built-in lexicon as a text model: a dozen sums over a review's words, weighed by a small regression."""

from typing import Self

import numpy as np

from schemas.arrays import BoolArray, Float32Array, Float64Array
from schemas.languages import ENGLISH
from schemas.ragged import lengths_and_values, owners_of, starts_of
from trainer.folder.reading import Saved
from trainer.models.palate.text.base import ReviewTexts, TextModel, TrainingSet
from trainer.tone.lexicon import valences
from trainer.tone.words import Words
from trainer.training.job import Job

_PENALTY = 1.0
_START = 0.5  # The weight of the first sum, the sentences' mean tone, before any review is seen.
# Words of degree, and the valence of strong praise: they tell a good review from the best.
_HEDGES = (
    "bit little somewhat slightly fairly rather quite pretty some enough "
    "ok okay average adequate decent otherwise overall except"
)
_EXTREMES = "absolutely definitely highly truly always ever every everything everyone most best"
_STRONG = 1.14
_TOKENS_IN_A_PART = 500_000


class Lexicon(TextModel):
    columns = ("sentences",)
    fits_members_together = True
    gives_logits = False
    cost, verdict_weight = 0.1, 0.25

    def __init__(self, weights: Float32Array) -> None:
        self.weights = weights  # [members, sums, thresholds]

    @classmethod
    def fit(cls, training_set: TrainingSet, used: BoolArray, job: Job) -> Self:
        sums = np.concatenate([_sums(part) for part in training_set.texts().parts(_TOKENS_IN_A_PART)])
        targets = training_set.targets - _START * sums[:, :1]
        prior = np.diag([*[_PENALTY] * (sums.shape[1] - 1), 1e-3])  # The last is the intercept.
        members = [np.linalg.solve(sums[rows].T @ sums[rows] + prior, sums[rows].T @ targets[rows]) for rows in used.T]
        weights = np.array(members, np.float32)
        weights[:, 0] += _START
        # Each member's own intercept would tell the head its fold's mean rating, upside down. The head has its own.
        weights[:, -1] = 0.5 - sums[:, :-1].mean(axis=0) @ weights[:, :-1]
        return cls(weights)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls(saved.weights["weights"])

    def save(self) -> Saved:
        return Saved(weights={"weights": self.weights})

    def scores(self, texts: ReviewTexts) -> Float32Array:
        return (_sums(texts) @ self.weights).swapaxes(0, 1).astype(np.float32)


def _sums(texts: ReviewTexts) -> Float64Array:
    """[texts, sums], each of about the range of -1 to 1."""
    counts, sentences = lengths_and_values(texts.table["sentences"])
    words, firsts = Words.of(sentences), starts_of(counts)
    own = valences(words)
    tones = np.tanh(words.sums(own) / 2)  # [sentences]
    kinds = [own.clip(min=0), own.clip(max=0), (own - 1).clip(min=0), (own + 1).clip(max=0), words.is_negator]
    kinds += [*map(words.among, ("!", " ".join(ENGLISH.contrasts), _HEDGES, _EXTREMES)), own > _STRONG, own > 0]
    *totals, strong, praising = (np.bincount(owners_of(counts), words.sums(kind)) for kind in kinds)
    lengths = np.add.reduceat(words.lengths, firsts)
    rates = [strong / (praising + 2), *(np.sqrt(np.abs(total) / (lengths + 10) * 10) for total in totals)]
    balance = (totals[0] + totals[1]) / (totals[0] - totals[1] + 2)
    mean = np.add.reduceat(tones, firsts) / (counts + 1)
    return np.column_stack([mean, balance, tones[firsts], tones[firsts + counts - 1], *rates, np.ones(len(counts))])
