"""Labelled examples for the judge, which tells a writer's score from a date or a count.

Each line of examples.txt is a template, such as "I give it {fraction}". It is made into several variants, with other
scores in its slots and at other places in a review. An aside is a clause that says nothing of the score.
"""

import re
from pathlib import Path
from random import Random
from typing import NamedTuple

import pyarrow as pa

from trainer.models.palate.stated.candidates import Candidate, find_candidates

VARIANTS = 8  # Of each line.
# The score of a part counts where no other is stated, so it is to pass, but by less.
_PROBABILITIES = {"[stated]": 1.0, "[part]": 0.8, "[other]": 0.0}
_SLOTS = {
    "date": ["9/10", "8/10", "3/10", "10/10", "4/5", "5/5", "1/5"],
    "amount": ["3/4", "1/4"],
    "fraction": ["8/10", "10/10", "4/5", "3/10", "7.5/10", "6 out of 10", "5 out of 5"],
    "stars": ["4 stars", "five stars", "3 star", "2.5 stars"],
    "number": ["7", "3", "10", "8", "6.5"],
    "grade": ["B+", "A-", "C+"],
    "letter": ["A", "B", "D"],
    "asterisks": ["***", "****", "**"],
    "": ["8/10", "10/10", "2/5", "7.5/10", "9 out of 10", "** out of ****", "4 stars", "5 stars", "one star"],
}
_FILLER = "Here is a sentence with no score."
_SENTENCES_AFTER = [0, 0, 0, 0, 1, 2, 8, 8]  # One for each variant.
_ASIDE_BEFORE, _ASIDE_AFTER, _OPENING = 0.4, 0.2, 0.15  # Shares of the variants.
_JOINS_BEFORE = [", ", ", ", " - ", "... ", ", and ", " and ", ", so ", " so ", ", but ", " "]
_JOINS_AFTER = [", ", " - ", " and ", ", and ", " because ", "... "]


class Example(NamedTuple):
    candidate: Candidate
    probability: float  # That it is the writer's score.
    line: str


def written_examples() -> list[Example]:
    sections = _sections()
    examples: list[Example] = []
    for heading, probability in _PROBABILITIES.items():
        for line in sections[heading]:
            random = Random(line)  # So a change to one line leaves the others' variants as they were.
            reviews = pa.array([_review(line, variant, sections["[asides]"], random) for variant in range(VARIANTS)])
            candidates = [candidate for candidate in find_candidates(reviews) if candidate.is_on_a_scale]
            examples += [Example(candidate, probability, line) for candidate in candidates]
    return examples


def _sections() -> dict[str, list[str]]:
    """Return the lines of examples.txt under each of its headings."""
    sections: dict[str, list[str]] = {}
    for line in Path(__file__).with_name("examples.txt").read_text(encoding="utf-8").splitlines():
        if re.fullmatch(r"\[\w+\]", line):
            section = sections.setdefault(line, [])
        elif line and not line.startswith("#"):
            section.append(line)
    return sections


def _review(line: str, variant: int, asides: list[str], random: Random) -> list[str]:
    """Return the sentences of one variant of a line.

    In a line, " | " ends a sentence, "^" opens the review, "$" closes it, and ">" means that much more follows. Scores
    and other numbers get the same places and asides, so that the judge does not learn to go by those alone.
    """
    text = re.sub(r"\{(\w*)\}", lambda slot: random.choice(_SLOTS[slot[1]]), line.strip("^$> "))
    opens, closes = line.startswith("^"), line.endswith("$")
    is_one_sentence = " | " not in line
    starts_with_bare_score = line.startswith(("{number}", "{letter}", "{asterisks}"))
    takes_asides = is_one_sentence and not opens and not starts_with_bare_score
    if takes_asides and random.random() < _ASIDE_BEFORE:
        text = random.choice(asides) + random.choice(_JOINS_BEFORE) + _uncapitalised(text)
    if takes_asides and not closes and not text.endswith("?") and random.random() < _ASIDE_AFTER:
        text = f"{text.rstrip('.!')}{random.choice(_JOINS_AFTER)}{random.choice(asides)}."
    if closes:
        sentences_after = 0
    elif opens or line.endswith(">"):
        sentences_after = random.choice([2, 8])
    else:
        sentences_after = _SENTENCES_AFTER[variant]
    comes_first = opens or (not closes and random.random() < _OPENING)
    sentences_before = [] if comes_first else [_FILLER]
    return sentences_before + text.split(" | ") + [_FILLER] * sentences_after


def _uncapitalised(text: str) -> str:
    """Put the first letter in lower case, unless the second word has a capital too, as in a title."""
    return text if re.match(r"\w+ [A-Z]", text) else text[0].lower() + text[1:]
