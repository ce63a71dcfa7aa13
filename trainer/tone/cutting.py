"""Where a sentence is cut into clauses, so that "great movies, awful subtitles" can count both ways.

*Strong* cuts lie before "but" and its like, and after a semicolon or a dash. *Weak* cuts lie at a comma or an "and". A
fragment is a poor quote and may lose its negation, so a weak cut is made only where both sides stand alone.

A *place* is an offset in bytes, through all the sentences end to end. To judge some places, the sentences are cut at
all of them into *pieces*, and each piece says whether the cut at its start is to stay.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from schemas.arrays import BoolArray, Float64Array, Int64Array
from schemas.languages import language
from schemas.ragged import offsets_of
from schemas.tokens import UNSPACED

_FEWEST_WORDS = 2  # "Small" and "though." are no clauses.
_MOST_IN_A_VERDICT = 5  # Words in each piece of a list of opinions: "clean rooms, far too noisy at night".
_MARKER = "\x1f"
_WORD_END = r"(?:[^\pL'’-]|$)"
_UNSPACED_LETTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTERS_IN_A_WORD = 1.5  # In scripts without spaces.

# A short text may be filed under any language, so these hold in all. A clause begins where one ends.
_BREAKS = "|".join(
    [
        r"; +| (?:--?|[–—|•]) +|[，；]+ *",  # A whole Chinese review is often one sentence, with commas.
        r"(?:が|けど|けれど|けれども|のに|ものの)、 *",  # Japanese and Korean put "but" at the end of a clause.
        r"(?:지만|는데|은데|한데),? +",
    ]
)
_CHINESE_BREAK = r"[,;]+ *"
_COMMA = r"[,،] +|、 *"
_FIRST_OF_TWO_ADJECTIVES = r"(?i)\ban?(?: very| really)? \w+, $"  # "Not a quiet, clean room"
_NO_CONTRAST = r"(?i)(?:\b(?:nothing|anything|everything|help|not|as|ha[sd]|have)|n't) $"  # "Nothing but praise"


@dataclass(frozen=True)
class _Patterns:
    """For RE2, in one language."""

    breaks: str
    contrast: str  # A clause begins inside the match of this, and of the next.
    conjunction: str
    ends_list: str  # "No soap, shampoo or towels"
    opens_with_contrast: str
    opens_as_dependent: str
    has_subject_and_copula: str


@dataclass(frozen=True)
class _Pieces:
    """Sentences, cut at some places."""

    starts: Int64Array  # [pieces], as are the others: the place at which each starts
    texts: pa.StringArray
    opens_sentence: BoolArray
    word_counts: Float64Array

    @classmethod
    def of(cls, sentences: pa.StringArray, places: Int64Array) -> Self:
        """Cut the sentences at these places, and count each piece's words: by spaces, or by letters where none are."""
        bounds = _bounds(sentences)
        starts = np.sort(np.append(bounds[:-1], places[places < bounds[-1]]))
        starts = starts[np.diff(starts, prepend=-1) > 0]  # Each once.
        texts = _texts_from(sentences, starts)
        word_counts = pc.count_substring(pc.utf8_trim_whitespace(texts), " ").to_numpy() + 1.0
        non_ascii = np.flatnonzero(~pc.string_is_ascii(texts).to_numpy(zero_copy_only=False))
        letters = pc.count_substring_regex(texts.take(non_ascii), _UNSPACED_LETTER).to_numpy()
        word_counts[non_ascii] = np.maximum(word_counts[non_ascii], np.ceil(letters / _LETTERS_IN_A_WORD))
        return cls(starts, texts, _is_among(starts, bounds), word_counts)

    def match(self, pattern: str, among: BoolArray) -> BoolArray:
        """Return which pieces match. Only those in the mask `among` are tried, as patterns take most of the time."""
        found = np.zeros(len(among), np.bool_)
        if among.any():
            found[among] = pc.match_substring_regex(self.texts.filter(among), pattern).to_numpy(zero_copy_only=False)
        return found

    def follow(self, pattern: str, among: BoolArray) -> BoolArray:
        """Return which of the pieces in the mask `among` come after a piece that matches."""
        return np.roll(self.match(pattern, np.roll(among, -1)), 1)


