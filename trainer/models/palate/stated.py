"""Scores that reviewers write into their text: 8/10, four out of five, ***1/2, Grade: B+, I give it a 7."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import BoolArray, Float32Array
from trainer.models.palate.verdicts import REACH, Mention, Rank, Shape, is_negative, rank

# A fraction says what it is out of. Marks (asterisks, grades) and bare numbers leave that to the writer's habit.
KINDS = 3
FRACTION, MARKS, BARE = range(KINDS)
BARE_OUT_OF = 10  # A bare number is stored as a share of this, whatever its writer meant.

_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_NUMBER = rf"(?:\d{{1,4}}(?:[.,]\d\d?)?(?!\d)|(?:{'|'.join(_WORDS)})\b)"
_SCALES = {4, 5, 10, 20, 100}
_GRADES = {"a": 0.9, "b": 0.7, "c": 0.5, "d": 0.3, "f": 0.1}
_SIGNS = {"+": 0.07, "-": -0.07, "": 0}
_MIDDLING = 0.45, 0.65  # A score between these contradicts no words.
_ASTERISKS_OUT_OF = 4.5  # Four or five, where the writer does not say.

_MAY_SCORE = re.compile(
    r"\b\d\d?\b|\d[/os]|/\d|\*|★|[efnortx].[Ss]tars?\b|STAR|t of [tf][eio]|T OF|\b[A-Fa-f][+-]\B|[:=-] ?[A-F]\b",
    re.ASCII,  # As Arrow reads it.
)
_SIGN_OF_SCORE = re.compile(r"[0-9*★+:=-]")
_FEW_SENTENCES = 100
_SCORE = re.compile(
    rf"""(?<![\w*])(?=[\d*]|[a-df][^a-z]|[a-df]$|[efnostz][eniowh])(?:
        (?:(?P<number>{_NUMBER})|(?P<asterisks>\*{{1,10}}(?![*a-z])))
        (?P<half>\ ?(?:1/2|½)|[ -]and[ -]a[ -]half)?\+?(?P<unit>[ -]?(?:stars?\b|\ points\b(?=\ out)|(?<=\d)\*+))?
        (?:(?:\.\.\.)?[ -]?(?P<bracket>\()?(?P<link>/|out[ -]?of|outta|of)(?:\ (?:a\ )?possible)?[ -]?
           (?P<most>{_NUMBER}|\*{{4,10}})(?P<last_unit>[ -]?stars?\b)?(?(bracket)\)?))?
      | (?P<letter>[a-df])(?P<sign>[+-](?![\w-])|(?=\ ?[.()!]|\s*$))
    )""",
    re.VERBOSE,
)
# "İ" is the one letter that grows in lower case, which would shift the text against its written form.
_PLAIN_SIGNS = str.maketrans(dict(zip("★’´−–İ", "*''--I", strict=True)) | {"“": "", "”": "", "…": "..."})
_DIGITS_RUN_ON = re.compile(r"[a-z%/]|[-.,:]\d| - \d+/\d")


class Stated(NamedTuple):
    scores: Float32Array  # [reviews, KINDS]: each kind's verdict as a share of full marks, or NaN
    unmeant: BoolArray  # [sentences]: has what looks like a score but is no verdict, or a negative score


def stated_scores(sentences: pa.ListArray, languages: pa.ChunkedArray | None = None) -> Stated:
    """Each review's last verdict of each kind; where the parts are scored too, the one that sums them up.

    The evidence is English. In another language a score among words is left to the text models.
    """
    flat, offsets = sentences.flatten(), sentences.offsets.to_pylist()
    starts = [offset - offsets[0] for offset in offsets]
    scores, unmeant = np.full((len(sentences), KINDS), np.nan, np.float32), np.zeros(len(flat), np.bool_)
    best: dict[tuple[int, int], Rank] = {}
    for row in _sieve(flat):
        review = bisect_right(starts, row) - 1
        is_english = languages is None or languages[review].as_py() in ("en", None)
        if not is_english and any(map(str.isalpha, flat[row].as_py())):
            continue
        previous = (flat[row - 1].as_py() or "")[-REACH:].lower() if row > starts[review] else ""
        for kind, mention in _mentions(_plain(flat[row].as_py()), previous, row + 1 == starts[review + 1]):
            negative = kind != MARKS and is_negative(mention)
            found = rank(mention) if mention.share <= (math.inf if negative else 1) else Rank.NONE
            if found >= best.get((review, kind), Rank.PART):
                best[review, kind], scores[review, kind] = found, 0 if negative else mention.share
            if negative if found else mention.shape is not Shape.PLAIN:
                unmeant[row] = True
    for review, kind in best:
        if kind == FRACTION:  # It says what a bare number leaves open.
            scores[review, BARE] = np.nan
    return Stated(scores, unmeant)


def distances(scores: Float32Array, places: Float32Array) -> Float32Array:
    """[reviews, KINDS]: how far each score lies from its review's place on the scale, from 0 to 1. NaN for none."""
    gaps: Float32Array = np.abs(scores - places[:, None])
    as_of_five = np.where(scores[:, BARE] <= 5 / BARE_OUT_OF, scores[:, BARE] * BARE_OUT_OF / 5, np.nan)
    gaps[:, BARE] = np.fmin(gaps[:, BARE], np.abs(as_of_five - places))
    gaps[(scores > _MIDDLING[0]) & (scores < _MIDDLING[1])] = 0
    return gaps


