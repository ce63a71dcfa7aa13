"""The space in which complaints are compared: what a clause means, beside the words that it uses.

The meaning joins paraphrases and languages. The words catch what a small encoder blurs, such as "too long" and "too
short", and the terms of one business.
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
        shapes = (space.projection.shape[1], count), (len(space.vocabulary.hashes), count), (count,)
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))

    def only(self, function: int) -> Self:
        return type(self)(
            self.meaning_weights[:, [function]], self.word_weights[:, [function]], self.biases[[function]]
        )

    def of(self, points: Points) -> Float32Array:
        """[clauses, functions]"""
        meanings = rowwise_product(points.meanings, self.meaning_weights)
        return meanings + points.words.times(self.word_weights) + self.biases


@dataclass(frozen=True)
class Space:
    mean: Float32Array  # [the encoder's width]
    projection: Float32Array  # [the encoder's width, MEANING_WIDTH]
    vocabulary: Vocabulary

    @classmethod
    def fit(cls, texts: Sequence[str], complaints: Float32Array, typical_complaint: Float32Array) -> Self:
        """Centres and half whitens the complaints' vectors, which plays down what all of an input's have in common."""
        count, width = complaints.shape
        mean = (complaints.sum(axis=0) + _PRIOR_CLAUSES * typical_complaint) / (count + _PRIOR_CLAUSES)
        centred = (complaints - mean).astype(np.float64)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        # Few complaints say little of the variances, so a floor evens those out. The fewer, the higher it is.
        variances = variances.clip(0) + max(variances.mean(), 1e-6) * width / max(count, 1)
        projection = (axes / variances ** (WHITENING / 2))[:, ::-1][:, :MEANING_WIDTH]
        vocabulary = Vocabulary.fit(Hashed.of(texts), _MOST_FEATURES)
        return cls(mean.astype(np.float32), np.ascontiguousarray(projection, np.float32), vocabulary)

    def place(self, texts: Sequence[str], vectors: Float32Array) -> Points:
        return Points(self.meanings(vectors), self.vocabulary.weigh(Hashed.of(texts)))

    def meanings(self, vectors: Float32Array) -> Float32Array:
        return unit_length(rowwise_product(vectors - self.mean, self.projection))