def cut(sentences: pa.StringArray, languages: NDArray[np.str_]) -> tuple[pa.StringArray, Int64Array, Int64Array]:
    """Cut sentences, each in one of the `languages`, into clauses.

    Returns, in reading order, each clause's text, the number of its sentence, and the character at which it starts
    there.
    """
    bounds, cuts = _bounds(sentences), _cuts_in_all_languages(sentences, languages)
    # A clause starts at each sentence's start and at each cut.
    starts = np.append(bounds[:-1], cuts)
    sentence_of_clause = np.append(np.arange(len(sentences)), _sentences_at(bounds, cuts))
    order = np.lexsort((starts, sentence_of_clause))
    texts, sentence_of_clause = _texts_from(sentences, starts[order]), sentence_of_clause[order]

    # Places count bytes, so the offsets in characters are worked out from the clauses' lengths.
    characters_before = offsets_of(pc.utf8_length(texts).to_numpy())[:-1].astype(np.int64)
    first_of_sentence = np.searchsorted(sentence_of_clause, sentence_of_clause)  # Each one's sentence's first clause.
    offsets = characters_before - characters_before[first_of_sentence]
    return pc.utf8_rtrim_whitespace(texts), sentence_of_clause, offsets


def _cuts_in_all_languages(sentences: pa.StringArray, languages: NDArray[np.str_]) -> Int64Array:
    """Return the places of all cuts. Each language's sentences are cut apart, and their places then mapped back."""
    bounds, cuts = _bounds(sentences), [np.zeros(0, np.int64)]
    for code in np.unique(languages).tolist():
        rows = np.flatnonzero(languages == code)
        in_language = sentences.take(rows)
        places, bounds_in_language = _cuts(in_language, _patterns(code)), _bounds(in_language)
        sentence_of_cut = _sentences_at(bounds_in_language, places)
        within_sentence = places - bounds_in_language[sentence_of_cut]
        cuts.append(bounds[rows[sentence_of_cut]] + within_sentence)
    return np.concatenate(cuts)


def _sentences_at(bounds: Int64Array, places: Int64Array) -> Int64Array:
    """Return the number of the sentence in which each place lies. `bounds` are as `_bounds` gives them."""
    return np.searchsorted(bounds, places, side="right") - 1


def _cuts(sentences: pa.StringArray, patterns: _Patterns) -> Int64Array:
    """Return the places of the strong and the weak cuts, in sentences of one language."""
    unmarked = pc.replace_substring(sentences, _MARKER, " ")
    strong_cuts = _strong_cuts(unmarked, patterns)
    return np.union1d(strong_cuts, _weak_cuts(unmarked, strong_cuts, patterns))


def _strong_cuts(sentences: pa.StringArray, patterns: _Patterns) -> Int64Array:
    """Return the places before "but" and its like, and after a semicolon or a dash, with enough words on each side."""
    contrasts = _before_words(sentences, patterns.contrast)
    breaks = _after_matches(sentences, patterns.breaks)
    pieces = _Pieces.of(sentences, np.append(contrasts, breaks))
    is_cut = _with_previous(pieces.word_counts >= _FEWEST_WORDS) & ~pieces.opens_sentence
    is_idiom = pieces.follow(_NO_CONTRAST, among=is_cut)  # "Nothing but praise"
    opens_with_digit = pieces.match(r"^\d", among=is_cut)
    is_in_number = pieces.follow(r"\d *[-–,，] *$", among=opens_with_digit)  # "3 - 4 days"
    return pieces.starts[is_cut & ~is_idiom & ~is_in_number]


def _weak_cuts(sentences: pa.StringArray, strong_cuts: Int64Array, patterns: _Patterns) -> Int64Array:
    """Return the places of the commas and conjunctions that stand between two opinions. There are three such cases.

    A *segment* is a part of a sentence between its strong cuts.
    """
    commas = _after_matches(sentences, _COMMA)
    conjunctions = _before_words(sentences, patterns.conjunction)
    pieces = _Pieces.of(sentences, np.concatenate([strong_cuts, commas, conjunctions]))
    opens_segment = pieces.opens_sentence | _is_among(pieces.starts, strong_cuts)
    segments = np.cumsum(opens_segment) - 1  # The number of each piece's segment.
    follows_comma = _is_among(pieces.starts, commas)
    may_cut = ~opens_segment & _with_previous(pieces.word_counts >= _FEWEST_WORDS)

    # 1. A list of short verdicts: "Fine cast, dire script".
    long_pieces_by_segment = np.bincount(segments, pieces.word_counts > _MOST_IN_A_VERDICT)
    has_only_short_pieces = long_pieces_by_segment[segments] == 0
    is_next_verdict = may_cut & has_only_short_pieces & follows_comma
    is_next_verdict &= ~pieces.match(patterns.ends_list, is_next_verdict)
    is_next_verdict &= ~pieces.follow(_FIRST_OF_TWO_ADJECTIVES, is_next_verdict)
    # 2. Two statements: "The beds are soft and the walls are thin".
    is_statement = pieces.match(patterns.has_subject_and_copula, may_cut)
    is_next_statement = pieces.follow(patterns.has_subject_and_copula, is_statement)
    # 3. An opening concession: "Although it is small, we liked it".
    is_second = may_cut & follows_comma & np.roll(pieces.opens_sentence, 1)
    ends_concession = pieces.follow(patterns.opens_with_contrast, is_second)

    # A dependent clause is not cut off, nor is a segment cut that opens with one: "If you want a quiet, clean room".
    is_dependent = pieces.match(patterns.opens_as_dependent, may_cut | opens_segment)
    segment_is_dependent = is_dependent[opens_segment]  # [segments]: by its first piece
    is_in_dependent = segment_is_dependent[segments]
    return pieces.starts[(is_next_verdict | is_next_statement | ends_concession) & ~is_dependent & ~is_in_dependent]


