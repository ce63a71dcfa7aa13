"""From reviews to the new problems among them, each as an entry of a problems file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.novelty.fingerprints import Fingerprints, fingerprint
from trainer.novelty.scan import Group, find_groups
from trainer.opinions.arrays import Floats, Integers, Mask
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.complaints import Complaints
from trainer.opinions.discovery import Discovered, entries_of
from trainer.opinions.embedder import Embedder
from trainer.opinions.naming import Namer
from trainer.opinions.ngrams import Hashed, Vocabulary
from trainer.opinions.sample import Sample
from trainer.tone.clauses import Clauses

# Tuned on the faults that benchmarks/planted_faults.toml marks for it.
LEAST_PROBABILITY = 0.3  # Of a complaint. It is low, as a student doubts a clause whose words it never met.
_MOST_FEATURES = 20_000
_LEAST_SHARED = 0.5  # Of a group's reviews, for it to be a problem that is listed.
_LEAST_REACHED = 0.15  # Of that problem's earlier reviews.


@dataclass(frozen=True)
class NewProblem:
    entry: Discovered  # Its rows are among the complaints that were read, as are the next.
    complaints: Integers  # The recent ones, the most typical first.
    earlier_reviews: int  # Of those that it was compared with.


@dataclass(frozen=True)
class ReadReviews:
    """Some reviews, as a model reads them."""

    embedder: Embedder
    classifier: ProblemClassifier
    clauses: Clauses
    vectors: Floats  # [clauses]
    fingerprints: Fingerprints
    complaints: Integers  # The clauses that have a fingerprint.

    @classmethod
    def of(cls, reviews: pa.Table, languages: Sequence[str], embedder: Embedder, classifier: ProblemClassifier) -> Self:
        clauses = Clauses.of(reviews, languages)
        texts = clauses.texts.to_pylist()
        vectors = embedder.embed(texts)
        complaints = np.flatnonzero(embedder.kinds.states_problem(vectors) >= LEAST_PROBABILITY)
        fingerprints = Fingerprints(
            user_ids=reviews["user_id"],
            languages=np.array(reviews["language"].to_pylist(), np.str_),
            lengths=np.bincount(clauses.reviews, pc.utf8_length(clauses.texts), len(reviews)).astype(np.int64),
            problems=_by_review(classifier.label(texts, vectors), clauses.reviews, len(reviews)),
            owners=clauses.reviews[complaints],
            points=fingerprint([texts[row] for row in complaints], vectors[complaints], classifier.space),
        )
        return cls(embedder, classifier, clauses, vectors, fingerprints, complaints)

    def new_among(self, windows: list[Mask]) -> list[NewProblem]:
        """Each window marks some of these reviews as recent, to be compared with the rest."""
        return self._new_problems(self.fingerprints, windows)

    def new_since(self, baseline: Fingerprints) -> list[NewProblem]:
        both = self.fingerprints + baseline
        return self._new_problems(both, [np.arange(len(both)) < len(self.fingerprints)])

    def _new_problems(self, reviews: Fingerprints, windows: list[Mask]) -> list[NewProblem]:
        """`reviews` begin with these."""
        groups = [group for group in find_groups(reviews, windows) if not self._is_listed(group, reviews)]
        if not groups:
            return []
        sample, complaints = self._as_sample()
        namer = Namer(sample, complaints, self.embedder, self.classifier.names)
        found = []
        for group in groups:
            weights = np.zeros((len(complaints), 1), np.float32)
            weights[group.recent, 0] = np.linspace(1, 0.5, len(group.recent))
            for entry in entries_of(weights, sample, complaints, namer):
                found.append(NewProblem(entry, group.recent, len(np.unique(reviews.owners[group.earlier]))))
        return found

    def _is_listed(self, group: Group, reviews: Fingerprints) -> bool:
        """Whether the group is only a rise of a listed problem.

        A new fault's clauses often get the label of the nearest problem. Yet they are unlike its earlier reviews.
        """
        rows = self.complaints[group.recent]
        shares = self.classifier.label(self.clauses.texts.take(rows).to_pylist(), self.vectors[rows]).mean(axis=0)
        is_inside = np.zeros(len(reviews), np.bool_)
        is_inside[reviews.owners[group.surroundings]] = True
        earlier = reviews.problems & ~group.is_recent[:, None]
        is_like_earlier = earlier[is_inside].sum(axis=0) >= _LEAST_REACHED * earlier.sum(axis=0)
        return bool(((shares >= _LEAST_SHARED) & is_like_earlier).any())

    def _as_sample(self) -> tuple[Sample, Complaints]:
        """The complaints, in a space that knows their words."""
        rows, owners = self.complaints, self.fingerprints.owners
        texts, vectors = self.clauses.texts.take(rows).to_pylist(), self.vectors[rows]
        authors, no_moods = self.fingerprints.authors[owners], np.full(len(rows), np.nan, np.float32)
        sample = Sample(texts, owners, authors, self.clauses.languages[rows], rows, vectors, no_moods)
        space = replace(self.classifier.space, vocabulary=Vocabulary.fit(Hashed.of(texts), _MOST_FEATURES))
        one_language = np.zeros(len(rows), np.int64)
        points = space.place(texts, vectors)
        return sample, Complaints(self.classifier.gate, space, np.arange(len(rows)), points, one_language)


def _by_review(labels: Mask, owners: Integers, count: int) -> Mask:
    has = np.zeros((count, labels.shape[1]), np.bool_)
    clauses, problems = labels.nonzero()
    has[owners[clauses], problems] = True
    return has
