"""The clauses of some reviews: the unit that has a tone, and that states a problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import Int64Array
from schemas.ragged import lengths_and_values, owners_of, positions_of
from trainer.tone import cutting, lexicon, short_texts
from trainer.tone.words import Words

COLUMNS = ("sentences", "language")  # Those of a review that tone reads.


@dataclass(frozen=True)
class Clauses:
    """In reading order. Every sentence has at least one."""

    texts: pa.StringArray
    languages: NDArray[np.str_]  # [clauses], as are the next four
    reviews: Int64Array  # The row of its review.
    sentences: Int64Array  # Its sentence, counted over all the reviews.
    numbers: Int64Array  # The place of that sentence in its review.
    offsets: Int64Array  # Where it starts in that sentence, in characters.
    known_languages: Sequence[str]  # Those whose negations count.

    @classmethod
    def of(cls, table: pa.Table, known_languages: Sequence[str]) -> Self:
        sentence_counts, sentences = lengths_and_values(table["sentences"])
        reviews = owners_of(sentence_counts)
        languages = short_texts.languages_of(table)[reviews]
        texts, owners, offsets = cutting.cut(sentences, languages)
        numbers = positions_of(sentence_counts)[owners]
        return cls(texts, languages[owners], reviews[owners], owners, numbers, offsets, known_languages)

    @cached_property
    def words(self) -> Words:
        return Words.of(self.texts, self.known_languages)

    @cached_property
    def opinions(self) -> lexicon.Opinions:
        """By the English lexicon, whatever their language."""
        return lexicon.opinions(self.words)
