"""The question as evidence of tone: an answer to "What should we improve?" is a complaint, unless it is a non-answer.

A question's *leaning* is the side that it asks for: complaints, praise or neither, which as a *sign* is -1, 1 or 0. It
comes from --columns, else from its wording, else from its answers in the train split. A clause's *agreement* is its
tone times that sign, so it is above 0 on the question's side. A review's *parts* are its title and its answers.

A tone nearer to 0 than NEUTRAL is neither complaint nor praise. `cues.AnswerKinds` marks, by their words, the clauses
that are non-answers ("n/a"), that deny faults ("no complaints"), that are wishes, and that are plain statements.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from schemas.arrays import BoolArray, Float32Array, Int64Array
from schemas.ragged import lengths_and_values, owners_of, spans, starts_of
from schemas.tables import NEUTRAL
from trainer.tone import cues
from trainer.tone.clauses import Clauses

ReadWording = Callable[[str], str | None]  # As `cues.asked_for`.

NO_QUESTION = -1  # That of a title, and of a review that has no parts.
_SIGNS = {"complaints": -1, "praise": 1, "neutral": 0}
# Set by hand.
_ANSWER_TONE = 0.6  # The least that an answer has on its question's side.
_PLAIN_TONE = 0.3  # That of one plain opinion word. From here, a statement keeps a tone that goes against its question.
# Set on the answers of three public surveys and two exports of pros and cons. All three are for counts of clauses.
_LEAST_CLAUSES = 10
_LEAST_AGREEING = 0.5
_LEAST_ODDS = 6
_MOST_CONTRARY = 0.3  # With more statements against it, the wording was misread.


class Question(NamedTuple):
    name: str
    wording: str
    given_leaning: str | None  # By --columns.


class Leaning(NamedTuple):
    towards: str  # "complaints", "praise" or "neutral"
    source: str  # "--columns", "wording" or "answers"


@dataclass(frozen=True)
class Asked:
    """The questions that some clauses answer."""

    questions: list[Question]
    numbers: Int64Array  # [clauses]: places in `questions`, or NO_QUESTION

    @classmethod
    def of(cls, reviews: pa.Table, sentences: Int64Array) -> Self:
        """Find the question of each clause. `sentences` has each clause's sentence, counted over all the reviews."""
        part_counts, parts = lengths_and_values(reviews["sentence_parts"])
        questions, question_of_part = distinct_questions(parts)
        sentence_counts = lengths_and_values(reviews["sentences"])[0]
        # The sentences of the reviews that have parts, and the part that holds each of them.
        has_parts = part_counts > 0
        in_parts = spans(starts_of(sentence_counts)[has_parts], sentence_counts[has_parts])
        sentence_counts_of_parts = parts.field("sentences").to_numpy()
        part_of_sentence = owners_of(sentence_counts_of_parts)

        question_of_sentence = np.full(sentence_counts.sum(), NO_QUESTION)
        question_of_sentence[in_parts] = question_of_part[part_of_sentence]
        return cls(questions, question_of_sentence[sentences])

    def openings(self, clauses: Clauses) -> Int64Array:
        """Return, for each clause, the number of the first clause of the same answer."""
        starts_review = np.diff(clauses.reviews, prepend=-1) != 0
        starts_answer = starts_review | (np.diff(self.numbers, prepend=-1) != 0)
        answer_of_clause = np.cumsum(starts_answer) - 1
        return np.flatnonzero(starts_answer)[answer_of_clause]

    def leanings(self, fitted: Mapping[str, Leaning]) -> list[Leaning]:
        return [leaning_of(question, fitted) for question in self.questions]

    def signs(self, fitted: Mapping[str, Leaning]) -> Int64Array:
        """[clauses]: -1 where the question asks for complaints, 1 for praise, and else 0."""
        return self.spread([_SIGNS[leaning.towards] for leaning in self.leanings(fitted)], otherwise=0)

    def spread(self, values: list[Any], otherwise: object) -> np.ndarray:
        """Give each clause its question's entry in `values`. NO_QUESTION, being -1, picks `otherwise` from the end."""
        return np.array([*values, otherwise])[self.numbers]


