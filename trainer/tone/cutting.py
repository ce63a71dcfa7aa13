"""Where a sentence is cut into clauses, so that "great movies, awful subtitles" can count both ways.

A fragment is a poor quote and may lose its negation, so a comma or an "and" cuts only where both sides stand alone.
Places are counted in bytes, through all the sentences end to end.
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
_MOST_IN_A_NOTE = 5  # Words in each piece of a list of opinions: "clean rooms, far too noisy at night".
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

    starts: Int64Array
    texts: pa.StringArray
    opens_sentence: BoolArray
    word_counts: Float64Array

    @classmethod
    def of(cls, sentences: pa.StringArray, places: Int64Array) -> Self:
        bounds = _bounds(sentences)
        starts = np.sort(np.append(bounds[:-1], places[places < bounds[-1]]))
        starts = starts[np.diff(starts, prepend=-1) > 0]
        texts = _texts_from(sentences, starts)
        word_counts = pc.count_substring(pc.utf8_trim_whitespace(texts), " ").to_numpy() + 1.0
        wide = np.flatnonzero(~pc.string_is_ascii(texts).to_numpy(zero_copy_only=False))
        letters = pc.count_substring_regex(texts.take(wide), _UNSPACED_LETTER).to_numpy()
        word_counts[wide] = np.maximum(word_counts[wide], np.ceil(letters / _LETTERS_IN_A_WORD))
        return cls(starts, texts, _is_among(starts, bounds), word_counts)

    def match(self, pattern: str, among: BoolArray) -> BoolArray:
        """[pieces]. Only those `among` are tried, as patterns take most of the time."""
        found = np.zeros(len(among), np.bool_)
        if among.any():
            found[among] = pc.match_substring_regex(self.texts.filter(among), pattern).to_numpy(zero_copy_only=False)
        return found

    def follow(self, pattern: str, among: BoolArray) -> BoolArray:
        """[pieces]: those `among` whose previous piece matches."""
        return np.roll(self.match(pattern, np.roll(among, -1)), 1)


def cut(sentences: pa.StringArray, languages: NDArray[np.str_]) -> tuple[pa.StringArray, Int64Array, Int64Array]:
    """The clauses' texts, each one's sentence, and the character at which it starts there."""
    bounds, cuts = _bounds(sentences), _cuts_in_all_languages(sentences, languages)
    starts = np.append(bounds[:-1], cuts)
    owners = np.append(np.arange(len(sentences)), _holders(bounds, cuts))
    order = np.lexsort((starts, owners))
    texts, owners = _texts_from(sentences, starts[order]), owners[order]
    characters_before = offsets_of(pc.utf8_length(texts).to_numpy())[:-1].astype(np.int64)
    first_of_sentence = np.searchsorted(owners, owners)
    return pc.utf8_rtrim_whitespace(texts), owners, characters_before - characters_before[first_of_sentence]


def _cuts_in_all_languages(sentences: pa.StringArray, languages: NDArray[np.str_]) -> Int64Array:
    bounds, cuts = _bounds(sentences), [np.zeros(0, np.int64)]
    for code in np.unique(languages).tolist():
        rows = np.flatnonzero(languages == code)
        in_language = sentences.take(rows)
        places, bounds_in_language = _cuts(in_language, _patterns(code)), _bounds(in_language)
        holders = _holders(bounds_in_language, places)
        within_sentence = places - bounds_in_language[holders]
        cuts.append(bounds[rows[holders]] + within_sentence)
    return np.concatenate(cuts)


def _holders(bounds: Int64Array, places: Int64Array) -> Int64Array:
    """The sentence in which each place lies."""
    return np.searchsorted(bounds, places, side="right") - 1


def _cuts(sentences: pa.StringArray, patterns: _Patterns) -> Int64Array:
    unmarked = pc.replace_substring(sentences, _MARKER, " ")
    turns = _turns(unmarked, patterns)
    return np.union1d(turns, _joints(unmarked, turns, patterns))


def _turns(sentences: pa.StringArray, patterns: _Patterns) -> Int64Array:
    """Before "but" and its like, and after a semicolon or a dash."""
    contrasts = _before_words(sentences, patterns.contrast)
    pieces = _Pieces.of(sentences, np.append(contrasts, _marked(sentences, patterns.breaks, rf"\0{_MARKER}")))
    is_cut = _with_previous(pieces.word_counts >= _FEWEST_WORDS) & ~pieces.opens_sentence
    is_idiom = pieces.follow(_NO_CONTRAST, is_cut)
    is_in_number = pieces.follow(r"\d *[-–,，] *$", pieces.match(r"^\d", is_cut))  # "3 - 4 days"
    return pieces.starts[is_cut & ~is_idiom & ~is_in_number]


def _joints(sentences: pa.StringArray, turns: Int64Array, patterns: _Patterns) -> Int64Array:
    """The commas and conjunctions that stand between two opinions. A stretch runs from one turn to the next."""
    commas = _marked(sentences, _COMMA, rf"\0{_MARKER}")
    pieces = _Pieces.of(sentences, np.concatenate([turns, commas, _before_words(sentences, patterns.conjunction)]))
    opens_stretch = pieces.opens_sentence | _is_among(pieces.starts, turns)
    openings, stretches = np.flatnonzero(opens_stretch), np.cumsum(opens_stretch) - 1
    follows_comma = _is_among(pieces.starts, commas)
    may_cut = ~opens_stretch & _with_previous(pieces.word_counts >= _FEWEST_WORDS)

    is_in_notes = np.bincount(stretches, pieces.word_counts > _MOST_IN_A_NOTE)[stretches] == 0
    is_next_note = may_cut & is_in_notes & follows_comma
    is_next_note &= ~pieces.match(patterns.ends_list, is_next_note)
    is_next_note &= ~pieces.follow(_FIRST_OF_TWO_ADJECTIVES, is_next_note)
    is_statement = pieces.match(patterns.has_subject_and_copula, may_cut)
    is_next_statement = pieces.follow(patterns.has_subject_and_copula, is_statement)
    is_second = may_cut & follows_comma & np.roll(pieces.opens_sentence, 1)
    ends_concession = pieces.follow(patterns.opens_with_contrast, is_second)

    is_dependent = pieces.match(patterns.opens_as_dependent, may_cut | opens_stretch)
    is_in_dependent = is_dependent[openings][stretches]  # "If you want a quiet, clean room, go elsewhere"
    return pieces.starts[(is_next_note | is_next_statement | ends_concession) & ~is_dependent & ~is_in_dependent]


def _is_among(places: Int64Array, ascending: Int64Array) -> BoolArray:
    return ascending.searchsorted(places, side="right") > ascending.searchsorted(places)


def _with_previous(mask: BoolArray) -> BoolArray:
    return mask & np.roll(mask, 1)


def _before_words(sentences: pa.StringArray, pattern: str) -> Int64Array:
    """`pattern` begins with the space before them."""
    return _marked(sentences, pattern, rf"{_MARKER}\0") + 1


def _marked(sentences: pa.StringArray, pattern: str, replacement: str) -> Int64Array:
    """The places at which `replacement` puts a marker. Arrow has no function that lists all matches."""
    markers = np.flatnonzero(_bytes(pc.replace_substring_regex(sentences, pattern, replacement)) == ord(_MARKER))
    return markers - np.arange(len(markers))


def _bounds(texts: pa.StringArray) -> Int64Array:
    """[texts + 1]"""
    return offsets_of(pc.binary_length(texts).to_numpy()).astype(np.int64)


def _bytes(texts: pa.StringArray) -> NDArray[np.uint8]:
    if not len(texts):
        return np.zeros(0, np.uint8)
    _, offsets, data = texts.buffers()
    first, last = np.frombuffer(offsets, np.int32)[[texts.offset, texts.offset + len(texts)]]
    return np.frombuffer(data, np.uint8)[first:last]


def _texts_from(sentences: pa.StringArray, starts: Int64Array) -> pa.StringArray:
    """Each runs up to the next one's start."""
    data = _bytes(sentences)
    offsets = np.append(starts, len(data)).astype(np.int32)
    return pa.StringArray.from_buffers(len(starts), pa.py_buffer(offsets), pa.py_buffer(data))


@cache
def _patterns(code: str) -> _Patterns:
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
    """Matches nothing, if there are none."""
    words = sorted(words)
    spaced = "|".join(word for word in words if not UNSPACED.match(word))
    choices = [word for word in words if UNSPACED.match(word)]
    if spaced:  # They share one ending, which is slow to compile.
        choices.append(f"(?:{spaced}){_WORD_END}")
    return f"(?i:{'|'.join(choices)})" if choices else r"[^\s\S]"
