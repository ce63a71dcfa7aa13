"""Teaching the classifier what the language model said, and measuring it on reviews that it was not taught.

A *reading* is the language model's labels of one review. A review *states* a problem if the language model says so, and
is *flagged* for it if the classifier does. A reading has `labels`, [clauses, problems], and `is_asked`, [problems],
which says whether there is any answer about each. The functions here take:

sample       readings of a random sample of the reviews, with those that got no answer
read_before  readings of other reviews, from earlier runs. They are taught, but nothing is measured on them.
further      a second random sample, which only the classifier labels
population   the number of all reviews
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from schemas.arrays import BoolArray, Float32Array
from schemas.ragged import owners_of
from trainer.llm.estimates import ProblemEstimate
from trainer.llm.labels import Reading
from trainer.llm.reading import MOST_UNREAD
from trainer.llm.reviews import Review
from trainer.llm.shares import corrected_share
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.classifier_fitting import Labelled
from trainer.opinions.embedder import Embedder
from trainer.opinions.problem_file import Problem

Fit = Callable[[Sequence[Problem], Labelled], ProblemClassifier]

# Set by hand. benchmarks.llm_quality measures the labels, and benchmarks.llm_coverage the intervals.
FOLDS = 3
# Nearest to 0 first. None is so large that it would overturn an example or a counter-example.
_THRESHOLDS = (0.0, -0.05, 0.05, -0.1, 0.1, -0.15, 0.15, -0.2, 0.2, -0.25, 0.25)
_FEWEST_TO_TUNE_ON = 50  # Labels, over all problems.
_PLAINLY_NO_COMPLAINT = 0.1  # A probability.
_PLAIN_CLAUSES = 2_000  # At least so many of them are taught.
_REVIEWS_AT_ONCE = 1_000


@dataclass(frozen=True)
class Learner:
    problems: Sequence[Problem]
    fit: Fit
    embedder: Embedder
    _probabilities: dict[str, float] = field(default_factory=dict)  # A cache, by text.

    def learn(
        self, sample: Sequence[Reading], read_before: Sequence[Reading], further: Sequence[Review], population: int
    ) -> tuple[ProblemClassifier, list[ProblemEstimate]]:
        """Return a classifier that is fitted on all the readings, and an estimate for each problem.

        The classifier flags a score above 0. So the threshold that `measure` finds is taken off its biases, for the
        problems that the sample was read for.
        """
        threshold, estimates = self.measure(sample, read_before, further, population)
        classifier = self.fit(self.problems, self._labelled([*sample, *read_before]))
        was_read = np.any([reading.is_asked for reading in sample], axis=0)  # [problems]
        biases = classifier.correction.biases - np.where(was_read, threshold, 0).astype(np.float32)
        return replace(classifier, correction=replace(classifier.correction, biases=biases)), estimates

    def measure(
        self, sample: Sequence[Reading], read_before: Sequence[Reading], further: Sequence[Review], population: int
    ) -> tuple[float, list[ProblemEstimate]]:
        """Cross-validate. Return the score above which a clause is best flagged, and each problem's estimate at it."""
        is_asked = np.array([reading.is_asked for reading in sample])  # [reviews, problems], as are the others
        stated = np.array([reading.labels.any(axis=0) for reading in sample])
        scores, further_scores = self._out_of_fold(sample, read_before, further)
        threshold = _best_threshold(scores, stated, is_asked)
        flagged, further_flagged = scores > threshold, further_scores > threshold
        estimates = [
            _estimate(
                is_asked[:, column], stated[:, column], flagged[:, column], further_flagged[:, column], population
            )
            for column in range(len(self.problems))
        ]
        return threshold, estimates

    def _out_of_fold(
        self, sample: Sequence[Reading], read_before: Sequence[Reading], further: Sequence[Review]
    ) -> tuple[Float32Array, Float32Array]:
        """Return the scores of the sample and of the further reviews, each [reviews, problems].

        A review is scored by a classifier that did not learn from it. The further reviews are shared out among the same
        classifiers, so that their errors are like the sample's.
        """
        scores = np.zeros((len(sample), len(self.problems)), np.float32)
        further_scores = np.zeros((len(further), len(self.problems)), np.float32)
        for fold in range(min(FOLDS, max(len(sample), len(further)))):
            held_out = [reading.texts for reading in sample[fold::FOLDS]]
            taught = [reading for place, reading in enumerate(sample) if place % FOLDS != fold]
            labelled = self._labelled([*taught, *read_before])
            taught_texts = {text for reading in taught for text in reading.texts}
            untaught_texts = {text for texts in held_out for text in texts} - taught_texts
            classifier = self.fit([_without(problem, untaught_texts) for problem in self.problems], labelled)
            scores[fold::FOLDS] = self._review_scores(classifier, held_out)
            further_scores[fold::FOLDS] = self._review_scores(classifier, [one.shown for one in further[fold::FOLDS]])
        return scores, further_scores

    def _labelled(self, readings: Sequence[Reading]) -> Labelled:
        """Return the readings' clauses as training data. A label that was not asked for has weight 0.

        Most clauses plainly complain of nothing. Only some of those are kept, each weighted for the ones that it stands
        for, which saves most of the time.
        """
        read = [reading for reading in readings if reading.is_asked.any()]
        texts = [text for reading in read for text in reading.texts]
        nothing = np.zeros((0, len(self.problems)), np.bool_)  # `vstack` needs at least one array.
        labels = np.vstack([nothing, *(reading.labels for reading in read)])
        is_asked = np.vstack([nothing, *(np.broadcast_to(reading.is_asked, reading.labels.shape) for reading in read)])
        is_plain = (self._complaint_probabilities(texts) < _PLAINLY_NO_COMPLAINT) & ~labels.any(axis=1)
        step = max(int(is_plain.sum()) // _PLAIN_CLAUSES, 1)  # One plain clause in so many is kept.
        rows = np.union1d(np.flatnonzero(~is_plain), np.flatnonzero(is_plain)[::step])
        stands_for = np.where(is_plain[rows], step, 1)
        weights = np.where(is_asked[rows], stands_for[:, None], 0)
        return Labelled([texts[row] for row in rows], labels[rows], weights.astype(np.float32))

    def _complaint_probabilities(self, texts: Sequence[str]) -> Float32Array:
        """Return how likely each text is to state any problem. They are cached, as every fold asks for them."""
        if new := list(set(texts) - self._probabilities.keys()):
            probabilities = self.embedder.kinds.states_problem(self.embedder.embed(new))
            self._probabilities.update(zip(new, probabilities, strict=True))
        return np.array([self._probabilities[text] for text in texts], np.float32)

    def _review_scores(self, classifier: ProblemClassifier, reviews: Sequence[Sequence[str]]) -> Float32Array:
        """Return each review's highest score for each problem, [reviews, problems]. A review is its clauses."""
        best = np.full((len(reviews), len(self.problems)), -np.inf, np.float32)
        for start in range(0, len(reviews), _REVIEWS_AT_ONCE):
            some = reviews[start : start + _REVIEWS_AT_ONCE]
            texts = [text for clauses in some for text in clauses]
            review_of_text = start + owners_of(np.array([len(clauses) for clauses in some], np.int64))
            np.maximum.at(best, review_of_text, classifier.scores(texts, self.embedder.embed(texts)))
        return best


def _without(problem: Problem, texts: set[str]) -> Problem:
    """Drop these held-out texts from a problem's examples and counter-examples, which would give their labels away."""
    examples = tuple(text for text in problem.examples if text not in texts)
    counter_examples = tuple(text for text in problem.counter_examples if text not in texts)
    return Problem(problem.name, examples, counter_examples)


def _best_threshold(scores: Float32Array, stated: BoolArray, is_asked: BoolArray) -> float:
    """Return the threshold with the best mean F1 over the problems. The arrays are [reviews, problems].

    One serves all problems, so that choosing it hardly flatters their measures.
    """
    if stated.sum() < _FEWEST_TO_TUNE_ON:
        return 0.0

    def mean_f1(threshold: float) -> float:
        flagged = (scores > threshold) & is_asked
        true_positives = (flagged & stated).sum(axis=0)
        f1 = 2 * true_positives / (flagged.sum(axis=0) + stated.sum(axis=0)).clip(min=1)
        return float(np.mean(f1))

    return max(_THRESHOLDS, key=mean_f1)


def _estimate(
    is_asked: BoolArray, stated: BoolArray, flagged: BoolArray, further_flagged: BoolArray, population: int
) -> ProblemEstimate:
    """Return one problem's corrected share, with the classifier's precision and recall.

    The first three arrays are over the sample's reviews. There is no share if too many of those were not asked about
    the problem, as the rest are then no random sample.
    """
    unread_flagged = flagged[~is_asked]
    stated, flagged = stated[is_asked], flagged[is_asked]
    is_random = len(unread_flagged) <= MOST_UNREAD * len(is_asked)
    others_flagged = np.append(unread_flagged, further_flagged)  # The reviews that only the classifier has labelled.
    share, low, high = corrected_share(stated, flagged, others_flagged, population) if is_random else (None, None, None)

    true_positives, stated_count, flagged_count = int((stated & flagged).sum()), int(stated.sum()), int(flagged.sum())
    return ProblemEstimate(
        share=share,
        low=low,
        high=high,
        precision=true_positives / flagged_count if flagged_count else None,
        recall=true_positives / stated_count if stated_count else None,
        stated=stated_count,
        flagged=flagged_count,
    )
