"""Hiding from the text models a number that looks like a score and is none: they have learnt that 10/10 is praise."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import BoolArray
from schemas.ragged import nest, offsets_of
from schemas.tables import UNKNOWN_TOKEN
from trainer.models.palate.stated.scores import stated_scores
from trainer.models.palate.text.base import ReviewTexts

_NUMERAL = r"\S*[0-9*★½]\S*|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|stars?)\b"


class Numerals:
    def __init__(self, vocabulary: pa.Table) -> None:
        self._is_numeral = pc.match_substring_regex(vocabulary["word"], f"^(?:{_NUMERAL})$").to_numpy()

    def read(self, reviews: pa.Table, columns: Sequence[str]) -> ReviewTexts:
        """Return these columns with the misleading numbers hidden. The rule that finds those has seen no rating."""
        # `misleading` marks the sentences with a number that only looks like a score.
        stated = stated_scores(reviews["sentences"].combine_chunks(), reviews["language"])
        return self.hide(ReviewTexts(reviews.select(columns)), stated.misleading)

    def hide(self, texts: ReviewTexts, chosen: BoolArray) -> ReviewTexts:
        """Return the texts with the numerals of the `chosen` sentences hidden. `chosen` has a flag for every sentence.

        Among the tokens they become unknown words, and from the strings they are deleted.
        """
        if not chosen.any():
            return texts
        text = texts.text
        is_hidden = np.repeat(chosen, text.sentence_lengths) & self._is_numeral.take(text.tokens, mode="clip")
        columns = {"tokens": nest(offsets_of(text.sentence_lengths), np.where(is_hidden, UNKNOWN_TOKEN, text.tokens))}
        if "sentences" in texts.table.column_names:
            strings = pc.list_flatten(texts.table["sentences"]).to_pylist()
            for row in np.flatnonzero(chosen):
                strings[row] = re.sub(_NUMERAL, "", strings[row], flags=re.IGNORECASE)
            columns["sentences"] = pa.array(strings)
        reviews = offsets_of(text.sentence_counts)
        return ReviewTexts(pa.table({name: nest(reviews, values) for name, values in columns.items()}))
