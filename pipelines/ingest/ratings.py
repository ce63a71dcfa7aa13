"""Ratings as people write them."""

import math
import re
from collections.abc import Iterable, Mapping

import pyarrow as pa

from pipelines.ingest.cells import BLANKS, NARROW, as_text, map_distinct
from pipelines.ingest.known import known

_WORDS = known("values")["rating"]
_RATING = re.compile(
    rf"(?:{_WORDS['lead_in']})?:?\s*"
    r"(?P<number>[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d\d?)?)\s*(?P<half>½|(?<=\s)1/2)?"
    rf"[\s-]*(?:{_WORDS['unit']})?\s*"
    rf"(?:(?:/|{_WORDS['out_of']})\s*(?P<top>\d+(?:[.,]0+)?)\s*(?:{_WORDS['unit']})?)?\.?"
)
# In a column that is known to hold ratings, any words may label the number: "Overall 4/5", "3 - OK", "bubble_40".
_LABELLED = re.compile(
    r"(?:[^\W\d][^\d+-]{0,30}|5つ星のうち)?(?P<number>\d\d?(?:[.,]\d)?)(?P<half>)"
    rf"(?:\s*(?:/|{_WORDS['out_of']})\s*(?P<top>\d+)(?: (?:{_WORDS['unit']}).*)?| ?[-–:=(] ?[^\W\d]\D*| rating)?"
)
_GLYPHS = re.compile(r"(?P<full>[★⭐*]*)(?P<half>½?)☆*")
_NUMBERS = {word: number for number, words in _WORDS["numbers"].items() for word in words.split()}
_VERDICTS = {word.strip(): float(value) for value, words in _WORDS["verdicts"].items() for word in words.split("|")}


def parse_ratings(cells: pa.Array, words: Mapping[str, float | None], out_of: float | None) -> pa.Array:
    """Null where a cell is blank, and NaN where it holds something that is no rating."""
    return map_distinct(as_text(cells), lambda cell: parse_rating(cell, words, out_of), pa.float64())


def parse_rating(
    cell: str, words: Mapping[str, float | None] | None = None, out_of: float | None = None
) -> float | None:
    """Among ratings `out_of` 5, "4/10" is no rating."""
    text = tidy(cell)
    if words and text in words:
        return words[text]
    if text in BLANKS or re.fullmatch(_WORDS["unrated"], text):
        return None
    if text in _VERDICTS:
        return math.nan if any((words or {}).values()) else _VERDICTS[text]
    if match := _GLYPHS.fullmatch(text.replace(" ", "")):
        return len(match["full"]) + 0.5 * len(match["half"])
    match = _match(text) or _LABELLED.fullmatch(text)
    if not match or (out_of and match["top"] and _number(match["top"]) != out_of):
        return math.nan
    # Rounding undoes float32, which holds 4.1 as 4.0999999; adding 0 undoes a negative zero.
    return round(_number(match["number"]) + 0.5 * bool(match["half"]), 5) + 0.0


def is_rating(cell: str) -> bool:
    """Whether it could be nothing else."""
    text = tidy(cell)
    return bool(
        text and text not in BLANKS and (text in _VERDICTS or _GLYPHS.fullmatch(text.replace(" ", "")) or _match(text))
    )


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with no words but a rating's."""
    return any(map(str.isdigit, cell[:60])) and is_rating(cell)


def is_for_or_against(cell: str) -> bool:
    return tidy(cell) in _VERDICTS


def is_verdict(cell: str) -> bool:
    """As "Positive" and "Not recommended" are. "Yes" and "true" could answer anything."""
    return is_for_or_against(cell) and len(tidy(cell)) > 5


def stated_top(cell: str) -> float | None:
    """The 5 of "4 out of 5"."""
    match = _match(tidy(cell)) or _LABELLED.fullmatch(tidy(cell))
    return _number(match["top"]) if match and match["top"] else None


def is_stated_rating(text: str) -> bool:
    """Whether a text says "Five Stars" or "4.0 out of 5 stars", and no more."""
    return not text.strip().isdecimal() and tidy(text) not in _NUMBERS and _match(tidy(text)) is not None


def word_set(cells: Iterable[str]) -> dict[str, float | None]:
    """The worth of graded words, such as poor and good, if these cells are all of one known set."""
    used = set(map(tidy, cells))
    sets = (words for words in _WORDS["sets"] if used <= words.keys() and not used <= _VERDICTS.keys())
    return next(sets, {})


def tidy(cell: str) -> str:
    text = cell[:100].translate(NARROW).lower().replace("−", "-").replace("\ufe0f", "")
    return " ".join(text.split()).removeprefix("'")


def _match(text: str) -> re.Match[str] | None:
    word, space, rest = text.partition(" ")
    return _RATING.fullmatch(_NUMBERS.get(word, word) + space + rest) if len(text) <= 60 else None


def _number(text: str) -> float:
    return float(text.replace(",", "."))
