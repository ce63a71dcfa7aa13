"""Sentences cut at "but" and its like, so that "a great location but a filthy room" can count both ways."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from schemas.languages import language
from schemas.ragged import lengths_and_values, owners_of, positions_of
from schemas.tokens import UNSPACED
from trainer.data.text import Integers
from trainer.tone.words import Words

NEUTRAL = 0.2  # With a tone nearer to 0 than this, a clause is neither complaint nor praise.
COLUMNS = ("sentences", "language")  # Those of a review that tone reads.
_NO_CONTRAST = re.compile(
    r"(?:\b(?:nothing|anything|everything|help|not|as|ha[sd]|have)|n't) $"
)  # "Nothing but praise"
_SHORTEST = 12  # In bytes, of which a Chinese character has three. "Small" and "though." are no clauses.


@dataclass(frozen=True)
class Clauses:
    """Of some reviews, in reading order. Every sentence has at least one."""

    sentence_lists: pa.ChunkedArray  # [reviews]
    texts: pa.StringArray
    words: Words
    languages: NDArray[np.str_]  # [clauses], as are the rest
    reviews: Integers  # The row of its review.
    sentences: Integers  # Its sentence, counted over all the reviews.
    numbers: Integers  # The place of that sentence in its review.
    offsets: Integers  # Where it starts in that sentence, in characters.

    @classmethod
    def of(cls, table: pa.Table, known: Sequence[str]) -> Self:
        """`known` are the languages whose negations count."""
        sentence_counts, whole = lengths_and_values(table["sentences"])
        reviews, languages = owners_of(sentence_counts), np.array(table["language"].to_pylist(), np.str_)
        cuts = {row: own for code in set(languages) for row, own in _cuts(whole, (languages == code)[reviews], code)}
        rows, counts = sorted(cuts), np.ones(len(whole), np.int64)
        counts[rows] = [len(cuts[row]) for row in rows]
        owners, parts = owners_of(counts), [part for row in rows for part in cuts[row]]
        is_cut, places, offsets = (counts > 1)[owners], owners.copy(), np.zeros(len(owners), np.int64)
        places[is_cut], offsets[is_cut] = len(whole) + np.arange(len(parts)), [offset for offset, _ in parts]
        texts = pa.concat_arrays([whole, pa.array([text for _, text in parts], pa.string())]).take(places)
        reviews, numbers = reviews[owners], positions_of(sentence_counts)[owners]
        words = Words.of(texts, known)
        return cls(table["sentences"], texts, words, languages[reviews], reviews, owners, numbers, offsets)


def _cuts(
    sentences: pa.StringArray, wanted: NDArray[np.bool_], code: str
) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    """For each wanted sentence that has several clauses: its row, and each one's offset and text."""
    if not language(code).contrasts:
        return
    hint, boundary = _patterns(code)
    rows = np.flatnonzero(wanted & pc.match_substring_regex(sentences, hint).to_numpy(zero_copy_only=False))
    for row, text in zip(rows.tolist(), sentences.take(rows).to_pylist(), strict=True):
        starts = [0]
        for match in boundary.finditer(text):
            at = match.end()
            fits = len(text[starts[-1] : at].encode()) >= _SHORTEST <= len(text[at : at + _SHORTEST].encode())
            if fits and not _NO_CONTRAST.search(text, max(at - _SHORTEST, 0), at):
                starts.append(at)
        if starts[1:]:
            yield row, [(at, text[at:end].rstrip()) for at, end in zip(starts, [*starts[1:], None], strict=True)]


@cache
def _patterns(code: str) -> tuple[str, re.Pattern[str]]:
    """A quick test for Arrow, and a pattern whose match ends where a clause begins."""
    words = "|".join(sorted(language(code).contrasts))
    if UNSPACED.match(words):  # A whole review is often one sentence there, with commas.
        return "[，,；;]", re.compile(r"[，,；;]+(?!\d)\s*")
    return f"(?i) (?:{words})", re.compile(rf"(?i) (?=(?:even |and )?(?:{words})\b)")
