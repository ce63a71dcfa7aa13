"""From reviews to the new problems among them, each as an entry of a problems file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import BoolArray, Float32Array, Int64Array
from trainer.novelty.fingerprints import Fingerprints, fingerprint
from trainer.novelty.new_words import Uses, WordCounts, new_words
from trainer.novelty.scan import Group, find_groups, with_group
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.complaints import Complaints
from trainer.opinions.discovery import Discovered, entries_of
from trainer.opinions.embedder import Embedder
from trainer.opinions.naming import Namer
from trainer.opinions.ngrams import Hashed, Vocabulary
from trainer.opinions.sample import Sample
from trainer.opinions.student import Student
from trainer.tone.clauses import Clauses

# Tuned on the faults that benchmarks/planted_faults.toml marks for it.
LEAST_PROBABILITY = 0.15  # Of a complaint. It is low, as a student doubts a clause whose words it never met.
_LEAST_OF_WORD = 0.35  # The mean of that probability, over the clauses that have a new word.
_MOST_FEATURES = 20_000
_LEAST_SHARED = 0.5  # Of a group's reviews, for it to be a problem that is listed.
_LEAST_REACHED = 0.15  # Of that problem's earlier reviews.


@dataclass(frozen=True)
class NewProblem:
    entry: Discovered  # Its rows are among the complaints that were read, as are the next.
    complaints: Int64Array  # The recent ones, the most typical first.
    earlier_share: float  # Of the reviews that it was compared with.


@dataclass(frozen=True)
class ReadReviews:
    """Some reviews, as a model reads them."""

    embedder: Embedder
    classifier: ProblemClassifier
    clauses: Clauses
    vectors: Float32Array  # [clauses]
    fingerprints: Fingerprints
    complaints: Int64Array  # The clauses that have a fingerprint.

    @classmethod
    def of(
        cls,
        reviews: pa.Table,
        languages: Sequence[str],
        embedder: Embedder,
        classifier: ProblemClassifier,
        tones_of: Callable[[Clauses], Float32Array] | None = None,
    ) -> Self:
        clauses = Clauses.of(reviews, languages)
        texts = clauses.texts.to_pylist()
        vectors = embedder.embed(texts)
        complaints = np.flatnonzero(embedder.kinds.states_problem(vectors) >= LEAST_PROBABILITY)
        labels = classifier.label(texts, vectors, tones_of(clauses) if tones_of else None)
        fingerprints = Fingerprints(
            user_ids=reviews["user_id"],
            languages=np.array(reviews["language"].to_pylist(), np.str_),
            lengths=np.bincount(clauses.reviews, pc.utf8_length(clauses.texts), len(reviews)).astype(np.int64),
            problems=_by_review(labels, clauses.reviews, len(reviews)),
            owners=clauses.reviews[complaints],
            points=fingerprint([texts[row] for row in complaints], vectors[complaints], classifier.space.vocabulary),
        )
        return cls(embedder, classifier, clauses, vectors, fingerprints, complaints)

    def new_among(self, windows: list[BoolArray], earlier_words: list[WordCounts]) -> list[NewProblem]:
        """Each window marks some of these reviews as recent, and has the words of those that are not."""
        return self._new_problems(self.fingerprints, windows, earlier_words)

    def new_since(self, baseline: Fingerprints, words: WordCounts) -> list[NewProblem]:
        both = self.fingerprints + baseline
        return self._new_problems(both, [np.arange(len(both)) < len(self.fingerprints)], [words])

    def _new_problems(
        self, reviews: Fingerprints, windows: list[BoolArray], words: list[WordCounts]
    ) -> list[NewProblem]:
        """`reviews` begin with these."""
        groups = find_groups(reviews, windows)
        if isinstance(self.embedder, Student):
            for window, earlier in zip(windows, words, strict=True):
                for members, share in self._with_new_words(window, earlier, len(windows)):
                    groups = with_group(groups, reviews, members, window, share)
        groups = [group for group in groups if not self._is_listed(group, reviews)]
        if not groups:
            return []
        sample, complaints = self._as_sample()
        namer = Namer(sample, complaints, self.embedder, self.classifier.names)
        found = []
        for group in groups:
            weights = np.zeros((len(complaints), 1), np.float32)
            weights[group.recent, 0] = np.linspace(1, 0.5, len(group.recent))
            for entry in entries_of(weights, sample, complaints, namer):
                found.append(NewProblem(entry, group.recent, group.earlier_share))
        return found

    def _with_new_words(self, window: BoolArray, earlier: WordCounts, parts: int) -> Iterator[tuple[Int64Array, float]]:
        """The complaints that have each new word that is mostly complained with, and the word's earlier share."""
        rows = np.flatnonzero(window[self.clauses.reviews])
        uses = Uses.of(self.clauses.texts.take(rows), self.clauses.languages[rows])
        authors = self.fingerprints.authors[self.clauses.reviews[rows]]
        for having, share in new_words(uses, authors, earlier, parts=parts):
            if self.embedder.kinds.states_problem(self.vectors[rows[having]]).mean() >= _LEAST_OF_WORD:
                yield np.flatnonzero(np.isin(self.complaints, rows[having])), share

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


def _by_review(labels: BoolArray, owners: Int64Array, count: int) -> BoolArray:
    has = np.zeros((count, labels.shape[1]), np.bool_)
    clauses, problems = labels.nonzero()
    has[owners[clauses], problems] = True
    return has
