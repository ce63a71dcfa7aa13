"""Scores that reviewers write into their text: 8/10, four out of five, ***1/2, Grade: B+, I give it a 7."""

import re
from collections.abc import Sequence

import numpy as np

from trainer.data.text import Floats

# A fraction says what it is out of. Marks (asterisks, grades) and bare numbers leave that to the writer's habit.
KINDS = 3
FRACTION, MARKS, BARE = range(KINDS)
BARE_OUT_OF = 10  # A bare number is stored as a share of this, whatever its writer meant.

_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_DIGITS = r"\d{1,3}(?:[.,]\d\d?)?"
_NUMBER = rf"(?:{_DIGITS}|{'|'.join(_WORDS)})"
_HALF = r"(?: ?(?:1/2|½)| and a half)"
_STOP = r"(?= ?[.!)]|,? (?:stars?|because|but|for|and|as|rating)\b|\W*$)"  # Not "give it 5 minutes".
# These start at a plain word or sign, which is quick to find; the number is then sought just before it.
_OUT_OF = re.compile(r"(?:/|out[ -]of|outta)[ -]?(100|10|20|4|5|ten|five|four)\b(?![/%]|[.,]\d|th)")
_OF = re.compile(rf"of (10|5|4){_STOP}")
_STARS = re.compile(r"stars?\b(?:(?<=s)(?! (?:hotel|resort|restaurant))|(?=\W*$))")
_BEFORE = re.compile(rf"(?<![\w/$])({_NUMBER})({_HALF})?\+?(?:\.\.\.)?[ -]?(?:stars? |points )?$")
_DENOMINATOR = re.compile(r"(?:\bof|outta|/) ?\w+ ?$")
_SUMMING_UP = re.compile(r"\b(?:overall|final|total)(?: \w+)? ?[:=-] ?[\d.,]+ ?$")
_ASTERISKS = re.compile(rf"(\*\**)({_HALF})? ?\(?(?:/|(?:out )?of) ?(\*{{4,10}}|4|5|four|five)")
_LAST_ASTERISKS = re.compile(rf"(?:\(|: ?)(\*{{1,5}})({_HALF})?\)?\W?$")
_GRADE = re.compile(r"(?:grade|rating|score|verdict|overall) ?[:=~-] ?([a-df])([+-]?)(?= ?[.()!]| ?$|(?<=[+-]) )")
_LAST_GRADE = re.compile(r"(?:^|[ (])([a-df])([+-])\W*$")
_GRADES = {"a": 0.9, "b": 0.7, "c": 0.5, "d": 0.3, "f": 0.1}
_LABELLED = re.compile(rf"(?:grade|rating|score|verdict|overall) ?[:=~-] ?({_DIGITS})({_HALF})?(?![\w/%]|[.,]\d)")
_GIVEN = re.compile(
    rf"(?:giv(?:e|ing)|gave|rate|gets|deserves)(?: (?:it|this|them)(?: \w+)?)?"
    rf"(?: an?(?: [a-z]+){{0,2}}?)? ({_DIGITS})({_HALF})?{_STOP}"
)
_LAST_NUMBER = re.compile(rf"[.!?-] ({_DIGITS})({_HALF})?[.!]?$")
# A number that is denied, someone else's, or a date. It is sought in the same sentence, just before the number.
_NOT_MEANT = re.compile(
    r"(?:(?:\bnot|n['’]t|\bno|\bnor|\bnever|\bhardly)(?: (?:quite|really|worth|deserve|give|it|this))*(?: an?)?"
    r"|\b(?:people|others|reviewers|critics|users|everyone|anyone)\b(?:(?!\b(?:i|my|me|we)\b)[^.!?,;:])*"
    r" (?:giv\w+|gave|rat\w+)(?: \w+){0,3}"
    r"|\b(?:went|stayed|visited|arrived|ordered|bought|came|there|here|it) on) [\d.,]+ ?$"
)
_COUNTED = re.compile(
    r" (?:people|times|of (?:the|us|them|our)|(?!stars|points|thanks)[a-z]{3,}s (?:\w+ed|were|are))\b"
)
_ENDING = 16  # Characters.


def stated_scores(texts: Sequence[str]) -> Floats:
    """[texts, KINDS]: the last score of each kind as a share of full marks, or NaN."""
    plain = (text.lower().replace('"', "").replace("★", "*") for text in texts)
    return np.array([_scores(text) for text in plain], np.float32).reshape(-1, KINDS)


def _scores(text: str) -> tuple[float, float, float]:
    fraction = _fraction(text)
    return fraction, _marks(text), _bare_number(text) / BARE_OUT_OF if np.isnan(fraction) else np.nan


def _fraction(text: str) -> float:
    """Where the parts are scored too, the one that sums them up."""
    found = []
    for match in [*_OF.finditer(text), *_OUT_OF.finditer(text)]:
        share = _number_before(text, match.start()) / _number(match[1])
        if share <= 1 and _is_meant(text, match.start()) and not _COUNTED.match(text, match.end()):
            sums_up = _SUMMING_UP.search(text, max(match.start() - 30, 0), match.start())
            found.append((bool(sums_up), match.start(), share))
    return max(found)[2] if found else np.nan


def _marks(text: str) -> float:
    ending = max(len(text) - _ENDING, 0)
    if "*" in text:
        if found := _ASTERISKS.findall(re.sub(r"\*{11,}", "", text)):
            stars, half, most = found[-1]
            return min((len(stars) + 0.5 * bool(half)) / (len(most) if "*" in most else _number(most)), 1)
        if last := _LAST_ASTERISKS.search(text, ending):
            return min((len(last[1]) + 0.5 * bool(last[2])) / 4.5, 1)  # Out of four or of five.
    if found := _GRADE.findall(text) or _LAST_GRADE.findall(text, ending):
        letter, sign = found[-1]
        return _GRADES[letter] + {"+": 0.07, "-": -0.07, "": 0}[sign]
    return np.nan


def _bare_number(text: str) -> float:
    matches = [*_LABELLED.finditer(text), *_GIVEN.finditer(text)]
    matches += _LAST_NUMBER.finditer(text, max(len(text) - _ENDING, 0))
    found = [(match.end(), _with_half(match)) for match in matches if _is_meant(text, match.end(1))]
    for match in _STARS.finditer(text):
        if not _DENOMINATOR.search(text, max(match.start() - 12, 0), match.start()) and _is_meant(text, match.start()):
            found.append((match.end(), _number_before(text, match.start())))
    return max((each for each in found if each[1] <= BARE_OUT_OF), default=(0, np.nan))[1]


def _is_meant(text: str, end: int) -> bool:
    """Whether the number that ends here is the writer's own verdict."""
    return not _NOT_MEANT.search(text, max(end - 70, 0), end)


def _number_before(text: str, end: int) -> float:
    match = _BEFORE.search(text, max(end - 30, 0), end)
    return _with_half(match) if match else np.nan


def _with_half(match: re.Match[str]) -> float:
    return _number(match[1]) + 0.5 * bool(match[2])


def _number(text: str) -> float:
    return _WORDS.index(text) if text in _WORDS else float(text.replace(",", "."))
