"""Ratings as people write them."""

import math
import re

import pyarrow as pa

from pipelines.ingest.cells import BLANKS, NARROW, as_text, map_distinct

_RATING = re.compile(
    r"""
    (?:rated|rating)?:?\s*
    (?P<number>[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d{1,2})?)?\s*(?P<half>½|(?<=\s)1/2)?
    [\s-]*(?:stars?|[★⭐*])?\s*
    (?:(?:/|out\ of|of|von|sur|de|su|van)\s*(?P<top>\d+(?:[.,]0+)?))?
    \s*(?:stars?|bubbles?|points?|sternen?|étoiles?|estrellas?|stelle|sterren)?\.?
    """,
    re.VERBOSE,
)
_GLYPHS = re.compile(r"(?P<full>[★⭐*]*)(?P<half>½?)☆*")
_WORDS = {"false": "0", "true": "1", "one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}


def parse_ratings(cells: pa.Array, out_of: float | None = None) -> pa.Array:
    """Null where a cell is blank, and NaN where it holds something that is no rating."""
    return map_distinct(as_text(cells), lambda cell: parse_rating(cell, out_of), pa.float64())


def parse_rating(cell: str, out_of: float | None = None) -> float | None:
    """Among ratings `out_of` 5, "4/10" is no rating."""
    text = _tidy(cell)
    if text in BLANKS:
        return None
    if len(text) > 60:
        return math.nan
    word, space, rest = text.partition(" ")
    text = _WORDS.get(word, word) + space + rest
    if match := _GLYPHS.fullmatch(text.replace(" ", "")):
        return len(match["full"]) + 0.5 * len(match["half"])
    match = _RATING.fullmatch(text)
    if not match or not match["number"]:
        return math.nan
    if out_of and match["top"] and _number(match["top"]) != out_of:
        return math.nan
    rating = _number(match["number"]) + 0.5 * bool(match["half"])
    # Rounding undoes float32, which holds 4.1 as 4.0999999; adding 0 undoes a negative zero.
    return round(rating, 5) + 0.0


def is_rating(cell: str) -> bool:
    rating = parse_rating(cell)
    return rating is not None and not math.isnan(rating)


def stated_top(cell: str) -> float | None:
    """The 5 of "4 out of 5"."""
    match = _RATING.fullmatch(_tidy(cell)[:60])
    return _number(match["top"]) if match and match["top"] else None


def _tidy(cell: str) -> str:
    return " ".join(cell.translate(NARROW).lower().replace("−", "-").replace("\ufe0f", "").split()).removeprefix("'")


def _number(text: str) -> float:
    return float(text.replace(",", "."))
