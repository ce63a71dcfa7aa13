"""The tokens of some reviews, as flat arrays. Every review has a sentence, and every sentence has a token."""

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
    tokens: NDArray[np.int32]  # [tokens]: rows of the vocabulary, with all the reviews end to end
    sentence_lengths: Int64Array  # [sentences]: how many tokens each has
    sentence_counts: Int64Array  # [reviews]: how many sentences each has

    @classmethod
    def of(cls, reviews: pa.Table) -> Self:
        sentence_counts, sentences = lengths_and_values(reviews["tokens"])
        sentence_lengths, tokens = lengths_and_values(sentences)
        return cls(tokens.to_numpy(), sentence_lengths, sentence_counts)

    @cached_property
    def review_lengths(self) -> Int64Array:
        """[reviews]: how many tokens each has."""
        tokens_before_sentence = np.concatenate([[0], self.sentence_lengths.cumsum()])
        ends = self.sentence_counts.cumsum()  # [reviews]: the number of the sentence after each one's last
        starts = ends - self.sentence_counts
        lengths: Int64Array = tokens_before_sentence[ends] - tokens_before_sentence[starts]
        return lengths

    def take(self, rows: Int64Array) -> Self:
        """Return the text of the reviews with these row numbers."""
        tokens = self.tokens[spans(self._first_tokens[rows], self.review_lengths[rows])]
        return type(self)(tokens, self.sentence_lengths[self.sentences_of(rows)], self.sentence_counts[rows])

    def sentences_of(self, rows: Int64Array) -> Int64Array:
        """Return the numbers of these reviews' sentences, end to end."""
        return spans(self._first_sentences[rows], self.sentence_counts[rows])

    @cached_property
    def _first_sentences(self) -> Int64Array:
        return starts_of(self.sentence_counts)

    @cached_property
    def _first_tokens(self) -> Int64Array:
        return starts_of(self.review_lengths)

    @property
    def longest_sentences(self) -> Int64Array:
        """[reviews]: how many tokens the longest sentence of each has."""
        return np.maximum.reduceat(self.sentence_lengths, starts_of(self.sentence_counts))


def aspects_of(reviews: pa.Table, names: list[str]) -> list[list[str]]:
    """Return, for each review, the names of the aspects (topics) that any of its sentences mentions.

    The column `sentence_aspects` has a bit mask for each sentence, in which bit i stands for `names[i]`.
    """
    sentence_counts, sentence_masks = lengths_and_values(reviews["sentence_aspects"])
    first_sentences = starts_of(sentence_counts)
    # OR together each review's masks. `reduceat` is right only because every review has at least one sentence.
    review_masks = np.bitwise_or.reduceat(sentence_masks.to_numpy(), first_sentences).tolist()
    return [[name for bit, name in enumerate(names) if mask & (1 << bit)] for mask in review_masks]
