"""The space in which complaints are compared: what a clause means, beside the words that it uses.

A clause's *meaning* is its embedding, centred and reduced. It joins paraphrases and languages. Its *words* are a TF-IDF
vector. They catch what a small encoder blurs, such as "too long" and "too short", and the terms of one business.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import Float32Array
from trainer.opinions.arrays import rowwise_product, unit_length
from trainer.opinions.ngrams import Hashed, TfIdf, Vocabulary

# Tuned on apps, clothing, airline and takeaway_zh.
MEANING_WIDTH = 128
WHITENING = 0.5  # 0 leaves the variances as they are, and 1 makes them equal.
_MOST_FEATURES = 40_000
_PRIOR_CLAUSES = 20  # So many written complaints steady the mean of a tiny input.


@dataclass(frozen=True)
class Points:
    meanings: Float32Array  # [clauses, MEANING_WIDTH], of unit length
    words: TfIdf

    def __len__(self) -> int:
        return len(self.meanings)

    def take(self, rows: NDArray[np.integer | np.bool_]) -> Self:
        return type(self)(self.meanings[rows], self.words.take(rows))


@dataclass(frozen=True)
class Linear:
    """Linear functions of a point."""

    meaning_weights: Float32Array  # [MEANING_WIDTH, functions]
    word_weights: Float32Array  # [features, functions]
    biases: Float32Array  # [functions]

    @classmethod
    def zeros(cls, space: "Space", count: int) -> Self:
        """Return `count` functions that are 0 everywhere in the space."""
        return cls(
            meaning_weights=np.zeros((space.projection.shape[1], count), np.float32),
            word_weights=np.zeros((len(space.vocabulary.hashes), count), np.float32),
            biases=np.zeros(count, np.float32),
        )

    def only(self, function: int) -> Self:
        """Return just the function with this number."""
        return type(self)(
            self.meaning_weights[:, [function]], self.word_weights[:, [function]], self.biases[[function]]
        )

    def of(self, points: Points) -> Float32Array:
        """Return each function's value at each point, [clauses, functions]."""
        meanings = rowwise_product(points.meanings, self.meaning_weights)
        return meanings + points.words.times(self.word_weights) + self.biases


@dataclass(frozen=True)
class Space:
    mean: Float32Array  # [the encoder's width]
    projection: Float32Array  # [the encoder's width, MEANING_WIDTH]
    vocabulary: Vocabulary

    @classmethod
    def fit(cls, texts: Sequence[str], complaints: Float32Array, typical_complaint: Float32Array) -> Self:
        """Fit a PCA with partial whitening to the `complaints`' embeddings, and a vocabulary to the `texts`.

        Centring and whitening play down what all of an input's complaints have in common. `typical_complaint`, [width],
        is a prior for their mean.
        """
        count, width = complaints.shape
        mean = (complaints.sum(axis=0) + _PRIOR_CLAUSES * typical_complaint) / (count + _PRIOR_CLAUSES)
        centred = (complaints - mean).astype(np.float64)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        # Few complaints say little of the variances, so a floor evens those out. The fewer, the higher it is.
        variances = variances.clip(0) + max(variances.mean(), 1e-6) * width / max(count, 1)
        whitened_axes = axes / variances ** (WHITENING / 2)
        projection = whitened_axes[:, ::-1][:, :MEANING_WIDTH]  # `eigh` gives the axes of most variance last.
        vocabulary = Vocabulary.fit(Hashed.of(texts), _MOST_FEATURES)
        return cls(mean.astype(np.float32), np.ascontiguousarray(projection, np.float32), vocabulary)

    def place(self, texts: Sequence[str], vectors: Float32Array) -> Points:
        """Return clauses as points, from their texts and their embeddings, [clauses, the encoder's width]."""
        return Points(self.meanings(vectors), self.vocabulary.weigh(Hashed.of(texts)))

    def meanings(self, vectors: Float32Array) -> Float32Array:
        return unit_length(rowwise_product(vectors - self.mean, self.projection))
