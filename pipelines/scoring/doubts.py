"""The `warning` column: why a prediction rests on little or nothing that the model could read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.annotate import Annotator
from schemas import tables
from schemas.dataset import Fitted
from schemas.ragged import starts_of
from trainer.data.text import Text

WARNINGS = NO_KNOWN_WORD, UNSEEN_LANGUAGE = "no known word", "unseen language"


class Doubts:
    def __init__(self, fitted: Fitted, annotator: Annotator) -> None:
        self._annotator = annotator
        # Numbers and emoji say something. Punctuation does not.
        is_word = pc.match_substring_regex(fitted.vocabulary["stem"], r"[\pL\pN\p{So}]").fill_null(False).to_numpy()
        self._is_word = is_word & (np.arange(len(is_word)) > tables.UNKNOWN_TOKEN)

    def of(self, reviews: pa.Table) -> pa.Array:
        """For REVIEWS rows. Null where there is none."""
        text = Text.of(reviews)
        is_read = np.logical_or.reduceat(self._is_word[text.tokens], starts_of(text.review_lengths))
        pairs = zip(is_read, self._annotator.in_unseen_language(reviews), strict=True)
        found = [UNSEEN_LANGUAGE if is_foreign else None if known else NO_KNOWN_WORD for known, is_foreign in pairs]
        return pa.array(found, pa.string())
