"""Finds whatever has the shape of a score: 8/10, four out of five, ***1/2, B+, or a lone 7.

These are the candidates. Many are something else, such as a date, and judge.py decides which. A score's value is kept
as a share of full marks. Each word beside it has a category, from words.toml.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import StrEnum, auto
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from trainer.models.palate.stated.words import Word, split_words

# A fraction says what it is out of. Marks (asterisks, grades) and bare numbers leave that to the writer's habit.
KINDS = 3
FRACTION, MARKS, BARE = range(KINDS)
BARE_OUT_OF = 10  # A bare number is stored as a share of this, whatever its writer meant.

_CONTEXT_CHARACTERS = 120  # On either side. The bound keeps the time linear in the text.
_NUMBER_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_SCALES = {4, 5, 10, 20, 100}
_GRADES = {"a": 0.9, "b": 0.7, "c": 0.5, "d": 0.3, "f": 0.1}
_GRADE_SIGNS = {"+": 0.07, "-": -0.07, "": 0}
_ASTERISKS_OUT_OF = 4.5  # Four or five, where the writer does not say.

_NUMBER = rf"(?:\d{{1,4}}(?:[.,]\d\d?)?(?!\d)|(?:{'|'.join(_NUMBER_WORDS)})\b)"
# A value with an optional half, unit and scale, as in "3 and a half stars out of 5". Or else a letter grade.
_SCORE = re.compile(
    rf"""(?<!\w)
    (?=[\d*]|[a-df][^a-z]|[a-df]$|[efnostz][eniowh])  # This only saves time.
    (?:
        (?:(?P<number>{_NUMBER})|(?P<asterisks>(?<!\*)\*{{1,10}}(?![*a-z])))
        (?P<half>\ ?(?:1/2|½)|[ -]and[ -]a[ -]half)?\+?
        (?P<unit>[ -]?(?:stars?\b|\ points\b(?=\ out)|(?<=\d)\*+))?
        (?:
            (?:\.\.\.)?[ -]?(?P<bracket>\()?
            (?P<link>[/\\]|out[ -]?of|outta|of|on(?=\ 10\b))(?:\ (?:a\ )?possible)?[ -]?
            (?P<most>{_NUMBER}|\*{{4,10}})(?P<last_unit>[ -]?stars?\b)?(?(bracket)\)?)
        )?
      | (?<![*.])(?P<letter>[a-df])(?P<sign>[+-](?![\w-])|(?=\ ?[.()!]|\s*$))
    )""",
    re.VERBOSE,
)
_MAY_HOLD_SCORE = re.compile(  # A quick filter, which spares most sentences the pattern above.
    r"\b\d\d?\b|\d[/os]|/\d|\*|★|[efnortx].[Ss]tars?\b|STAR|t of [tf][eio]|T OF|\b[A-Fa-f][+-]\B|[:=-] ?[A-F]\b",
    re.ASCII,  # As Arrow reads it.
)
_SCORE_CHARACTER = re.compile(r"[0-9*★+:=-]")
_SCORE_FRAGMENTS = "tar", "t of ", "STAR", "T OF"
_FEW_SENTENCES = 100
_RUNS_ON = re.compile(r"[a-z%/]|[-.,:]\d| - \d+/\d")  # Into the rest of a date, a time or a measure.
_MINUS = re.compile(r"(?:(?<![\w.-])-|\b(?:minus|negative) )$", re.IGNORECASE)
# After a word of these categories, a "-" is a minus sign.
_NOT_BEFORE_A_DASH = {"edge", "comma", "colon", "stop", "open", "article", "degree", "blame", "it", "give", "earn"}
# "İ" is the one letter that grows in lower case, which would shift the text against its written form.
_PLAIN_SIGNS = str.maketrans(dict(zip("★’´−–—İ", "*''---I", strict=True)) | {"“": "", "”": "", "…": "..."})


class Shape(StrEnum):
    """What else the candidate could be."""

    SCORE = auto()  # Nothing else: 7.5/10, 7 out of 10, *** out of ****
    DATE = auto()  # 9/10
    AMOUNT = auto()  # 3/4
    STARS = auto()  # A hotel's class.
    DIVIDER = auto()  # ***
    GRADE = auto()  # A- may be a heading.
    NUMBER = auto()  # Any count.
    LETTER = auto()  # Any initial.


class Candidate(NamedTuple):
    review: int
    sentence: int  # Among those of all the reviews.
    kind: int  # FRACTION, MARKS or BARE.
    shape: Shape
    share: float  # Of full marks. NaN where it is on no known scale, and so cannot be a score.
    is_negative: bool
    has_fractional_part: bool
    is_in_words: bool
    words_before: list[Word]  # In its sentence, the nearest first.
    words_after: list[Word]  # The same.
    previous_sentence: str
    sentences_after: int

    @property
    def is_on_a_scale(self) -> bool:
        return not math.isnan(self.share)

    @property
    def looks_like_a_score(self) -> bool:
        """Whether a text model would take it for one. It has learnt that 10/10 is praise, but not a lone 10."""
        return self.shape not in (Shape.NUMBER, Shape.LETTER)


def find_candidates(sentences: pa.ListArray, languages: pa.ChunkedArray | None = None) -> list[Candidate]:
    """Return the candidates in reading order. `sentences` has a list for each review.

    The words that tell a score are English, so in another language it must stand in a sentence with no letters.
    """
    flat, offsets = sentences.flatten(), sentences.offsets.to_pylist()
    starts = [offset - offsets[0] for offset in offsets]  # Each review's first row in `flat`.
    candidates: list[Candidate] = []
    for row in _rows_that_may_hold_scores(flat):
        review, sentence = bisect_right(starts, row) - 1, flat[row].as_py()
        is_english = languages is None or languages[review].as_py() in ("en", None)
        if is_english or not any(map(str.isalpha, sentence)):
            previous = (flat[row - 1].as_py() or "").rstrip()[-_CONTEXT_CHARACTERS:] if row > starts[review] else ""
            sentences_after = starts[review + 1] - row - 1
            candidates += _in_sentence(_with_plain_signs(sentence), review, row, previous, sentences_after)
    return candidates


def _rows_that_may_hold_scores(sentences: pa.StringArray) -> list[int]:
    if len(sentences) > _FEW_SENTENCES:
        return pc.indices_nonzero(pc.match_substring_regex(sentences, _MAY_HOLD_SCORE.pattern)).to_pylist()
    # Arrow compiles the pattern on every call, which a few rows do not repay. Python runs it slowly, so it goes last.
    return [
        row
        for row, text in enumerate(sentences.to_pylist())
        if text
        and (_SCORE_CHARACTER.search(text) or any(fragment in text for fragment in _SCORE_FRAGMENTS))
        and _MAY_HOLD_SCORE.search(text)
    ]


def _with_plain_signs(sentence: str) -> str:
    """Return the sentence with single spaces, no double quotes, and ASCII for its stars, dashes and apostrophes."""
    text = " ".join(sentence.split()).replace('"', "")
    return text if text.isascii() else text.translate(_PLAIN_SIGNS)


def _in_sentence(text: str, review: int, sentence: int, previous: str, sentences_after: int) -> Iterator[Candidate]:
    """Yield one sentence's candidates, less those that plainly are no score. The other arguments say where it is."""
    for match in _SCORE.finditer(text.lower()):
        kind, shape, share = _parse(match)
        start, end = match.span()
        if _is_part_of_something_else(text, start, end):
            share = math.nan
        if shape in (Shape.NUMBER, Shape.LETTER) and not share <= 1:
            continue  # It is above full marks, or NaN.
        if match[0] == "*" and not text.endswith(("(*)", ": *")):
            continue  # A bullet or a footnote.
        words_after = split_words(text[end : end + _CONTEXT_CHARACTERS])
        if shape is Shape.NUMBER and words_after[0].category in ("word", "plural", "measure", "time"):
            continue  # It counts something. Most numbers end here.
        before, is_negative = _without_minus(text[max(start - _CONTEXT_CHARACTERS, 0) : start], kind)
        if is_negative and not math.isnan(share):  # A score below zero counts as the lowest.
            share = 0
        yield Candidate(
            review=review,
            sentence=sentence,
            kind=kind,
            shape=shape,
            share=share if share <= 1 else math.nan,
            is_negative=is_negative,
            has_fractional_part=bool(match["half"]) or not (match["number"] or "0").isalnum(),
            is_in_words=match["number"] in _NUMBER_WORDS,
            words_before=split_words(before, backwards=True),
            words_after=words_after,
            previous_sentence=previous,
            sentences_after=sentences_after,
        )


