"""The built-in lexicon as a text model: a dozen sums over a review's words, weighed by a small regression.

A word's valence is above 0 for praise and below 0 for blame. The regression estimates whether the rating passes each
threshold of the scale. A member is one fit of it, which leaves out a cross-validation fold.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import BoolArray, Float32Array, Float64Array
from schemas.languages import ENGLISH
from schemas.ragged import lengths_and_values, owners_of, starts_of
from trainer.folder.reading import Saved
from trainer.models.palate.text.base import ReviewTexts, TextModel, TrainingSet
from trainer.tone.lexicon import valences
from trainer.tone.words import Words
from trainer.training.job import Job

# These and the lists of words were chosen on dev after a few hundred reviews, as in benchmarks.small_data.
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
    cost, contradiction_weight = 0.1, 0.25

    def __init__(self, weights: Float32Array) -> None:
        self.weights = weights  # [members, sums, thresholds]

    @classmethod
    def fit(cls, training_set: TrainingSet, used: BoolArray, job: Job) -> Self:
        """Fit a ridge regression for each member, shrunk toward _START on the mean tone and 0 on the rest."""
        from sklearn.linear_model import Ridge  # Slow to import, and scoring does without it.

        sums = np.concatenate([_sums(part) for part in training_set.texts().parts(_TOKENS_IN_A_PART)])
        # The regression learns what the starting weight leaves over, and that weight is added back below.
        targets = training_set.targets - _START * sums[:, :1]
        weights = np.zeros((used.shape[1], sums.shape[1], targets.shape[1]), np.float32)
        for member, rows in enumerate(used.T):
            if rows.any():
                weights[member, :-1] = np.atleast_2d(Ridge(_PENALTY).fit(sums[rows, :-1], targets[rows]).coef_).T
        weights[:, 0] += _START
        # The intercept puts the average review at 0.5. A fitted one would leak: it is low where the ratings of the
        # member's left-out fold are high.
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
    """Return the regression's inputs, [texts, sums], each of about the range of -1 to 1.

    The first is the sentences' mean tone, and the last is a constant 1 for the intercept. Every text has a sentence.
    """
    counts, sentences = lengths_and_values(texts.table["sentences"])
    words, firsts = Words.of(sentences), starts_of(counts)
    valence = valences(words)  # [words]

    def total(of_words: NDArray[Any]) -> Float64Array:
        """[words] to [texts]."""
        return np.bincount(owners_of(counts), words.sums(of_words)).astype(np.float64)

    praise, blame = total(valence.clip(min=0)), total(valence.clip(max=0))
    totals = [
        praise,
        blame,
        total((valence - 1).clip(min=0)),  # The part of praise that is more than ordinary.
        total((valence + 1).clip(max=0)),
        total(words.is_negator),
        total(words.among("!")),
        total(words.among(" ".join(ENGLISH.contrasts))),
        total(words.among(_HEDGES)),
        total(words.among(_EXTREMES)),
    ]
    # The numbers that are added to each denominator shrink the sums of a short text toward 0.
    lengths = np.add.reduceat(words.lengths, firsts)
    rates = [np.sqrt(np.abs(amount) / (lengths + 10) * 10) for amount in totals]  # For each ten words.
    strong_share = total(valence > _STRONG) / (total(valence > 0) + 2)
    balance = (praise + blame) / (praise - blame + 2)
    tones = np.tanh(words.sums(valence) / 2)  # [sentences]
    mean_tone = np.add.reduceat(tones, firsts) / (counts + 1)
    first_tone, last_tone = tones[firsts], tones[firsts + counts - 1]
    return np.column_stack([mean_tone, balance, first_tone, last_tone, strong_share, *rates, np.ones(len(counts))])
