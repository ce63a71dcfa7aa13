"""The complaints among a sample's clauses, as points, and the centres of groups of them.

A point, like a centre, has two parts (see space.py): its *meaning*, which is a reduced embedding, and its *words*,
which are a TF-IDF vector. A *similarity* is a weighted sum of the cosines of the two parts.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from schemas.arrays import Float32Array, Int64Array
from trainer.opinions.arrays import unit_length
from trainer.opinions.gate import Gate
from trainer.opinions.kinds import KindHead
from trainer.opinions.sample import Sample
from trainer.opinions.space import Linear, Points, Space

# Tuned on apps, clothing, airline and takeaway_zh.
LIKELY = 0.5  # A clause is among the complaints from this probability on.
MEANING_WEIGHT, WORD_WEIGHT = 0.5, 1.0  # Of the two cosines in a similarity.
WORDS_PER_CENTRE = 300
_MOST_COMPLAINTS = 10_000
_LANGUAGE_PRIOR = 3.0  # In clauses. A language with so few in a group gets half the say in its words.
_FEWEST_OF_LANGUAGE = 30  # Rarer languages are taken together.


@dataclass(frozen=True)
class Centres:
    meanings: Float32Array  # [centres, MEANING_WIDTH]
    words: Float32Array  # [centres, features]


@dataclass(frozen=True)
class Complaints:
    gate: Gate
    space: Space
    rows: Int64Array  # [complaints]: each one's row in the sample
    points: Points
    languages: Int64Array  # [complaints]: a number for each language, and -1 for all the rare ones

    @classmethod
    def of(cls, sample: Sample, kinds: KindHead) -> Self:
        """Pick the sample's likely complaints, and fit the space in which they are compared.

        `kinds` tells a complaint from a fact or praise by its embedding. The gate is that, adapted to this sample.
        """
        gate = Gate.fit(kinds, sample.vectors, sample.moods)
        rows = np.flatnonzero(gate.probabilities(sample.vectors, sample.tones) > LIKELY)[:_MOST_COMPLAINTS]
        texts, vectors = sample.take(rows).texts, sample.vectors[rows]
        space = Space.fit(sample.texts, vectors, kinds.typical_complaint)
        _, languages, counts = np.unique(sample.languages[rows], return_inverse=True, return_counts=True)
        is_in_rare_language = counts[languages] < _FEWEST_OF_LANGUAGE
        languages[is_in_rare_language] = -1
        return cls(gate, space, rows, space.place(texts, vectors), languages)

    def __len__(self) -> int:
        return len(self.rows)

    def centres(self, weights: Float32Array) -> Centres:
        """Return the centres of some groups, from how much each complaint belongs to each: [complaints, groups].

        A centre's meaning is its members' weighted mean. Its words are those that they use more than complaints at
        large do. Each language adds its own, so that a minority's complaints are as near to a centre as the majority's.
        """
        words = np.zeros((weights.shape[1], len(self._mean_words)), np.float32)
        for language in np.unique(self.languages):
            in_language = self.languages == language
            tfidf, member_weights = self.points.words.take(in_language), weights[in_language].astype(np.float32)
            # A mean is a weighted sum of this language's complaints: by these shares for a group, and evenly for all.
            shares = member_weights / np.maximum(member_weights.sum(axis=0), 1e-9)
            even_share = np.float32(1 / len(shares))
            surplus = tfidf.transposed_times(shares - even_share).T  # [groups, features]: the one mean less the other
            member_counts = (member_weights > 0).sum(axis=0, dtype=np.float32)[:, None]
            typical_words = unit_length(_largest(surplus, WORDS_PER_CENTRE))
            words += typical_words * member_counts / (member_counts + _LANGUAGE_PRIOR)
        return Centres(unit_length(weights.T @ self.points.meanings), words)

    def similarity(self, centres: Centres) -> Linear:
        """Return the function from a point to its similarity to each centre. A random complaint's is about 0."""
        word_weights = np.ascontiguousarray(WORD_WEIGHT * centres.words.T)
        biases = -self._mean_words @ word_weights  # They centre the words. The meanings are centred already.
        return Linear(MEANING_WEIGHT * centres.meanings.T, word_weights, biases)

    def similarities(self, centres: Centres) -> Float32Array:
        """Return each complaint's similarity to each centre, [complaints, centres]."""
        return self.similarity(centres).of(self.points)

    @cached_property
    def _mean_words(self) -> Float32Array:
        """The mean of the complaints' TF-IDF vectors, [features]."""
        return self.points.words.transposed_times(np.full((len(self), 1), 1 / max(len(self), 1), np.float32))[:, 0]


def _largest(rows: Float32Array, count: int) -> Float32Array:
    """Keep the `count` largest entries of each row, if they are positive, and set the rest to 0."""
    cut = np.partition(rows, -count, axis=1)[:, [-count]] if rows.shape[1] > count else 0
    return np.where(rows >= np.maximum(cut, 0), rows, 0)
