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
_REPEATS_FOR_A_GUESS = 4  # `detect` gives no answer for a short text, so the text is repeated.


class Doubts:
    def __init__(self, fitted: Fitted, annotator: Annotator) -> None:
        self._annotator, self._languages = annotator, fitted.languages
        # Numbers and emoji say something. Punctuation does not.
        is_word = pc.match_substring_regex(fitted.vocabulary["stem"], r"[\pL\pN\p{So}]").fill_null(False).to_numpy()
        # The vocabulary opens with padding and the unknown token, which are no words.
        self._is_word = is_word & (np.arange(len(is_word)) > tables.UNKNOWN_TOKEN)  # [vocabulary]

    def of(self, reviews: pa.Table) -> pa.Array:
        """Return the warning for each REVIEWS row, or null where there is none."""
        text = Text.of(reviews)
        starts = starts_of(text.review_lengths)  # Every review has a token, as `reduceat` needs.
        has_known_word = np.logical_or.reduceat(self._is_word[text.tokens], starts)
        has_unknown_word = np.logical_or.reduceat(text.tokens == tables.UNKNOWN_TOKEN, starts)
        is_foreign = self._annotator.in_unseen_language(reviews)
        # A short review's language cannot be told for sure, but beside an unknown word a guess is evidence enough.
        is_short = text.review_lengths <= _FEW_TOKENS
        for row in np.flatnonzero(has_known_word & has_unknown_word & is_short).tolist():
            lengthened = " ".join(reviews["sentences"][row].as_py() * _REPEATS_FOR_A_GUESS)
            guess = detect(lengthened, usual=self._languages[0])
            is_foreign[row] |= guess is not None and guess not in self._languages
        warnings = np.full(len(starts), None, object)
        warnings[~has_known_word] = NO_KNOWN_WORD
        warnings[is_foreign] = UNSEEN_LANGUAGE
        return pa.array(warnings.tolist(), pa.string())
