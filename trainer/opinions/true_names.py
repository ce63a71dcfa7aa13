"""Gives each discovered problem the most concrete name that is true of the clauses that it counts.

A group often holds every complaint about one subject, while a phrase from one of its clauses states a single fault.
So three kinds of name compete: that quoted phrase, a written name from the catalogue, and "Complaints about" the
group's subject. A logistic regression estimates the share of the group that each is true of.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from schemas.arrays import Int64Array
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


COEFFICIENTS: dict[Kind, Features] = {
    "quoted": Features(
        intercept=1.35, support=0.51, word_cosine=2.59, meaning_cosine=2.34, log_length=-1.13, tone=-2.13, fact=0.33
    ),
    "written": Features(
        intercept=-0.89, support=3.20, word_cosine=2.54, meaning_cosine=1.77, log_length=-0.56, tone=-1.47, fact=1.30
    ),
    "subject": Features(
        intercept=2.35, support=1.38, word_cosine=-0.17, meaning_cosine=0.71, log_length=-0.76, tone=-1.30, fact=-0.11
    ),
}
CONCRETE_BONUS = 0.15  # A name that says what goes wrong may be true of so much less of the group than its subject.
_WRITTEN_CANDIDATES = 2
_LEAST_SHARE_TO_STAND_APART = 0.5  # A group whose best name is taken keeps its quote if that is true of so much of it.


@dataclass(frozen=True)
class Candidate:
    kind: Kind
    text: str
    features: Features

    @property
    def true_share(self) -> float:
        return float(expit(np.dot(COEFFICIENTS[self.kind], self.features)))

    @property
    def merit(self) -> float:
        return self.true_share + (0 if self.kind == "subject" else CONCRETE_BONUS)


@dataclass(frozen=True)
class TrueName:
    kind: Kind
    text: str
    subject: Subject | None
    groups: tuple[int, ...]  # Those that earn the same name are one problem. The first is the largest.


class NameJudge:
    def __init__(self, sample: Sample, complaints: Complaints, encoder: Embedder, catalogue: Catalogue) -> None:
        self._sample, self._space, self._encoder, self._catalogue = sample, complaints.space, encoder, catalogue
        self.subjects = Subjects(sample)

    def names(self, groups: Sequence[Int64Array], quotes: Sequence[str], taken: Collection[str]) -> list[TrueName]:
        """`groups` are clauses of the sample, the largest first, and each has its quote. No name is one of `taken`."""
        taken = {name.casefold() for name in taken}
        names: dict[str, TrueName] = {}
        for number, (rows, quote) in enumerate(zip(groups, quotes, strict=True)):
            subject = self.subjects.of(rows)
            candidates = [one for one in self.candidates(rows, quote, subject) if one.text.casefold() not in taken]
            best, quoted = candidates[0], next(one for one in candidates if one.kind == "quoted")
            key = subject.stem if subject and best.kind == "subject" else best.text.casefold()
            if key not in names:
                names[key] = TrueName(best.kind, best.text, subject, (number,))
            elif quoted.true_share >= _LEAST_SHARE_TO_STAND_APART and quote.casefold() not in names:
                names[quote.casefold()] = TrueName("quoted", quote, subject, (number,))
            else:
                names[key] = replace(names[key], groups=(*names[key].groups, number))
        return self._beside_each_other(list(names.values()))

    def _beside_each_other(self, names: list[TrueName]) -> list[TrueName]:
        """The count of "Complaints about the seats" would be false where "Seats are cramped" has some of them."""
        shared = {name.subject.stem for name in names if name.subject and name.kind != "subject"}
        for number, name in enumerate(names):
            if name.kind == "subject" and name.subject and name.subject.stem in shared:
                forms = language(self._sample.main_language).subject_names(name.subject.term)
                assert forms
                names[number] = replace(name, text=forms.beside_others)
        return names

    def candidates(self, rows: Int64Array, quoted: str, subject: Subject | None) -> list[Candidate]:
        """The names that these clauses of the sample might be given, the best first."""
        supports: dict[tuple[Kind, str], float] = {("quoted", quoted): self.subjects.share_with(quoted, rows)}
        if subject and (names := language(self._sample.main_language).subject_names(subject.term)):
            supports["subject", names.alone] = subject.share
        if self._sample.main_language == "en":
            probabilities = self._catalogue.probabilities(self._sample.vectors[rows]).mean(axis=0)
            for number in np.argsort(-probabilities, kind="stable")[:_WRITTEN_CANDIDATES]:
                supports["written", self._catalogue.names[number]] = probabilities[number]
        candidates = self._described(rows, supports)
        return sorted(candidates, key=lambda candidate: candidate.merit, reverse=True)

    def _described(self, rows: Int64Array, supports: dict[tuple[Kind, str], float]) -> list[Candidate]:
        texts, vectors = self._sample.take(rows).texts, self._sample.vectors[rows]
        names = [name for _, name in supports]
        name_vectors = self._encoder.embed(names)

        mean_words = self._space.place(texts, vectors).words.matrix().mean(axis=0)
        word_cosines = self._space.place(names, name_vectors).words.matrix() @ mean_words
        meaning_cosines = self._catalogue.whitened(name_vectors) @ self._catalogue.whitened(vectors).mean(axis=0)
        log_length = np.log([len(text.encode()) for text in texts]).mean()
        tone = 0.0 if self._sample.tones is None else np.nan_to_num(self._sample.tones[rows]).mean()
        fact = self._encoder.kinds.probabilities(vectors)[:, KINDS.index("fact")].mean()

        candidates = []
        for number, ((kind, name), support) in enumerate(supports.items()):
            features = Features(1.0, support, word_cosines[number], meaning_cosines[number], log_length, tone, fact)
            candidates.append(Candidate(kind, name, features))
        return candidates