def _is_part_of_something_else(text: str, start: int, end: int) -> bool:
    """Whether the match runs on into a date or a measure, or follows a slash, a currency or a "#"."""
    return bool(_RUNS_ON.match(text, end)) or text[start - 1 : start] in ("/", "$", "£", "€", "#")


def _without_minus(before: str, kind: int) -> tuple[str, bool]:
    """The text before a score less its minus sign, and whether it had one. In "Fine film -9/10" that is a dash."""
    sign = _MINUS.search(before, max(len(before) - len("negative "), 0))
    if not sign or kind == MARKS:
        return before, False
    unsigned = before[: sign.start()]
    if sign[0] == "-":
        previous_word = split_words(unsigned, backwards=True)[0]
        if previous_word.category not in _NOT_BEFORE_A_DASH:
            return before, False
    return unsigned, True


def _parse(match: re.Match[str]) -> tuple[int, Shape, float]:
    """The kind, the shape and the share of full marks, which may be above 1 or NaN."""
    if match["letter"]:
        shape = Shape.GRADE if match["sign"] else Shape.LETTER
        return MARKS, shape, _GRADES[match["letter"]] + _GRADE_SIGNS[match["sign"]]
    value = _number(match["number"] or match["asterisks"])
    if match["half"]:
        value += 0.5
    return _parse_with_scale(match, value) if match["most"] else _parse_without_scale(match, value)