def distinct_questions(parts: pa.StructArray) -> tuple[list[Question], Int64Array]:
    """The questions of some SENTENCE_PARTs, and each part's place among them, or NO_QUESTION."""
    places: dict[Question, int] = {}
    names, wordings, leanings = (parts.field(name).to_pylist() for name in ("question", "wording", "leaning"))
    numbers = []
    for name, wording, leaning in zip(names, wordings, leanings, strict=True):
        if name is None:
            numbers.append(NO_QUESTION)
        else:
            numbers.append(places.setdefault(Question(name, wording or name, leaning), len(places)))
    return list(places), np.array(numbers, np.int64)


def stored_leanings(tone: Mapping[str, Any]) -> dict[str, Leaning]:
    """By question, from the "tone" of a model's config.json."""
    return {name: Leaning(**leaning) for name, leaning in tone["questions"].items()}


def leaning_of(
    question: Question, fitted: Mapping[str, Leaning], read_wording: ReadWording = cues.asked_for
) -> Leaning:
    """Return a question's leaning: as --columns gives it, else as it was `fitted` in training, else by its wording.

    The answers at hand are never asked, as other rows must not change a row's tone.
    """
    if question.given_leaning:
        return Leaning(question.given_leaning, "--columns")
    if question.name in fitted:
        return fitted[question.name]
    asked_for = read_wording(question.wording) or "open"
    return Leaning("neutral" if asked_for == "open" else asked_for, "wording")


def leaned(
    tones: Float32Array,
    clauses: Clauses,
    asked: Asked,
    fitted: Mapping[str, Leaning],
    embedded_kinds: Float32Array | None = None,
) -> Float32Array:
    """Return the clauses' tones, with each answer's moved to its question's side, by _ANSWER_TONE at least.

    There are two exceptions. A non-answer is never on that side, and a clause that says the opposite keeps its tone.
    `embedded_kinds` are [clauses, KINDS], from the sentence encoder if there is one.
    """
    signs = asked.signs(fitted)
    if not signs.any():
        return tones
    kinds = cues.answer_kinds(clauses, tones >= NEUTRAL, embedded_kinds)
    agreement = signs * tones
    is_non_answer = _non_answers(kinds, signs, agreement)

    # Mostly, only a plain statement can go against its question. Any clear tone can after "Nothing.", and where the
    # leaning is only what most answers do.
    is_inferred = asked.spread([leaning.source == "answers" for leaning in asked.leanings(fitted)], otherwise=False)
    opens_with_non_answer = is_non_answer[asked.openings(clauses)]
    is_clearly_against = (agreement <= -NEUTRAL) & ~kinds.is_wish
    is_contrary = np.where(is_inferred | opens_with_non_answer, is_clearly_against, _contradicts(agreement, kinds))

    new_agreement = np.where(is_contrary, agreement, np.maximum(agreement, _ANSWER_TONE))
    new_agreement = np.where(is_non_answer, np.minimum(agreement, 0), new_agreement)
    answer_tones = signs * new_agreement + 0.0  # The sum turns -0.0 into 0.0.
    return np.where(signs == 0, tones, answer_tones).astype(np.float32)


def _non_answers(kinds: cues.AnswerKinds, signs: Int64Array, agreement: np.ndarray) -> BoolArray:
    """Return which clauses do not give what their question asks for, such as "No complaints" where it asks for some."""
    asks_for_praise = signs > 0
    is_non_answer = kinds.is_non_answer | (kinds.denies_faults & (signs < 0))
    is_non_answer &= ~(asks_for_praise & (agreement >= NEUTRAL))  # "All good" does answer "What did you like?".
    is_non_answer |= asks_for_praise & kinds.is_wish & (agreement < 0)  # A wish for better is no praise.
    return is_non_answer


