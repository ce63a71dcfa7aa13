"""The `warning` column: why a prediction rests on little or nothing that the model could read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.annotate import Annotator
from pipelines.text.detection import detect
from schemas import tables
from schemas.dataset import Fitted
from schemas.ragged import starts_of
from trainer.data.text import Text

WARNINGS = NO_KNOWN_WORD, UNSEEN_LANGUAGE = "no known word", "unseen language"
_FEW_TOKENS = 8


class Doubts:
    def __init__(self, fitted: Fitted, annotator: Annotator) -> None:
        self._annotator, self._languages = annotator, fitted.languages
        # Numbers and emoji say something. Punctuation does not.
        is_word = pc.match_substring_regex(fitted.vocabulary["stem"], r"[\pL\pN\p{So}]").fill_null(False).to_numpy()
        self._is_word = is_word & (np.arange(len(is_word)) > tables.UNKNOWN_TOKEN)

    def of(self, reviews: pa.Table) -> pa.Array:
        """For REVIEWS rows. Null where there is none."""
        text, is_foreign = Text.of(reviews), self._annotator.in_unseen_language(reviews)
        starts = starts_of(text.review_lengths)
        is_read = np.logical_or.reduceat(self._is_word[text.tokens], starts)
        has_unknown = np.logical_or.reduceat(text.tokens == tables.UNKNOWN_TOKEN, starts)
        for row in (is_read & has_unknown & (text.review_lengths <= _FEW_TOKENS)).nonzero()[0].tolist():
            # Too short to tell for sure, but beside an unknown word a guess is evidence enough. Repeating gets one.
            guess = detect(" ".join(reviews["sentences"][row].as_py() * 4), self._languages[0])
            is_foreign[row] |= guess not in (None, *self._languages)
        found = zip(is_foreign, is_read, strict=True)
        return pa.array(
            [UNSEEN_LANGUAGE if odd else None if read else NO_KNOWN_WORD for odd, read in found], pa.string()
        )
