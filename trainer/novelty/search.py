"""From reviews to the new problems among them, each as an entry of a problems file.

`scan` finds groups of similar complaints that are new. This module drops those that are no news, and names the rest. A
listed problem is one that the model has already. A window is a [reviews] mask of those that count as recent.
`read.complaints` gives each complaint's number among all the clauses, and `owners` gives its review.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import hypergeom

from schemas.arrays import BoolArray, Int64Array
from trainer.novelty.fingerprints import Fingerprints
from trainer.novelty.reading import ReadReviews, ReviewReader
from trainer.novelty.scan import MOST_EARLIER_SHARE, Group, find_groups
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.complaints import Complaints
from trainer.opinions.discovery import Discovered, entries_of
from trainer.opinions.naming import Namer
from trainer.opinions.ngrams import Hashed, Vocabulary
from trainer.opinions.sample import Sample

_MOST_FEATURES = 20_000
_LEAST_TYPICAL_WEIGHT = 0.5  # In the centre by which a group is named. The most typical member has 1.
# Tuned on the faults that benchmarks/planted_faults.toml marks for it.
_LEAST_COMPLAINING = 0.75  # The mean probability. With less, a group is only a new subject, such as a seasonal dish.
_LEAST_SHARED = 0.5  # Of a group's complaints, for it to be a problem that is listed.
_LEAST_REACHED = 0.15  # Of that problem's earlier reviews.
_RISE_LEVEL = 0.05  # Lenient, since a pass only withholds the word "new" from reviews that are counted anyway.


@dataclass(frozen=True)
class NewProblem:
    entry: Discovered
    clauses: Int64Array  # The recent ones, among those that were read. The most typical come first.
    window: int
    earlier_share: float  # Of the reviews outside that window.


def new_since(
    read: ReadReviews, baseline: Fingerprints, reader: ReviewReader, risen: Collection[str]
) -> list[NewProblem]:
    """Return the problems that the `read` reviews have, and the earlier ones in `baseline` all but lack.

    `risen` names the listed problems whose rise is reported anyway. A group that only repeats one is left out.
    """
    both = read.fingerprints + baseline
    is_recent = np.arange(len(both)) < len(read.fingerprints)  # The baseline's reviews come after these.
    return _new_problems(read, both, [is_recent], reader, risen)


def new_among(
    read: ReadReviews, windows: list[BoolArray], reader: ReviewReader, risen: Collection[str]
) -> list[NewProblem]:
    """Return the problems that are new in one of the windows, against the other `read` reviews. See `new_since`."""
    return _new_problems(read, read.fingerprints, windows, reader, risen)


def _new_problems(
    read: ReadReviews, reviews: Fingerprints, windows: list[BoolArray], reader: ReviewReader, risen: Collection[str]
) -> list[NewProblem]:
    """Scan `reviews` for new groups of complaints, and name those that are worth reporting.

    `reviews` begin with those of `read`, so a recent complaint has the same number in both.
    """
    has_risen = np.array([name in risen for name in reader.classifier.names], np.bool_)

    def is_complaint(group: Group) -> bool:
        probabilities = reader.encoder.kinds.states_problem(read.vectors[group.recent])  # One for each member.
        return bool(probabilities.mean() >= _LEAST_COMPLAINING)

    def is_part_of_a_listed_rise(group: Group) -> bool:
        """A broad problem often swallows a new fault's clauses, so its label alone does not settle this."""
        is_recent = windows[group.window]
        is_reported = has_risen & _reaches_earlier_reviews(group, reviews, is_recent)
        is_rise = is_reported | _rose_without(group, reviews, is_recent)
        return bool((_labels_most_of(group, read, reader.classifier) & is_rise).any())

    groups = [
        group for group in find_groups(reviews, windows) if is_complaint(group) and not is_part_of_a_listed_rise(group)
    ]
    return _named(groups, read, reader) if groups else []