def _sieve(sentences: pa.StringArray) -> list[int]:
    """The rows that may hold a score. Arrow compiles its pattern on every call, which a few rows do not repay."""
    if len(sentences) > _FEW_SENTENCES:
        return pc.indices_nonzero(pc.match_substring_regex(sentences, _MAY_SCORE.pattern)).to_pylist()
    return [
        row
        for row, text in enumerate(sentences.to_pylist())
        if text
        and (_SIGN_OF_SCORE.search(text) or "tar" in text or "t of " in text or "STAR" in text or "T OF" in text)
        and _MAY_SCORE.search(text)
    ]


def _plain(sentence: str) -> str:
    text = " ".join(sentence.split()).replace('"', "")
    return text if text.isascii() else text.translate(_PLAIN_SIGNS)


def _mentions(written: str, previous: str, is_last: bool) -> Iterator[tuple[int, Mention]]:
    """Whatever has the shape of a score, with its kind."""
    text = written.lower()
    for match in _SCORE.finditer(text):
        start, end = match.span()
        kind, share, shape = _read(match)
        if (shape is Shape.PLAIN and share > 1) or (match[0] == "*" and not text.endswith(("(*)", ": *"))):
            continue  # A count, a bullet or a footnote.
        if _DIGITS_RUN_ON.match(text, end) or text[start - 1 : start] in ("/", "$", "£", "€", "#"):
            share = math.nan  # Part of a date, a time or a price.
        lead = slice(max(start - REACH, 0), start)
        yield kind, Mention(shape, share, text[lead], written[lead], text[end : end + REACH], previous, is_last)


def _read(match: re.Match[str]) -> tuple[int, float, Shape]:
    """The kind, the share of full marks (NaN on no known scale) and the shape."""
    if match["letter"]:
        return MARKS, _GRADES[match["letter"]] + _SIGNS[match["sign"]], Shape.MARK if match["sign"] else Shape.PLAIN
    value = _number(match["number"] or match["asterisks"]) + 0.5 * bool(match["half"])
    unit = match["unit"] or match["last_unit"]
    if not match["most"]:
        if match["asterisks"]:
            return MARKS, min(value / _ASTERISKS_OUT_OF, 1) if value <= 5 else math.nan, Shape.MARK
        if not unit:  # A number in words is far more often a pronoun or a count.
            return BARE, value / BARE_OUT_OF if match["number"][0].isdigit() else math.inf, Shape.PLAIN
        return BARE, value / BARE_OUT_OF, Shape.STARS
    most = _number(match["most"])
    share = value / most if most in _SCALES or "*" in match["most"] else math.nan
    if match["asterisks"]:
        return MARKS, min(share, 1), Shape.SCORE
    could_be_other = match["link"] in ("/", "of") and value.is_integer() and value > 0 and not unit
    if not could_be_other:
        return FRACTION, share, Shape.SCORE
    return FRACTION, share, Shape.AMOUNT if most == 4 and value < 4 else Shape.DATE


def _number(text: str) -> float:
    if "*" in text:
        return len(text)
    return _WORDS.index(text) if text in _WORDS else float(text.replace(",", "."))
