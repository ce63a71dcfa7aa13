"""Whether a clause states any problem, as one input's authors write.

The kind head knows only written text, and takes many a real remark, such as "I usually wear a size 4", for a complaint.
Such remarks stand among praise, and complaints among complaints. So the head is corrected by what a clause says of the
mood of the rest of its review. That needs no ratings, and changes nothing where all reviews are alike, as tickets are.
The clause's own tone, which knows its words and the question that it answers, corrects the head again.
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
    """[clauses], -1 to 1: the mean mood of the other clauses of each one's review. NaN where it has none."""
    moods = kind_probabilities @ np.array([_KIND_MOODS.get(kind, 0.0) for kind in KINDS])
    _, owners, counts = np.unique(reviews, return_inverse=True, return_counts=True)
    others = np.where(counts > 1, counts - 1, np.nan)[owners]
    means: Float32Array = ((np.bincount(owners, moods)[owners] - moods) / others).astype(np.float16).astype(np.float32)
    return means


@dataclass(frozen=True)
class Gate:
    kinds: KindHead
    weights: Float32Array  # [width]
    bias: float

    @classmethod
    def fit(cls, kinds: KindHead, vectors: Float32Array, moods: Float32Array) -> Self:
        """Ridge regression of the context's mood, among the clauses that the head takes for complaints."""
        from sklearn.linear_model import Ridge  # Slow to import, and labelling does without it.

        has_context = ~np.isnan(moods)
        if not has_context.any():
            return cls(kinds, np.zeros(vectors.shape[1], np.float32), 0.0)
        vectors, moods = vectors[has_context], moods[has_context]
        weights = kinds.states_problem(vectors)
        slopes = Ridge(RIDGE_PENALTY).fit(vectors, moods, sample_weight=weights).coef_
        mean = np.average(vectors, axis=0, weights=weights)
        return cls(kinds, (-MOOD_WEIGHT * slopes).astype(np.float32), float(MOOD_WEIGHT * mean @ slopes))

    def probabilities(self, vectors: Float32Array, tones: Float32Array | None = None) -> Float32Array:
        """[clauses]. A tone that is NaN changes nothing."""
        log_odds = logit(self.kinds.states_problem(vectors).clip(1e-4, 1 - 1e-4))
        if tones is not None:
            log_odds += TONE_WEIGHT * np.nan_to_num(USUAL_TONE - tones)
        probabilities: Float32Array = expit(log_odds + rowwise_product(vectors, self.weights) + self.bias)
        return probabilities

    def lenient_probabilities(self, vectors: Float32Array, tones: Float32Array) -> Float32Array:
        """For labelling. "Subtitles" is a fact to the head, and a complaint in answer to "What should we improve?".

        Groups are found without such clauses, most of which, in reviews, only tell the story.
        """
        facts = self.kinds.probabilities(vectors)[:, KINDS.index("fact")]
        probabilities: Float32Array = np.maximum(self.probabilities(vectors, tones), facts * (tones <= USUAL_TONE))
        return probabilities