def _parse_with_scale(match: re.Match[str], value: float) -> tuple[int, Shape, float]:
    """As `_parse`, for a score that says what it is out of. Only a plain 9/10 or 3/4 may be a date or an amount."""
    most = _number(match["most"])
    share = value / most if most in _SCALES or "*" in match["most"] else math.nan
    if match["asterisks"]:
        return MARKS, Shape.SCORE, min(share, 1)
    has_unit = match["unit"] or match["last_unit"]
    if has_unit or "out" in match["link"] or not value.is_integer() or value == 0:
        return FRACTION, Shape.SCORE, share
    is_quarters = most == 4 and value < 4
    return FRACTION, Shape.AMOUNT if is_quarters else Shape.DATE, share


def _parse_without_scale(match: re.Match[str], value: float) -> tuple[int, Shape, float]:
    """As `_parse`, for asterisks, "4 stars" or a lone number."""
    if match["asterisks"]:  # More than five can only be a divider.
        return MARKS, Shape.DIVIDER, min(value / _ASTERISKS_OUT_OF, 1) if value <= 5 else math.nan
    if match["unit"]:
        return BARE, Shape.STARS, value / BARE_OUT_OF
    is_in_digits = match["number"][0].isdigit()  # A number in words is far more often a pronoun or a count.
    return BARE, Shape.NUMBER, value / BARE_OUT_OF if is_in_digits else math.nan


def _number(text: str) -> float:
    if "*" in text:
        return float(len(text))
    return float(_NUMBER_WORDS.index(text) if text in _NUMBER_WORDS else text.replace(",", "."))
