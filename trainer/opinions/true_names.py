"""Gives each discovered problem the most concrete name that is true of the clauses that it counts, its *group*.

A group often holds every complaint about one subject, while a phrase from one of its clauses states a single fault. So
three kinds of name compete:

quoted   a phrase from one of the group's clauses
written  a ready-made name from the catalogue. A *broad* one spans several problems.
subject  "Complaints about" the noun that is most typical of the group

A logistic regression estimates each name's *true share*: the share of the group that it is true of. A group is given as
`rows` of the sample, which is the clauses that the sentence encoder has embedded.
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
    log_length: float  # Of the clause, in bytes. Long clauses stray from any name.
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


class _Proposal(NamedTuple):
    """A name whose other features are yet to be measured."""

    kind: Kind
    text: str
    support: float  # As in `Features`.
    is_broad: bool = False


@dataclass(frozen=True)
class Candidate:
    kind: Kind
    text: str
    features: Features
    is_broad: bool = False

    @property
    def true_share(self) -> float:
        """The estimated share of the group's clauses that the name is true of."""
        return float(expit(np.dot(COEFFICIENTS[self.kind], self.features)))

    @property
    def states_a_fault(self) -> bool:
        """Whether the name says exactly what goes wrong, and is true of most of the group."""
        return self.kind != "subject" and not self.is_broad and self.true_share >= _LEAST_SHARE_FOR_BONUS

    @property
    def merit(self) -> float:
        return merit(self.true_share, self.kind, is_broad=self.is_broad)


def merit(true_share: float, kind: Kind, *, is_broad: bool) -> float:
    """Return the score by which names compete: the true share, with a bonus for saying what goes wrong.

    A subject gets no bonus, nor does a name that is true of too little.
    """
    if kind == "subject" or true_share < _LEAST_SHARE_FOR_BONUS:
        return true_share
    return true_share + (BROAD_BONUS if is_broad else CONCRETE_BONUS)


@dataclass(frozen=True)
class TrueName:
    text: str
    is_quoted: bool  # It is, or begins with, the first group's quote.
    is_loose: bool  # It is true of too few of its clauses, or says nothing, and no other name does better.
    groups: tuple[int, ...]  # Those that earn the same name, or nearly, are one problem. The first is the largest.
    ending: str = ""  # Such as ", and other complaints about the seats". Without it, the name would claim too much.


