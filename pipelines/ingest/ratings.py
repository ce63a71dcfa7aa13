"""Reads ratings as people write them: "4", "4/5", "four stars", "★★★★" or "Very good".

A *verdict* is a rating for or against, such as "Recommended" or "No". A *Likert* answer is a grade in words, such as
"Somewhat satisfied", and its *valence* is how far it is for (above 0) or against. The words for these are in known/.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import pyarrow as pa

from pipelines.ingest.cells import BLANKS, NARROW, as_text, map_distinct
from pipelines.ingest.known import known
from pipelines.ingest.likert import likert_point, likert_scale, valence

READABLE_SHARE = 0.9  # Of the answers on a scale. Some respondents write in their own.
MOST_ANSWERS = 25  # The different ones on a scale in words.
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
    rf"(?:\s*(?:/|{_WORDS['out_of']})\s*(?P<top>\d+)(?: (?:{_WORDS['unit']}).*)?| ?[-–:=(] ?[^\W\d]\D*| rating|\))?"
)
_GLYPHS = re.compile(r"(?P<full>[★⭐*]*)(?P<half>½?)☆*")
_NUMBERS = {word: number for number, words in _WORDS["numbers"].items() for word in words.split()}
_VERDICTS = {word.strip(): float(value) for value, words in _WORDS["verdicts"].items() for word in words.split("|")}


def parse_ratings(cells: pa.Array, words: Mapping[str, float | None], out_of: float | None) -> pa.Array:
    """Parse a column: null where a cell is blank, and NaN where it holds something that is no rating."""
    return map_distinct(as_text(cells), lambda cell: parse_rating(cell, words, out_of), pa.float64())


def parse_rating(
    cell: str, words: Mapping[str, float | None] | None = None, out_of: float | None = None
) -> float | None:
    """Return a cell's rating: None if it is blank or says "not rated", and NaN if it cannot be read.

    `words` has the ratings of the column's answers in words. Among ratings `out_of` 5, "4/10" cannot be read.
    """
    text = tidy_rating(cell)
    if words and text in words:
        return words[text]
    if _is_unrated(text):
        return None
    if words and likert_point(text) and _is_likert(words):  # A rare answer, which the sample lacked.
        return likert_point(text)
    if text in _VERDICTS:
        has_scale_in_words = any((words or {}).values())  # On that, a verdict's number would mean something else.
        return math.nan if has_scale_in_words else _VERDICTS[text]
    if match := _GLYPHS.fullmatch(text.replace(" ", "")):  # "★★★½☆"
        return len(match["full"]) + 0.5 * len(match["half"])
    match = _match(text) or _LABELLED.fullmatch(text)
    if not match:
        return math.nan
    is_on_another_scale = out_of and match["top"] and _number(match["top"]) != out_of
    if is_on_another_scale:
        return math.nan
    # Rounding undoes float32, which holds 4.1 as 4.0999999; adding 0 undoes a negative zero.
    return round(_number(match["number"]) + (0.5 if match["half"] else 0), 5) + 0.0


def is_unreadable_rating(cell: str, words: Mapping[str, float | None]) -> bool:
    """Whether a cell is neither a rating, nor blank, nor says "not rated"."""
    rating = parse_rating(cell, words)
    return rating is not None and math.isnan(rating)


def is_rating(cell: str) -> bool:
    """Whether a cell reads as a rating with no help from its column: a number, stars, or a word for or against."""
    text = tidy_rating(cell)
    if text in BLANKS:
        return False
    return bool(text in _VERDICTS or _GLYPHS.fullmatch(text.replace(" ", "")) or _match(text))


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with no words but a rating's."""
    return any(map(str.isdigit, cell[:60])) and is_rating(cell)


def is_for_or_against(cell: str) -> bool:
    return tidy_rating(cell) in _VERDICTS


def is_clear_verdict(cell: str) -> bool:
    """Whether a cell can only be a verdict, as "Positive" can. Short words such as "Yes" could answer anything."""
    return is_for_or_against(cell) and len(tidy_rating(cell)) > 5


def stated_top(cell: str) -> float | None:
    """Return the 5 of "4 out of 5", or None if the cell states no top."""
    match = _match(tidy_rating(cell)) or _LABELLED.fullmatch(tidy_rating(cell))
    return _number(match["top"]) if match and match["top"] else None


