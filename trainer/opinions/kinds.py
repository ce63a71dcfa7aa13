"""What kind of thing a clause says, such as a complaint or a fact, from its embedding.

The classifier, or *kind head*, is fitted on the synthetic sentences of adapter/written/, and never on reviews.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from schemas.arrays import Float32Array
from trainer.opinions.arrays import pack_arrays, rowwise_product, unpack_arrays

KINDS = ("complaint", "request", "vague_complaint", "fact", "non_answer", "praise", "vague_praise")
PROBLEM_KINDS = ("complaint", "request")  # Those that say what goes wrong.
FILE = "embedding-kinds.npz"
_INVERSE_PENALTY = 10.0


@dataclass(frozen=True)
class KindHead:
    """Multinomial logistic regression."""

    weights: Float32Array  # [width, kinds]
    biases: Float32Array  # [kinds]
    typical_complaint: Float32Array  # [width]: the mean vector of the synthetic complaints.

    @classmethod
    def fit(cls, vectors_by_kind: Mapping[str, Float32Array]) -> Self:
        """Fit the head to the embeddings of each kind's sentences, [sentences, width]."""
        from sklearn.linear_model import LogisticRegression

        vectors = [vectors_by_kind[kind] for kind in KINDS]
        labels = np.repeat(np.arange(len(KINDS)), [len(of_kind) for of_kind in vectors])
        fitted = LogisticRegression(C=_INVERSE_PENALTY, max_iter=500).fit(np.concatenate(vectors), labels)
        weights = np.ascontiguousarray(fitted.coef_.T, np.float32)
        return cls(weights, fitted.intercept_.astype(np.float32), vectors_by_kind["complaint"].mean(axis=0))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**unpack_arrays(data))

    def to_bytes(self) -> bytes:
        return pack_arrays(weights=self.weights, biases=self.biases, typical_complaint=self.typical_complaint)

    def probabilities(self, vectors: Float32Array) -> Float32Array:
        """Return [texts, KINDS] from the texts' embeddings, [texts, width]."""
        probabilities: Float32Array = softmax(rowwise_product(vectors, self.weights) + self.biases, axis=1)
        return probabilities

    def states_problem(self, vectors: Float32Array) -> Float32Array:
        """Return the probability that each text is a concrete complaint or a request."""
        total: Float32Array = self.probabilities(vectors)[:, np.isin(KINDS, PROBLEM_KINDS)].sum(axis=1)
        return total
