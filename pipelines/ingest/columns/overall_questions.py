"""Whether a question asks for an overall rating, by its wording.

Take away the words that every such question has ("How satisfied were you with ...") and the words for a whole ("... the
course"). What is left is its *subject*. If there is one, the question may be *narrow*: about one thing among several.

`mentions(text, *lists)` looks for the words of those lists in known/questions.toml. `folded` is a text's plain words.
"""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum

from pipelines.ingest.likert import valence
from pipelines.ingest.wording import RATING_QUESTION_WORDS, folded, is_question, mentions, word_list

_ASIDE = re.compile(r"\([^()]*\)|（[^（）]*）")
_GRID_ROW = re.compile(r"(?P<stem>.*)(?:\[(?P<bracketed>.+)\]| - (?P<dashed>.+))", re.DOTALL)
_TO_WHOM = re.compile(r" (?:to|a|para) (?:a|an|your|other|un|um|otr|outr)")  # In English, Spanish and Portuguese.
_LOWEST_POINT = re.compile(r"(?i)\b[01]\s*(?:[=:(–-]|being|is|means)\s*(?:the )?[\"'“]?([^\W\d]+(?: [^\W\d]+)?)")


class QuestionKind(IntEnum):
    """The kinds of question that ask for an overall rating, from the surest down."""

    OVERALL = 0  # "Overall, how was the course?"
    OF_THE_WHOLE = 1  # "How would you rate your stay?"
    OVERALL_OF_SOMETHING = 2  # "Overall satisfaction with the library"
    RECOMMENDATION = 3  # "Would you recommend Acme?"
    OF_AN_OFFERING = 4  # "How would you rate our service?", where nothing else is asked so.
    OF_SOMETHING = 5  # "How would you rate the pizza?", where nothing else is on a scale.


def overall_question_kinds(wordings: Sequence[str]) -> list[QuestionKind | None]:
    """Return the kind of each question, or None if it asks for no overall rating.

    `wordings` are all of a table's questions on a scale. One that has a sibling, another that is asked in the same way,
    is narrow, and so gets None.
    """
    without_asides = [_ASIDE.sub(" ", wording).strip() for wording in wordings]
    questions = _without_grid_stems(without_asides)
    kinds = [_kind_of(question) for question in questions]
    templates = Counter(zip(kinds, map(_template, questions), strict=True))  # By (kind, template).

    def has_no_sibling(kind: QuestionKind | None, question: str) -> bool:
        if kind == QuestionKind.OVERALL_OF_SOMETHING:
            return kinds.count(kind) == 1
        if kind == QuestionKind.OF_AN_OFFERING:
            word_lists = ["satisfaction"] if mentions(question, "satisfaction") else ["satisfaction", "rating"]
            return sum(mentions(wording, *word_lists) for wording in wordings) == 1
        if kind == QuestionKind.OF_SOMETHING:
            return len(wordings) == 1
        return templates[kind, _template(question)] == 1  # Unlike the ratings of day 1 and of day 2.

    return [kind if has_no_sibling(kind, question) else None for kind, question in zip(kinds, questions, strict=True)]


def counts_downwards(wording: str) -> bool:
    """Whether a question says that its 1 is the best, as German school marks are."""
    for label in _LOWEST_POINT.findall(wording):  # The "very good" of "1 = very good".
        is_praise = (valence(label) or 0) > 0
        first_word = folded(label).partition(" ")[0]
        if is_praise or first_word in ("best", "highest", "excellent"):
            return True
    return False


def _without_grid_stems(wordings: list[str]) -> list[str]:
    """Cut each row of a grid down to its own label: "Overall satisfaction [Printing]" is about printing.

    A grid is several questions with one stem, each followed by its label in brackets or after a dash.
    """
    rows = [_GRID_ROW.fullmatch(wording) for wording in wordings]
    stems = Counter(row["stem"] for row in rows if row)
    return [
        (row["bracketed"] or row["dashed"]) if row and stems[row["stem"]] > 1 else wording
        for row, wording in zip(rows, wordings, strict=True)
    ]


def _kind_of(question: str) -> QuestionKind | None:
    """Return a question's kind by its own words, or None if it asks for no overall rating."""
    if not mentions(question, *RATING_QUESTION_WORDS):
        return None
    subject = _subject(question)
    if mentions(question, "recommending"):  # In "recommend it to a friend", the friend is no subject.
        before_whom = _TO_WHOM.split(folded(question))[0]
        return None if mentions(before_whom, "aspects") else QuestionKind.RECOMMENDATION
    if mentions(question, "aspects"):  # It names one of the usual narrow subjects.
        return None
    if mentions(question, "recommended"):  # With a subject, it may be about "the recommended books".
        return None if subject else QuestionKind.RECOMMENDATION
    if mentions(question, "overall", "general"):
        is_one_word_label = " " not in subject and not is_question(question)
        is_bare_label = not subject or is_one_word_label
        if not is_bare_label and not mentions(question, "satisfaction", "rating", "wholes", "offerings"):
            return None  # "Overall, how often do you travel?"
        return QuestionKind.OVERALL_OF_SOMETHING if subject else QuestionKind.OVERALL
    if not subject and mentions(question, "wholes", "satisfaction"):
        return QuestionKind.OF_THE_WHOLE
    return QuestionKind.OF_AN_OFFERING if _is_of_an_offering(question) else QuestionKind.OF_SOMETHING


def _is_of_an_offering(question: str) -> bool:
    """Whether each word of its subject is one for a product or a service, or is a proper name."""
    # In Title Case, a capital marks no name.
    capitalised = [] if question.istitle() else [word for word in question.split()[1:] if word[0].isupper()]
    name_words = " ".join(map(folded, capitalised)).split()
    return all(mentions(word, "offerings") or word in name_words for word in _subject(question).split())


def _subject(question: str) -> str:
    """Return what a question is about: its words, less those that any request for a rating has."""
    rest = folded(question)
    for name in (*RATING_QUESTION_WORDS, "general", "wholes", "filler"):
        rest = word_list(f"asking.{name}").sub(" ", rest)
    words = (word for word in rest.split() if not word.isdecimal())
    return " ".join(word for word in words if len(word) > 2)  # Most articles and prepositions are shorter.


def _template(question: str) -> tuple[str, ...]:
    """Return the question's words, less its subject and its numbers. Sibling questions share them."""
    subject = _subject(question).split()
    return tuple(word for word in folded(question).split() if word not in subject and not word.isdecimal())