def _named(groups: list[Group], read: ReadReviews, reader: ReviewReader) -> list[NewProblem]:
    """Give each group a name and examples, as discovery does. A group for which no name is found is left out."""
    sample, complaints = _as_sample(read, reader.classifier)
    namer = Namer(sample, complaints, reader.encoder, reader.classifier.names)
    found = []
    for group in groups:
        weights = np.zeros((len(complaints), 1), np.float32)  # Each complaint's membership of this one group.
        weights[group.recent, 0] = np.linspace(1, _LEAST_TYPICAL_WEIGHT, len(group.recent))
        if entries := entries_of(weights, sample, complaints, namer):  # One, or none if no name is free.
            found.append(NewProblem(entries[0], read.complaints[group.recent], group.window, group.earlier_share))
    return found


def _labels_most_of(group: Group, read: ReadReviews, classifier: ProblemClassifier) -> BoolArray:
    """Return, for each listed problem, whether the classifier gives that label to most of the group."""
    texts = read.clauses.texts.take(read.complaints[group.recent]).to_pylist()
    is_shared: BoolArray = classifier.label(texts, read.vectors[group.recent]).mean(axis=0) >= _LEAST_SHARED
    return is_shared


def _reaches_earlier_reviews(group: Group, reviews: Fingerprints, is_recent: BoolArray) -> BoolArray:
    """Return, for each listed problem, whether a fair share of its earlier reviews lie in or around the group."""
    earlier_labels = reviews.problems & ~is_recent[:, None]  # [reviews, problems]
    nearby_reviews = np.unique(reviews.owners[group.surroundings])
    nearby_counts, earlier_counts = earlier_labels[nearby_reviews].sum(axis=0), earlier_labels.sum(axis=0)
    is_reached: BoolArray = (nearby_counts > 0) & (nearby_counts >= _LEAST_REACHED * earlier_counts)
    return is_reached


def _rose_without(group: Group, reviews: Fingerprints, is_recent: BoolArray) -> BoolArray:
    """Return, for each listed problem, whether it was common before, and has risen outside the group's reviews too.

    Where all of a problem rises, some wording of it is bound to be nearly all recent, and the scan finds that one. The
    test is Fisher's, one-sided.
    """
    is_outside = np.ones(len(reviews), np.bool_)
    is_outside[reviews.owners[group.recent]] = False
    recent, earlier = reviews.problems[is_recent & is_outside], reviews.problems[~is_recent]  # [reviews, problems]
    recent_counts, earlier_counts = recent.sum(axis=0), earlier.sum(axis=0)
    p_values = hypergeom.sf(recent_counts - 1, len(recent) + len(earlier), recent_counts + earlier_counts, len(recent))
    has_risen: BoolArray = (earlier.mean(axis=0) > MOST_EARLIER_SHARE) & (p_values <= _RISE_LEVEL)
    return has_risen


def _as_sample(read: ReadReviews, classifier: ProblemClassifier) -> tuple[Sample, Complaints]:
    """Return the complaints in the form that discovery's `Namer` takes.

    The vocabulary is fitted anew on them, as the model's may lack the very words that name a new problem.
    """
    texts, owners = read.complaint_texts, read.fingerprints.owners
    sample = Sample(
        texts=texts,
        reviews=owners,
        authors=read.fingerprints.authors[owners],
        languages=read.clauses.languages[read.complaints],
        rows=read.complaints,
        vectors=read.vectors,
        moods=np.full(len(texts), np.nan, np.float32),  # The tone of the rest of each review, which is not known here.
    )
    space = replace(classifier.space, vocabulary=Vocabulary.fit(Hashed.of(texts), _MOST_FEATURES))
    complaints = Complaints(
        gate=classifier.gate,
        space=space,
        rows=np.arange(len(texts)),  # Every clause of this sample is a complaint.
        points=space.place(texts, read.vectors),
        languages=np.zeros(len(texts), np.int64),  # They are all treated as one language.
    )
    return sample, complaints