@dataclass(frozen=True)
class _Choice:
    """The name that won for one problem."""

    best: Candidate
    runners_up: list[Candidate]
    subject: Subject | None
    groups: list[int]  # The numbers of the groups that make the problem.
    name_vector: Float32Array  # Of the name, or of the bare subject. It is whitened, as is the next.
    centre: Float32Array  # Of the first group's clauses.

    @property
    def key(self) -> str:
        """What two choices share if they have the same name: the subject's stem, or else the name in lower case."""
        return self.subject.stem if self.subject and self.best.kind == "subject" else self.best.text.casefold()

    def is_twin_of(self, other: Self) -> bool:
        """Whether the two are one problem, by their names and clauses. Like names need less alike clauses.

        Left apart, "luggage" and "bags" would each have half of the true count.
        """
        if self.key == other.key:
            return True
        name_cosine, centre_cosine = float(self.name_vector @ other.name_vector), float(self.centre @ other.centre)
        if self.best.states_a_fault and other.best.states_a_fault and name_cosine < _SAME_FAULT_COSINE:
            return False  # "No scent" and "There is a bad smell" have like clauses, and yet are two faults.
        have_like_names = name_cosine >= _TWIN_NAME_COSINE
        return centre_cosine >= (_TWIN_CENTRE_COSINE if have_like_names else _SAME_CENTRE_COSINE)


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
        """Return a name for each problem. Groups that turn out to be the same problem are merged, and share one.

        Each of the `groups` is rows of the sample, the largest group first, and has its quoted name in `quotes`. No
        name is one of `taken`.
        """
        taken = {name.casefold() for name in taken}
        choices: list[_Choice] = []
        for number, (rows, quote) in enumerate(zip(groups, quotes, strict=True)):
            choice = self._choose(rows, quote, taken)
            twin = next(filter(choice.is_twin_of, choices), None)
            if twin is None:
                choice.groups.append(number)
                choices.append(choice)
            else:
                twin.groups.append(number)

        # A merged problem is named again from all its clauses, as its first group's name may be false of the others.
        for place, choice in enumerate(choices):
            if len(choice.groups) > 1:
                rows = np.unique(np.concatenate([groups[number] for number in choice.groups]))
                others_names = {other.best.text.casefold() for other in choices if other is not choice}
                merged = self._choose(rows, quotes[choice.groups[0]], {*taken, *others_names})
                choices[place] = replace(merged, groups=choice.groups)
        return [self._name(choice, choices) for choice in choices]

    def _choose(self, rows: Int64Array, quote: str, taken: Collection[str]) -> _Choice:
        """Pick the best name for these clauses that is not `taken`. The caller fills in the choice's `groups`."""
        subject = self.subjects.of(rows)
        best, *runners_up = (one for one in self.candidates(rows, quote, subject) if one.text.casefold() not in taken)

        # The two vectors are what `is_twin_of` compares. A subject is embedded without its "Complaints about".
        bare_name = subject.term if subject and best.kind == "subject" else best.text
        name_vector = self._catalogue.whitened(self._encoder.embed([bare_name]))[0]
        mean_vector = self._catalogue.whitened(self._sample.vectors[rows]).mean(axis=0)
        centre = mean_vector / np.linalg.norm(mean_vector)
        return _Choice(best, runners_up, subject, groups=[], name_vector=name_vector, centre=centre)

    def _name(self, choice: _Choice, choices: list[_Choice]) -> TrueName:
        """Return the final wording of one of the `choices`. Only a name of the kind "subject" changes.

        It gains a runner-up as an example, if one is good enough: "Seats are cramped, and other complaints about the
        seats". Failing that, it becomes "Other complaints about the seats" if another problem has the same subject.
        Then it is loose, which keeps it out of the headlines. So is a subject that is only a reviewed item's name.
        """
        best, groups = choice.best, tuple(choice.groups)
        is_loose = best.true_share < LEAST_TRUE_SHARE
        name = TrueName(best.text, is_quoted=best.kind == "quoted", is_loose=is_loose, groups=groups)
        if best.kind != "subject" or not choice.subject:
            return name
        if choice.subject.term.removeprefix("the ") in self._item_names:
            return replace(name, is_loose=True)  # "Complaints about" the company are no problem.
        forms = self._language.subject_names(choice.subject.term)  # The wordings above, in the reviews' language.
        assert forms  # Without them, no subject was a candidate.
        others = [other for other in choices if other is not choice]
        for example in choice.runners_up:
            text = f"{example.text}{forms.after_example}"
            is_free = all(example.text != other.best.text for other in others)
            if is_free and len(text) <= _LONGEST_NAME and self._is_good_example(example, choice.subject):
                return replace(name, text=text, is_quoted=example.kind == "quoted", ending=forms.after_example)
        # The count of "Complaints about the seats" would be false where "Seats are cramped" has some of them.
        is_shared = any(other.subject and other.subject.stem == choice.subject.stem for other in others)
        return replace(name, text=forms.beside_others, is_loose=True) if is_shared else name

    def _is_good_example(self, name: Candidate, subject: Subject) -> bool:
        """Whether a name may open its subject's: it is narrow, true of enough clauses, and says more than that."""
        # A quote inside a longer name cannot be traced to its author again, so it must give nobody away.
        if name.is_broad or (name.kind == "quoted" and not self.subjects.has_only_common_words(name.text)):
            return False
        return name.true_share >= _LEAST_SHARE_OF_AN_EXAMPLE and self.subjects.says_more(name.text, subject)

    def candidates(self, rows: Int64Array, quote: str, subject: Subject | None) -> list[Candidate]:
        """The names that these clauses of the sample might be given, the best first."""
        proposals = [_Proposal("quoted", quote, support=self.subjects.share_with(quote, rows))]
        if subject and (forms := self._language.subject_names(subject.term)):
            proposals.append(_Proposal("subject", forms.alone, support=subject.share))  # "Complaints about the seats"
        if self._sample.main_language == "en":  # The catalogue's names are English.
            proposals += self._written_names(rows)
        return sorted(self._with_features(rows, proposals), key=lambda candidate: candidate.merit, reverse=True)

    def _written_names(self, rows: Int64Array) -> list[_Proposal]:
        """Return the catalogue's likeliest narrow names for these clauses, and its likeliest broad one."""
        names, is_broad = self._catalogue.names, self._catalogue.is_broad
        supports = self._catalogue.probabilities(self._sample.vectors[rows]).mean(axis=0)
        ranked = np.argsort(-supports, kind="stable")
        narrow, broad = ranked[~is_broad[ranked]], ranked[is_broad[ranked]]
        numbers = [*narrow[:_NARROW_CANDIDATES], broad[0]]
        return [_Proposal("written", names[number], supports[number], bool(is_broad[number])) for number in numbers]

    def _with_features(self, rows: Int64Array, proposals: list[_Proposal]) -> list[Candidate]:
        """Measure each proposed name against these clauses, which gives the features of its true share."""
        texts, vectors = self._sample.take(rows).texts, self._sample.vectors[rows]
        names = [proposal.text for proposal in proposals]
        name_vectors = self._encoder.embed(names)

        mean_words = self._space.place(texts, vectors).words.matrix().mean(axis=0)
        word_cosines = self._space.place(names, name_vectors).words.matrix() @ mean_words
        meaning_cosines = self._catalogue.whitened(name_vectors) @ self._catalogue.whitened(vectors).mean(axis=0)
        log_length = np.log([len(text.encode()) for text in texts]).mean()
        tone = 0.0 if self._sample.tones is None else np.nan_to_num(self._sample.tones[rows]).mean()
        fact = self._encoder.kinds.probabilities(vectors)[:, KINDS.index("fact")].mean()

        candidates = []
        for proposal, word_cosine, meaning_cosine in zip(proposals, word_cosines, meaning_cosines, strict=True):
            features = Features(
                intercept=1.0,
                support=proposal.support,
                word_cosine=word_cosine,
                meaning_cosine=meaning_cosine,
                log_length=log_length,
                tone=tone,
                fact=fact,
            )
            candidates.append(Candidate(proposal.kind, proposal.text, features, proposal.is_broad))
        return candidates
