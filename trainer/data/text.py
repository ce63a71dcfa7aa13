"""The tokens of some reviews, as flat arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import Int64Array
from schemas.ragged import lengths_and_values, spans, starts_of


@dataclass(frozen=True)
class Text:
    tokens: NDArray[np.int32]  # [tokens]
    sentence_lengths: Int64Array  # [sentences]
    sentence_counts: Int64Array  # [reviews]

    @classmethod
    def of(cls, reviews: pa.Table) -> Self:
        sentence_counts, sentences = lengths_and_values(reviews["tokens"])
        sentence_lengths, tokens = lengths_and_values(sentences)
        return cls(tokens.to_numpy(), sentence_lengths, sentence_counts)

    @cached_property
    def review_lengths(self) -> Int64Array:
        """[reviews], in tokens."""
        before, ends = np.concatenate([[0], self.sentence_lengths.cumsum()]), self.sentence_counts.cumsum()
        lengths: Int64Array = before[ends] - before[ends - self.sentence_counts]
        return lengths

    def take(self, rows: Int64Array) -> Self:
        counts, (first_sentences, first_tokens) = self.sentence_counts[rows], self._firsts
        tokens = self.tokens[spans(first_tokens[rows], self.review_lengths[rows])]
        return type(self)(tokens, self.sentence_lengths[spans(first_sentences[rows], counts)], counts)

    def sentences_of(self, rows: Int64Array) -> Int64Array:
        return spans(self._firsts[0][rows], self.sentence_counts[rows])

    @cached_property
    def _firsts(self) -> list[Int64Array]:
        """Each review's first sentence, and its first token."""
        return [starts_of(lengths) for lengths in (self.sentence_counts, self.review_lengths)]

    @property
    def longest_sentences(self) -> Int64Array:
        """[reviews], in tokens."""
        return np.maximum.reduceat(self.sentence_lengths, starts_of(self.sentence_counts))


def aspects_of(reviews: pa.Table, names: list[str]) -> list[list[str]]:
    """The names of those that each review mentions."""
    sentences, bits = lengths_and_values(reviews["sentence_aspects"])
    found = np.bitwise_or.reduceat(bits.to_numpy(), starts_of(sentences)).tolist()
    return [[name for bit, name in enumerate(names) if mask >> bit & 1] for mask in found]