def is_stated_rating(text: str) -> bool:
    """Whether a text says "Five Stars" or "4.0 out of 5 stars", and no more. A bare "5" or "five" does not count."""
    return not text.strip().isdecimal() and tidy_rating(text) not in _NUMBERS and _match(tidy_rating(text)) is not None


def rating_words_of(cells: Iterable[str]) -> dict[str, float | None]:
    """Return the rating that each answer stands for, if the cells are the words of one scale, such as poor to good.

    A known set of words is tried first, and then the Likert grades. Answers that all hold a number go by their words
    only if the numbers run from good to bad. The result is empty if the answers are no such scale, or need none because
    they are plain numbers or verdicts.
    """
    counts: Counter[str] = Counter()
    for cell, count in Counter(cells).items():
        if not _is_unrated(tidy_rating(cell)):
            counts[tidy_rating(cell)] += count
    if counts.keys() <= _VERDICTS.keys() or len(counts) > MOST_ANSWERS:
        return {}
    for known_scale in _WORDS["sets"]:  # Each has the rating of each of its words.
        if counts.keys() <= known_scale.keys():
            return dict(known_scale)
    in_words = [text for text in counts if not any(map(str.isdigit, text))]
    if not in_words:
        return _reversed_scale(counts)
    scale = likert_scale(in_words)
    if scale.keys() <= _VERDICTS.keys():  # Yes and no, and what some wrote in.
        return {}
    return scale if sum(counts[text] for text in scale) >= READABLE_SHARE * counts.total() else {}


def _reversed_scale(answers: Collection[str]) -> dict[str, float | None]:
    """Rate answers such as "1 - Very satisfied", if their labels show that the numbers run from good to bad.

    Where every point has a label that can be graded, the labels give the ratings. Where some have none, as when only
    the ends are labelled, the numbers are turned round. An answer beyond the graded ones, such as "6 - No opinion", is
    not rated. The result is empty if the numbers run upwards, and then they count as they are.
    """
    labels = {answer: answer.lstrip("0123456789").strip(" -–:=.()") for answer in answers if answer[0].isdigit()}
    if len(labels) < len(answers):
        return {}
    numbers = {answer: _leading_number(answer) for answer in labels}
    by_number = sorted(labels, key=lambda answer: (numbers[answer], answer))
    valences = {answer: value for answer in by_number if (value := valence(labels[answer])) is not None}
    if len(valences) < 2:
        return {}
    first, *_, last = valences
    if valences[first] <= valences[last]:
        return {}
    points = [answer for answer in labels if numbers[first] <= numbers[answer] <= numbers[last]]
    if len(points) == len(valences):
        scale = likert_scale(labels.values())
        return {answer: scale.get(label) for answer, label in labels.items()}
    both_ends = numbers[first] + numbers[last]
    return {answer: both_ends - numbers[answer] if answer in points else None for answer in labels}


def _leading_number(answer: str) -> int:
    digits = re.match(r"\d+", answer)
    return int(digits[0]) if digits else 0


def _is_likert(words: Mapping[str, float | None]) -> bool:
    """Whether every word has the rating that `likert_point` gives it, so that it may rate other words too."""
    graded = {word: worth for word, worth in words.items() if worth is not None}
    return bool(graded) and all(likert_point(word) == worth for word, worth in graded.items())


def _is_unrated(text: str) -> bool:
    return text in BLANKS or re.fullmatch(_WORDS["unrated"], text) is not None


def tidy_rating(cell: str) -> str:
    """Return a cell in the form that ratings are matched in: lower case, single spaces and ASCII signs."""
    text = cell[:100].translate(NARROW).lower().replace("−", "-").replace("\ufe0f", "")
    text = " ".join(text.split()).removeprefix("'")
    if "_" in text and (spaced := text.replace("_", " ")) in _VERDICTS:  # As a program spells it: NOT_RECOMMENDED.
        return spaced
    return text


def _match(text: str) -> re.Match[str] | None:
    """Match a tidied cell that is a number with only a rating's words, such as "four stars" or "4/5"."""
    word, space, rest = text.partition(" ")
    in_digits = _NUMBERS.get(word, word) + space + rest
    return _RATING.fullmatch(in_digits) if len(text) <= 60 else None


def _number(text: str) -> float:
    return float(text.replace(",", "."))
