"""Whether a question asks for an overall verdict, by its wording.

Take away the words that every such question has ("How satisfied were you with ...") and the words for a whole
("... the course"). If a subject is left, the question may be a narrow one.
"""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum

from pipelines.ingest.likert import valence
from pipelines.ingest.wording import VERDICT_WORDS, folded, is_question, mentions, word_list

_ASIDE = re.compile(r"\([^()]*\)|（[^（）]*）")
_GRID_ROW = re.compile(r"(?P<stem>.*)(?:\[(?P<bracketed>.+)\]| - (?P<dashed>.+))", re.DOTALL)
_LOWEST_POINT = re.compile(r"(?i)\b[01]\s*(?:[=:(–-]|being|is|means)\s*(?:the )?[\"'“]?([^\W\d]+(?: [^\W\d]+)?)")


class Verdict(IntEnum):
    """From the surest down."""

    OVERALL = 0  # "Overall, how was the course?"
    OF_THE_WHOLE = 1  # "How would you rate your stay?"
    OVERALL_OF_SOMETHING = 2  # "Overall satisfaction with the library"
    RECOMMENDATION = 3  # "Would you recommend Acme?"
    OF_AN_OFFERING = 4  # "How would you rate our service?", where nothing else is asked so.
    OF_SOMETHING = 5  # "How would you rate the pizza?", where nothing else is on a scale.


def verdicts_asked(wordings: Sequence[str]) -> list[Verdict | None]:
    """For each of a table's questions on a scale. None is a narrow question, or no verdict at all."""
    questions = _without_grid_stems([_ASIDE.sub(" ", wording).strip() for wording in wordings])
    verdicts = [_verdict(question) for question in questions]
    forms = Counter(zip(verdicts, map(_form, questions), strict=True))

    def stands_alone(verdict: Verdict | None, question: str) -> bool:
        if verdict == Verdict.OVERALL_OF_SOMETHING:
            return verdicts.count(verdict) == 1
        if verdict == Verdict.OF_AN_OFFERING:
            kinds = ["satisfaction"] if mentions(question, "satisfaction") else ["satisfaction", "rating"]
            return sum(mentions(wording, *kinds) for wording in wordings) == 1
        if verdict == Verdict.OF_SOMETHING:
            return len(wordings) == 1
        return forms[verdict, _form(question)] == 1  # Unlike the ratings of day 1 and of day 2.

    return [
        verdict if stands_alone(verdict, question) else None
        for verdict, question in zip(verdicts, questions, strict=True)
    ]


def counts_downwards(wording: str) -> bool:
    """Whether a question says that its 1 is the best, as German school marks are."""
    for label in _LOWEST_POINT.findall(wording):
        value = valence(label)
        if (value or 0) > 0 or folded(label).partition(" ")[0] in ("best", "highest", "excellent"):
            return True
    return False


def _without_grid_stems(wordings: list[str]) -> list[str]:
    """Each row of a grid speaks for itself: "Overall satisfaction [Printing]" is about printing."""
    rows = [_GRID_ROW.fullmatch(wording) for wording in wordings]
    stems = Counter(row["stem"] for row in rows if row)
    return [
        row["bracketed"] or row["dashed"] if row and stems[row["stem"]] > 1 else wording
        for row, wording in zip(rows, wordings, strict=True)
    ]


def _verdict(question: str) -> Verdict | None:
    if not mentions(question, *VERDICT_WORDS):
        return None
    subject = _subject(question)
    if mentions(question, "recommending"):  # Of what follows "recommend it to", nothing is the subject.
        before_whom = re.split(r" (?:to|a|para) (?:a|an|your|other|un|um|otr|outr)", folded(question))[0]
        return None if mentions(before_whom, "aspects") else Verdict.RECOMMENDATION
    if mentions(question, "aspects"):
        return None
    if mentions(question, "recommended"):
        return None if subject else Verdict.RECOMMENDATION
    if mentions(question, "overall", "general"):
        is_bare_label = not subject or (" " not in subject and not is_question(question))
        if not is_bare_label and not mentions(question, "satisfaction", "rating", "wholes", "offerings"):
            return None  # "Overall, how often do you travel?"
        return Verdict.OVERALL_OF_SOMETHING if subject else Verdict.OVERALL
    if not subject and mentions(question, "wholes", "satisfaction"):
        return Verdict.OF_THE_WHOLE
    return Verdict.OF_AN_OFFERING if _is_of_an_offering(question) else Verdict.OF_SOMETHING


def _is_of_an_offering(question: str) -> bool:
    """Whether its subject is a product, a service or a proper name."""
    names = [] if question.istitle() else [folded(word) for word in question.split()[1:] if word[0].isupper()]
    return all(mentions(word, "offerings") or word in " ".join(names).split() for word in _subject(question).split())


def _subject(question: str) -> str:
    rest = folded(question)
    for name in (*VERDICT_WORDS, "general", "wholes", "filler"):
        rest = word_list(f"asking.{name}").sub(" ", rest)
    words = (word for word in rest.split() if not word.isdecimal())
    return " ".join(word for word in words if len(word) > 2)  # Most articles and prepositions are shorter.


def _form(question: str) -> tuple[str, ...]:
    """The question less its subject and its numbers."""
    subject = _subject(question).split()
    return tuple(word for word in folded(question).split() if word not in subject and not word.isdecimal())
