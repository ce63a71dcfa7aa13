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
        """Cut the sentences of a table of reviews, which has the COLUMNS, into clauses."""
        sentence_counts, sentences = lengths_and_values(table["sentences"])
        review_of_sentence = owners_of(sentence_counts)
        language_of_sentence = short_texts.languages_of(table)[review_of_sentence]
        texts, sentence_of_clause, offsets = cutting.cut(sentences, language_of_sentence)
        return cls(
            texts=texts,
            languages=language_of_sentence[sentence_of_clause],
            reviews=review_of_sentence[sentence_of_clause],
            sentences=sentence_of_clause,
            numbers=positions_of(sentence_counts)[sentence_of_clause],
            offsets=offsets,
            known_languages=known_languages,
        )

    @cached_property
    def words(self) -> Words:
        return Words.of(self.texts, self.known_languages)

    @cached_property
    def opinions(self) -> lexicon.Opinions:
        """What the English lexicon makes of each clause, whatever its language."""
        return lexicon.opinions(self.words)
