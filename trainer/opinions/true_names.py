"""Gives each discovered problem the most concrete name that is true of the clauses that it counts.

A group often holds every complaint about one subject, while a phrase from one of its clauses states a single fault.
So three kinds of name compete: that quoted phrase, a written name from the catalogue, and "Complaints about" the
group's subject. A logistic regression estimates the share of the group that each is true of.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import expit

from schemas.arrays import Float32Array, Int64Array
from schemas.languages import language
from trainer.opinions.catalogue import Catalogue
from trainer.opinions.complaints import Complaints
from trainer.opinions.embedder import Embedder
from trainer.opinions.kinds import KINDS
from trainer.opinions.sample import Sample
from trainer.opinions.subjects import Subject, Subjects

Kind = Literal["quoted", "written", "subject"]


class Features(NamedTuple):
    """Each is a mean over the clauses of a group."""

    intercept: float
    support: float  # The catalogue's probability of a written name, or else the share that has the name's words.
    word_cosine: float  # To the name, of TF-IDF vectors.
    meaning_cosine: float  # To the name, in the catalogue's whitened space.
    log_length: float  # In characters. Long clauses stray from any name.
    tone: float
    fact: float  # The probability that a clause only states a fact.


# Fitted by benchmarks.problem_names, on 176 problems of eleven public inputs whose names were model-labelled.
COEFFICIENTS: dict[Kind, Features] = {
    "quoted": Features(
        intercept=-1.39, support=0.18, word_cosine=1.62, meaning_cosine=2.92, log_length=-0.50, tone=-2.20, fact=-0.46
    ),
    "written": Features(
        intercept=-1.68, support=3.62, word_cosine=3.85, meaning_cosine=1.62, log_length=-0.39, tone=-1.64, fact=0.89
    ),
    "subject": Features(
        intercept=4.48, support=0.71, word_cosine=-0.18, meaning_cosine=0.24, log_length=-1.23, tone=-1.96, fact=-0.25
    ),
}
# These were chosen on the same problems. A name that says what goes wrong may be true of so much less of the group
# than its subject is. A broad one says less.
CONCRETE_BONUS, BROAD_BONUS = 0.25, 0.15
_LEAST_SHARE_FOR_BONUS = 0.6
LEAST_TRUE_SHARE = 0.5  # A name that is true of less makes no headline.
_LEAST_SHARE_OF_AN_EXAMPLE = 0.4  # Of a name that opens its subject's: "Seats are cramped, and other complaints..."
# Set by reading the closest pairs of eleven public exports.
_TWIN_NAME_COSINE, _TWIN_CENTRE_COSINE = 0.55, 0.65
_SAME_CENTRE_COSINE = 0.75  # With unlike names.
_SAME_FAULT_COSINE = 0.7  # Between two names that each state a fault.
_NARROW_CANDIDATES = 2
_LONGEST_NAME = 80  # In characters. A headline shows no more.


class _Offer(NamedTuple):
    kind: Kind
    text: str
    support: float
    is_broad: bool = False


@dataclass(frozen=True)
class Candidate:
    kind: Kind
    text: str
    features: Features
    is_broad: bool = False

    @property
    def true_share(self) -> float:
        return float(expit(np.dot(COEFFICIENTS[self.kind], self.features)))

    @property
    def states_a_fault(self) -> bool:
        return self.kind != "subject" and not self.is_broad and self.true_share >= _LEAST_SHARE_FOR_BONUS

    @property
    def merit(self) -> float:
        return merit(self.true_share, self.kind, is_broad=self.is_broad)


def merit(true_share: float, kind: Kind, *, is_broad: bool) -> float:
    if kind == "subject" or true_share < _LEAST_SHARE_FOR_BONUS:
        return true_share
    return true_share + (BROAD_BONUS if is_broad else CONCRETE_BONUS)


@dataclass(frozen=True)
class TrueName:
    text: str
    is_quoted: bool  # It is, or begins with, the first group's quote.
    is_loose: bool  # It is true of too few of its clauses, or says nothing, and no other name does better.
    groups: tuple[int, ...]  # Those that earn the same name, or nearly, are one problem. The first is the largest.


@dataclass(frozen=True)
class _Choice:
    best: Candidate
    rivals: list[Candidate]
    subject: Subject | None
    groups: list[int]
    name_vector: Float32Array  # Of the name, or of the bare subject. It is whitened, as is the next.
    centre: Float32Array  # Of the first group's clauses.

    @property
    def key(self) -> str:
        return self.subject.stem if self.subject and self.best.kind == "subject" else self.best.text.casefold()

    def is_twin_of(self, other: Self) -> bool:
        """Two problems such as "luggage" and "bags" would each have half of the true count."""
        if self.key == other.key:
            return True
        name_cosine, centre_cosine = float(self.name_vector @ other.name_vector), float(self.centre @ other.centre)
        if self.best.states_a_fault and other.best.states_a_fault and name_cosine < _SAME_FAULT_COSINE:
            return False  # "No scent" and "There is a bad smell" have like clauses, and yet are two faults.
        return centre_cosine >= (_TWIN_CENTRE_COSINE if name_cosine >= _TWIN_NAME_COSINE else _SAME_CENTRE_COSINE)


class NameJudge:
    def __init__(
        self,
        sample: Sample,
        complaints: Complaints,
        encoder: Embedder,
        catalogue: Catalogue,
        item_names: Collection[str] = (),
    ) -> None:
        self._item_names = {name.casefold().removeprefix("the ") for name in item_names}
        self._sample, self._space, self._encoder, self._catalogue = sample, complaints.space, encoder, catalogue
        self._language = language(sample.main_language)
        self.subjects = Subjects(sample)

    def names(self, groups: Sequence[Int64Array], quotes: Sequence[str], taken: Collection[str]) -> list[TrueName]:
        """`groups` are clauses of the sample, the largest first, and each has its quote. No name is one of `taken`."""
        taken = {name.casefold() for name in taken}
        choices: list[_Choice] = []
        for number, (rows, quote) in enumerate(zip(groups, quotes, strict=True)):
            choice = self._choose(rows, quote, taken)
            twin = next(filter(choice.is_twin_of, choices), None)
            if twin is None:
                choices.append(choice)
            (twin or choice).groups.append(number)
        for place, choice in enumerate(choices):
            if len(choice.groups) > 1:  # The first group's name may be false of the others.
                rows = np.unique(np.concatenate([groups[number] for number in choice.groups]))
                others_names = {other.best.text.casefold() for other in choices if other is not choice}
                merged = self._choose(rows, quotes[choice.groups[0]], {*taken, *others_names})
                choices[place] = replace(merged, groups=choice.groups)
        return [self._name(choice, choices) for choice in choices]

    def _choose(self, rows: Int64Array, quote: str, taken: Collection[str]) -> _Choice:
        subject = self.subjects.of(rows)
        best, *rivals = (one for one in self.candidates(rows, quote, subject) if one.text.casefold() not in taken)
        name_vectors = self._encoder.embed([subject.term if subject and best.kind == "subject" else best.text])
        centre = self._catalogue.whitened(self._sample.vectors[rows]).mean(axis=0)
        name_vector = self._catalogue.whitened(name_vectors)[0]
        return _Choice(best, rivals, subject, [], name_vector, centre / np.linalg.norm(centre))

    def _name(self, choice: _Choice, choices: list[_Choice]) -> TrueName:
        best, groups = choice.best, tuple(choice.groups)
        name = TrueName(best.text, best.kind == "quoted", best.true_share < LEAST_TRUE_SHARE, groups)
        if best.kind != "subject" or not choice.subject:
            return name
        if choice.subject.term.removeprefix("the ") in self._item_names:
            return replace(name, is_loose=True)  # "Complaints about" the company are no problem.
        forms = self._language.subject_names(choice.subject.term)
        assert forms
        others = [other for other in choices if other is not choice]
        for example in choice.rivals:
            text = f"{example.text}{forms.after_example}"
            is_free = all(example.text != other.best.text for other in others)
            if is_free and len(text) <= _LONGEST_NAME and self._is_good_example(example, choice.subject):
                return replace(name, text=text, is_quoted=example.kind == "quoted")
        # The count of "Complaints about the seats" would be false where "Seats are cramped" has some of them.
        is_shared = any(other.subject and other.subject.stem == choice.subject.stem for other in others)
        return replace(name, text=forms.beside_others, is_loose=True) if is_shared else name

    def _is_good_example(self, name: Candidate, subject: Subject) -> bool:
        # A quote inside a longer name cannot be traced to its author again, so it must give nobody away.
        if name.is_broad or (name.kind == "quoted" and not self.subjects.has_only_common_words(name.text)):
            return False
        return name.true_share >= _LEAST_SHARE_OF_AN_EXAMPLE and self.subjects.says_more(name.text, subject)

    def candidates(self, rows: Int64Array, quote: str, subject: Subject | None) -> list[Candidate]:
        """The names that these clauses of the sample might be given, the best first."""
        offers = [_Offer("quoted", quote, self.subjects.share_with(quote, rows))]
        if subject and (forms := self._language.subject_names(subject.term)):
            offers.append(_Offer("subject", forms.alone, subject.share))
        if self._sample.main_language == "en":
            offers += self._written(rows)
        return sorted(self._described(rows, offers), key=lambda candidate: candidate.merit, reverse=True)

    def _written(self, rows: Int64Array) -> list[_Offer]:
        names, is_broad = self._catalogue.names, self._catalogue.is_broad
        supports = self._catalogue.probabilities(self._sample.vectors[rows]).mean(axis=0)
        ranked = np.argsort(-supports, kind="stable")
        numbers = [*ranked[~is_broad[ranked]][:_NARROW_CANDIDATES], ranked[is_broad[ranked]][0]]
        return [_Offer("written", names[number], supports[number], bool(is_broad[number])) for number in numbers]

    def _described(self, rows: Int64Array, offers: list[_Offer]) -> list[Candidate]:
        texts, vectors = self._sample.take(rows).texts, self._sample.vectors[rows]
        names = [offer.text for offer in offers]
        name_vectors = self._encoder.embed(names)

        mean_words = self._space.place(texts, vectors).words.matrix().mean(axis=0)
        word_cosines = self._space.place(names, name_vectors).words.matrix() @ mean_words
        meaning_cosines = self._catalogue.whitened(name_vectors) @ self._catalogue.whitened(vectors).mean(axis=0)
        log_length = np.log([len(text.encode()) for text in texts]).mean()
        tone = 0.0 if self._sample.tones is None else np.nan_to_num(self._sample.tones[rows]).mean()
        fact = self._encoder.kinds.probabilities(vectors)[:, KINDS.index("fact")].mean()

        candidates = []
        for offer, word_cosine, meaning_cosine in zip(offers, word_cosines, meaning_cosines, strict=True):
            features = Features(1.0, offer.support, word_cosine, meaning_cosine, log_length, tone, fact)
            candidates.append(Candidate(offer.kind, offer.text, features, offer.is_broad))
        return candidates
