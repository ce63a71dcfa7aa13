"""Short reviews that are filed as English, and are not.

Preprocessing files a text that is too short to be sure of under the input's main language. That costs a vocabulary
little, but the English lexicon would take "Die App war gut" for a complaint.
"""

import math
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from numpy.typing import NDArray

from schemas.ragged import lengths_and_values, owners_of
from schemas.word_frequencies import word_frequencies

UNKNOWN = "und"  # ISO 639's code for an undetermined language.
_SHORT = 64  # In bytes. Of longer texts, the language was detected.
_RIVALS = ("de", "es", "fr", "id", "it", "nl", "pl", "pt", "tr")  # The commonest in the Latin script.
_RARE_FREQUENCY = 1e-6  # The lists end here.
_LEAST_LOG_ODDS = 1.5  # Against English, in base 10. Set by hand, so that "Super" and "Top hotel" stay English.
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:'\p{L}+)?")
_LATIN = regex.compile(r"\p{Latin}")


def languages_of(reviews: pa.Table) -> NDArray[np.str_]:
    """Return each review's language: as it is filed, but for a short "English" one that is plainly another."""
    languages = reviews["language"].to_pylist()
    counts, sentences = lengths_and_values(reviews["sentences"])
    sizes = np.bincount(owners_of(counts), pc.binary_length(sentences).to_numpy(), len(counts))
    rows = [row for row in np.flatnonzero(sizes <= _SHORT).tolist() if languages[row] == "en"]
    for row, text in zip(rows, reviews["sentences"].take(pa.array(rows, pa.int64())).to_pylist(), strict=True):
        languages[row] = _likeliest(" ".join(text))
    return np.array(languages, np.str_)


@lru_cache(maxsize=1 << 16)
def _likeliest(text: str) -> str:
    """Return a short text's language, by a unigram model of word frequencies. It is English unless that is unlikely.

    A text that is mostly in another script is UNKNOWN.
    """
    words = _WORD.findall(text.casefold().replace("’", "'"))
    if not words:
        return "en"
    if sum(bool(_LATIN.match(word)) for word in words) < len(words) / 2:
        return UNKNOWN
    rival = max(_RIVALS, key=lambda code: _log_likelihood(words, code))
    log_odds = _log_likelihood(words, rival) - _log_likelihood(words, "en")
    # One English typo may happen to be a word of the rival's, so most of the words must be.
    knows_most = sum(word in word_frequencies(rival) for word in words) > len(words) / 2
    return rival if knows_most and log_odds >= _LEAST_LOG_ODDS else "en"


def _log_likelihood(words: list[str], code: str) -> float:
    frequencies = word_frequencies(code)
    return sum(math.log10(frequencies.get(word, _RARE_FREQUENCY)) for word in words)
