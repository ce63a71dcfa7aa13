"""Reads answers on a Likert scale, such as "Somewhat dissatisfied" and "Muy bueno", as ratings from 1 to 5.

An answer's *valence* is how far it is for (above 0) or against (below 0). It is that of its word for or against, times
the strength of any modifier, such as "very".
"""

from collections.abc import Collection
from functools import lru_cache

from pipelines.ingest.wording import folded, word_list

# The lists of `answering` in questions.toml. An earlier one takes its words first: "not sure" is no negation.
_LISTS = (
    *("denial", "middle", "slightly", "worst", "bad", "very", "negation", "best", "great", "passable", "fair"),
    *("extremely", "somewhat", "good", "filler"),
)
# How far from the middle a word is, and how much of that a modifier leaves. Only their order and rounding matter.
_VALENCE = {"worst": -2.5, "best": 2.5, "bad": -1, "great": 1.6, "good": 1, "passable": 0.2, "fair": -0.2}
_STRENGTH = {"extremely": 2.5, "very": 2, "somewhat": 0.7, "slightly": 0.4}
_NOT_BAD, _NOT_VERY_GOOD = 0.2, -0.8
_LONGEST_ANSWER = 60  # In characters.


def likert_scale(answers: Collection[str]) -> dict[str, float | None]:
    """Return the rating, from 1 to 5, of each answer that has a valence.

    If there are exactly five valences, on both sides of 0, they are the five points in order. Otherwise each is
    rounded.
    """
    valences = {answer: value for answer in answers if (value := valence(answer)) is not None}
    grades = sorted(set(valences.values()))
    in_order = sorted(valences, key=lambda answer: (valences[answer], answer))
    if len(grades) == 5 and grades[0] < 0 < grades[-1]:
        return {answer: grades.index(valences[answer]) + 1 for answer in in_order}
    return {answer: likert_point(answer) for answer in in_order}


def likert_point(answer: str) -> float | None:
    """Return one answer's rating from 1 to 5, or None if it cannot be graded."""
    value = valence(answer)
    return None if value is None else min(5, max(1, 3 + round(value)))


@lru_cache(maxsize=1 << 12)
def valence(answer: str) -> float | None:
    """Return how far an answer is for (above 0) or against (below 0). None if it has a word that no scale uses.

    The words of each list are struck out in turn. The lists that were `found` then give the value.
    """
    if len(answer) > _LONGEST_ANSWER:
        return None
    rest, found = folded(answer), set()
    for name in _LISTS:
        rest, count = word_list(f"answering.{name}").subn(" ", rest)
        if count and name != "filler":
            found.add(name)
    if rest.strip() or not found:
        return None
    if "middle" in found:
        return 0
    if "denial" in found:  # "Not at all".
        return -2
    # With no word for or against, the answer is for: "Definitely" means yes.
    value = next((value for name, value in _VALENCE.items() if name in found), 1)
    strength = next((strength for name, strength in _STRENGTH.items() if name in found), 1)
    if "negation" not in found:
        return value * strength
    if value < 0:  # "Not bad".
        return _NOT_BAD
    is_negated_first = word_list("answering.negation").match(folded(answer))
    if is_negated_first and strength > 1:  # "Not very good" is mild.
        return _NOT_VERY_GOOD
    return -strength  # "Not good", or the stronger "definitely not".