def fit_leanings(
    questions: list[Question],
    tones: Float32Array,
    clauses: Clauses,
    asked: Asked,
    embedded_kinds: Float32Array | None = None,
    read_wording: ReadWording = cues.asked_for,
) -> dict[str, Leaning]:
    """Return each question's leaning, by name. The clauses are a sample of the train split, with their plain `tones`.

    A leaning comes first from --columns or the wording. With enough answers, one from the wording is dropped if too
    many contradict it, and a question that has none takes the side that most of its answers are on.
    """
    kinds = cues.answer_kinds(clauses, tones >= NEUTRAL, embedded_kinds)
    says_something = ~(kinds.is_non_answer | kinds.denies_faults | np.isnan(tones))
    sides = np.where(np.abs(tones) >= NEUTRAL, np.sign(tones), 0)  # -1 for a complaint or a wish, and 1 for praise.
    sides[kinds.is_wish] = -1
    question_of_clause = asked.spread([question.name for question in asked.questions], otherwise="")

    leanings, mostly_praised = {}, []
    for question in sorted(questions, key=_sorting_key):
        leaning = leaning_of(question, fitted={}, read_wording=read_wording)
        leanings[question.name] = leaning
        is_answer = says_something & (question_of_clause == question.name)
        if question.given_leaning or is_answer.sum() < _LEAST_CLAUSES:
            continue

        sign = _SIGNS[leaning.towards]
        if sign != 0:  # Its wording takes a side, which the answers may overrule.
            if _contradicts(sign * tones, kinds)[is_answer].mean() > _MOST_CONTRARY:
                leanings[question.name] = Leaning("neutral", "answers")
            continue
        # It asks for both sides ("neutral"), for any remark ("open"), or its wording does not tell (None).
        asked_for = read_wording(question.wording)
        if asked_for in ("open", None) and _mostly(sides[is_answer], side=-1):
            leanings[question.name] = Leaning("complaints", "answers")
        elif asked_for is None and _mostly(sides[is_answer], side=1):
            mostly_praised.append(question.name)

    # Happy people praise under any question. That tells only where another question takes their complaints.
    if any(leaning.towards == "complaints" for leaning in leanings.values()):
        leanings |= dict.fromkeys(mostly_praised, Leaning("praise", "answers"))
    return leanings


def describe(leanings: Mapping[str, Leaning]) -> str:
    """A line for each question. Nothing for a lone column that asks for neither side, as it is simply the review."""
    if list(leanings.values()) in ([], [Leaning("neutral", "wording")]):
        return ""
    meanings = {"complaints": "count as complaints", "praise": "count as praise", "neutral": "may be praise or blame"}
    reasons = {"--columns": "as --columns says", "wording": "from its wording", "answers": "from what most of them say"}
    lines = [
        f"Answers to {name!r} {meanings[towards]} ({reasons[source]})." for name, (towards, source) in leanings.items()
    ]
    advice = "If that is wrong for a column, add --columns complaints=COLUMN, praise=COLUMN or neutral=COLUMN."
    return "\n".join([*lines, advice])


def _sorting_key(question: Question) -> tuple[str, str, str]:
    """Of several with one name, the last decides. That is one with a given leaning, if any has it."""
    return question.name, question.given_leaning or "", question.wording


def _contradicts(agreement: Float32Array, kinds: cues.AnswerKinds) -> BoolArray:
    """Return which clauses are short statements with a plain tone against their question's side."""
    return kinds.is_statement & (agreement <= -_PLAIN_TONE)


def _mostly(sides: np.ndarray, side: int) -> bool:
    """Whether enough of the answers' `sides`, each -1, 0 or 1, are this one, and far more than are the opposite."""
    agreeing, contrary = (sides == side).mean(), (sides == -side).mean()
    return bool(agreeing >= _LEAST_AGREEING and agreeing >= _LEAST_ODDS * contrary)