def _is_among(places: Int64Array, ascending: Int64Array) -> BoolArray:
    """As `np.isin`, by binary search in a sorted array."""
    return ascending.searchsorted(places, side="right") > ascending.searchsorted(places)


def _with_previous(mask: BoolArray) -> BoolArray:
    """Return where the mask holds both for a piece and for the one before it."""
    return mask & np.roll(mask, 1)


def _before_words(sentences: pa.StringArray, pattern: str) -> Int64Array:
    """Return the place of the first letter of each match. `pattern` begins with the space before that."""
    return _marker_places(sentences, pattern, rf"{_MARKER}\0") + 1


def _after_matches(sentences: pa.StringArray, pattern: str) -> Int64Array:
    """Return the place at which each match ends."""
    return _marker_places(sentences, pattern, rf"\0{_MARKER}")


def _marker_places(sentences: pa.StringArray, pattern: str, replacement: str) -> Int64Array:
    """Return where each match of `pattern` starts or ends, as `replacement` puts a _MARKER before it or after it.

    Arrow has no function that lists all matches, so they are marked, and the markers are then found among the bytes.
    """
    markers = np.flatnonzero(_bytes(pc.replace_substring_regex(sentences, pattern, replacement)) == ord(_MARKER))
    return markers - np.arange(len(markers))  # Each earlier marker has pushed it on by a byte.


def _bounds(texts: pa.StringArray) -> Int64Array:
    """Return the place at which each text starts, and that at which the last ends: [texts + 1]."""
    return offsets_of(pc.binary_length(texts).to_numpy()).astype(np.int64)


def _bytes(texts: pa.StringArray) -> NDArray[np.uint8]:
    """Return the texts' UTF-8, end to end, without a copy."""
    if not len(texts):
        return np.zeros(0, np.uint8)
    _, offsets, data = texts.buffers()
    first, last = np.frombuffer(offsets, np.int32)[[texts.offset, texts.offset + len(texts)]]
    return np.frombuffer(data, np.uint8)[first:last]


def _texts_from(sentences: pa.StringArray, starts: Int64Array) -> pa.StringArray:
    """Return the texts that run from each of these ascending places to the next, without a copy."""
    data = _bytes(sentences)
    offsets = np.append(starts, len(data)).astype(np.int32)
    return pa.StringArray.from_buffers(len(starts), pa.py_buffer(offsets), pa.py_buffer(data))


@cache
def _patterns(code: str) -> _Patterns:
    """Build the patterns of the language with this code, from its lists of words."""
    listed = language(code)
    contrast, conjunction, copula = _any_of(listed.contrasts), _any_of(listed.conjunctions), _any_of(listed.copulas)
    return _Patterns(
        breaks=f"{_BREAKS}|{_CHINESE_BREAK}" if code == "zh" else _BREAKS,
        contrast=f" (?i:even |and )?{contrast}",
        conjunction=f" {conjunction}",
        ends_list=f"^{conjunction}| n?or ",
        opens_with_contrast=f"^{contrast}",
        opens_as_dependent=f"^(?:(?:{conjunction})?{_any_of(listed.dependents | listed.copulas)}|(?i:not only) )",
        has_subject_and_copula=f" {copula}",
    )


def _any_of(words: Iterable[str]) -> str:
    """Return a pattern for any of these words, whole and in any case. With no words, it matches nothing."""
    words = sorted(words)
    spaced = "|".join(word for word in words if not UNSPACED.match(word))
    choices = [word for word in words if UNSPACED.match(word)]
    if spaced:  # They share one ending, which is slow to compile.
        choices.append(f"(?:{spaced}){_WORD_END}")
    return f"(?i:{'|'.join(choices)})" if choices else r"[^\s\S]"
