"""Whether a clause states any problem, adapted to how one input's authors write.

The *kind head* (kinds.py) was fitted on synthetic text, and takes many a real remark, such as "I usually wear a size
4", for a complaint. Such remarks stand among praise, and complaints among complaints. So the head is corrected by what
a clause predicts of the *mood* of the rest of its review, from -1 for complaints to 1 for praise. That needs no
ratings, and changes nothing where all reviews are alike, as tickets are. The clause's own tone, which knows its words
and the question that it answers, corrects the head again.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from schemas.arrays import Float32Array, Int64Array
from trainer.opinions.arrays import rowwise_product
from trainer.opinions.kinds import KINDS, KindHead

# Tuned on apps, clothing, airline and takeaway_zh.
MOOD_WEIGHT = 12.0  # In log-odds, for a unit of expected mood.
RIDGE_PENALTY = 10.0
TONE_WEIGHT = 5.0  # Likewise, for a unit of tone.
USUAL_TONE = -0.55  # A harsher clause is more likely a complaint than the head says, and a milder one less.
_KIND_MOODS = {"complaint": -0.5, "vague_complaint": -1.0, "praise": 1.0, "vague_praise": 1.0}


def context_moods(kind_probabilities: Float32Array, reviews: Int64Array) -> Float32Array:
    """Return the mean mood of the other clauses of each clause's review, or NaN where there are none.

    `kind_probabilities` are [clauses, KINDS], and `reviews` has each clause's review. The means are rounded to half
    precision.
    """
    moods = kind_probabilities @ np.array([_KIND_MOODS.get(kind, 0.0) for kind in KINDS])
    _, review_numbers, clause_counts = np.unique(reviews, return_inverse=True, return_counts=True)
    other_counts = np.where(clause_counts > 1, clause_counts - 1, np.nan)[review_numbers]
    other_sums = np.bincount(review_numbers, moods)[review_numbers] - moods
    means: Float32Array = (other_sums / other_counts).astype(np.float16).astype(np.float32)
    return means


@dataclass(frozen=True)
class Gate:
    kinds: KindHead
    weights: Float32Array  # [width]. With the bias, they turn a clause's vector into a shift of the head's log-odds.
    bias: float

    @classmethod
    def fit(cls, kinds: KindHead, vectors: Float32Array, moods: Float32Array) -> Self:
        """Fit the shift by a ridge regression from the clauses' `vectors` to their `context_moods`.

        A clause counts as much as the head takes it for a complaint. One that predicts a better mood than the mean
        complaint does is shifted down, and one that predicts a worse mood is shifted up.
        """
        from sklearn.linear_model import Ridge  # Slow to import, and labelling does without it.

        has_context = ~np.isnan(moods)
        if not has_context.any():  # Every review has one clause, so nothing is shifted.
            return cls(kinds, np.zeros(vectors.shape[1], np.float32), 0.0)
        vectors, moods = vectors[has_context], moods[has_context]
        complaint_probabilities = kinds.states_problem(vectors)
        slopes = Ridge(RIDGE_PENALTY).fit(vectors, moods, sample_weight=complaint_probabilities).coef_
        mean = np.average(vectors, axis=0, weights=complaint_probabilities)
        # The shift is -MOOD_WEIGHT * (vector - mean) @ slopes, here as weights and a bias.
        return cls(kinds, (-MOOD_WEIGHT * slopes).astype(np.float32), float(MOOD_WEIGHT * mean @ slopes))

    def probabilities(self, vectors: Float32Array, tones: Float32Array | None = None) -> Float32Array:
        """Return how likely each clause is to state a problem: the head's log-odds, shifted by mood and by tone.

        A tone that is NaN changes nothing.
        """
        log_odds = logit(self.kinds.states_problem(vectors).clip(1e-4, 1 - 1e-4))
        if tones is not None:
            log_odds += TONE_WEIGHT * np.nan_to_num(USUAL_TONE - tones)
        probabilities: Float32Array = expit(log_odds + rowwise_product(vectors, self.weights) + self.bias)
        return probabilities

    def lenient_probabilities(self, vectors: Float32Array, tones: Float32Array) -> Float32Array:
        """As `probabilities`, but a clause that seems a mere fact counts as a complaint too if its tone is harsh.

        "Subtitles" is a fact to the head, and a complaint in answer to "What should we improve?". This serves
        labelling. Problems are discovered without such clauses, most of which, in reviews, only tell the story.
        """
        facts = self.kinds.probabilities(vectors)[:, KINDS.index("fact")]
        probabilities: Float32Array = np.maximum(self.probabilities(vectors, tones), facts * (tones <= USUAL_TONE))
        return probabilities
