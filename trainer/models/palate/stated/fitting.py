"""Fits the judge on the written examples, and on train's candidates, whose labels the ratings only hint at.

A candidate is anything shaped like a score, and the judge is a logistic regression that says whether it is the writer's
own. The written examples are labelled variants of the template lines in examples.txt.

A candidate that is the writer's score makes one rating likely; any other says nothing of the rating. So the likelihood
of a rating is a mixture of the two, and the judge gives the mixture's weight. The examples stay in the fit as its
prior: a corpus in which every 9/10 is a score must not teach that a date is one.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.optimize
import scipy.sparse
from scipy.special import expit, log_expit

from schemas.arrays import Float64Array, Int64Array
from trainer.models.palate.stated.candidates import MARKS, Candidate, Shape
from trainer.models.palate.stated.examples import VARIANTS, Example, written_examples
from trainer.models.palate.stated.features import features_of
from trainer.models.palate.stated.judge import Judge, feature_keys, feature_matrix
from trainer.models.palate.stated.scores import distance

# These were tuned with benchmarks.stated_scores, on film reviews and on held-out lines of the written examples.
_PENALTY = 4.0  # The precision of a Gaussian prior on each weight.
_SCORE_LINE_WEIGHT, _OTHER_LINE_WEIGHT = 30, 40  # A written line counts as so many reviews.
_USUAL_DISTANCE, _USUAL_DISTANCE_OF_MARKS = 0.05, 0.1  # Between a stated score and the rating, as shares of the scale.
_LEAST_LIKELIHOOD = 0.01  # Of a rating far from the score, beside one that matches it.

# The examples are about half scores in every shape, and real candidates are not. These log odds make up for that.
_BASE_RATE_SHIFTS = {
    Shape.SCORE: 0.5,
    Shape.DATE: 0.0,
    Shape.AMOUNT: 0.0,
    Shape.STARS: 0.0,
    Shape.GRADE: -0.5,
    Shape.DIVIDER: -1.5,
    Shape.NUMBER: -1.5,
    Shape.LETTER: -2.0,
}

_LEAST_CANDIDATES = 200  # That look like scores. Fewer would hardly move the prior.
_LEAST_LINES, _LEAST_USES = 3, 3  # A feature gets a weight if so many written lines or rated candidates have it.
_MOST_ITERATIONS = 100


@dataclass(frozen=True)
class RatedCandidates:
    candidates: list[Candidate]
    ratings: Float64Array  # [candidates]: their reviews', as shares of full marks
    folds: Int64Array  # [candidates]

    def outside_fold(self, fold: int) -> Self:
        rows = np.flatnonzero(self.folds != fold)
        return type(self)([self.candidates[row] for row in rows], self.ratings[rows], self.folds[rows])


def fit_judge(rated: RatedCandidates, fold_count: int, examples: Sequence[Example] | None = None) -> Judge:
    """Fit one member for each fold. Member m reads no rating of fold m.

    With too few candidates, return the prior, which was fitted on the examples alone.
    """
    if sum(candidate.looks_like_a_score for candidate in rated.candidates) < _LEAST_CANDIDATES:
        return Judge.prior()
    examples = examples or written_examples()
    example_features = [features_of(example.candidate) for example in examples]
    rated_features = [features_of(candidate) for candidate in rated.candidates]
    uses = Counter(name for row in rated_features for name in row)
    names = _shared_by_lines(examples, example_features) | {name for name in uses if uses[name] >= _LEAST_USES}
    keys = np.unique(feature_keys(names))
    example_matrix, rated_matrix = feature_matrix(example_features, keys), feature_matrix(rated_features, keys)
    members = []
    for fold in range(fold_count):
        ratios = likelihood_ratios(rated.outside_fold(fold))
        members.append(_fit(example_matrix, examples, rated_matrix[rated.folds != fold], ratios))
    return Judge(keys, np.stack(members, axis=1).astype(np.float32))


def fit_prior(examples: Sequence[Example]) -> dict[str, float]:
    """Each feature's weight, from the examples alone."""
    features = [features_of(example.candidate) for example in examples]
    names = sorted(_shared_by_lines(examples, features))
    keys, columns = np.unique(feature_keys(names), return_inverse=True)
    matrix = feature_matrix(features, keys)
    weights = _fit(matrix, examples, rated_matrix=matrix[:0], ratios=np.zeros(0))
    return dict(zip(names, weights[columns].tolist(), strict=True))


def likelihood_ratios(rated: RatedCandidates) -> Float64Array:
    """[candidates]: how many times as likely its review's rating is if it is the writer's score as if it is not."""
    ratings, classes, counts = np.unique(rated.ratings, return_inverse=True, return_counts=True)
    ratios = []
    for candidate, given in zip(rated.candidates, classes, strict=True):
        distances = distance(candidate.kind, candidate.share, ratings)  # From its value to each possible rating.
        usual = _USUAL_DISTANCE_OF_MARKS if candidate.kind == MARKS else _USUAL_DISTANCE
        likelihoods = np.exp((distances.min() - distances) / usual) + _LEAST_LIKELIHOOD
        # A score weighs each rating's base rate by its likelihood. The ratio is that weight over its mean.
        ratios.append(likelihoods[given] * len(classes) / (likelihoods @ counts))
    return np.array(ratios)


def _shared_by_lines(examples: Sequence[Example], features: Sequence[Mapping[str, float]]) -> set[str]:
    """Return the names of the features that the variants of at least _LEAST_LINES template lines have."""
    pairs = {(example.line, name) for example, row in zip(examples, features, strict=True) for name in row}
    lines = Counter(name for _, name in pairs)
    return {name for name in lines if lines[name] >= _LEAST_LINES}


def _fit(
    example_matrix: scipy.sparse.csr_array,
    examples: Sequence[Example],
    rated_matrix: scipy.sparse.csr_array,
    ratios: Float64Array,
) -> Float64Array:
    """Return the weights of greatest posterior probability, by L-BFGS.

    The matrices hold the features of the examples and of the rated candidates. `ratios` are the latter's
    `likelihood_ratios`.
    """
    labels, log_ratios = np.array([example.probability for example in examples]), np.log(ratios)
    shifts = np.array([_BASE_RATE_SHIFTS[example.candidate.shape] for example in examples])
    example_weights = np.where(labels > 0, _SCORE_LINE_WEIGHT, _OTHER_LINE_WEIGHT) / VARIANTS

    def loss_and_gradient(weights: Float64Array) -> tuple[float, Float64Array]:
        loss, gradient = _PENALTY * (weights @ weights) / 2, _PENALTY * weights

        # The examples: weighted cross-entropy with their labels.
        log_odds = example_matrix @ weights - shifts
        loss -= example_weights @ (labels * log_odds + log_expit(-log_odds))
        gradient += (example_weights * (expit(log_odds) - labels)) @ example_matrix

        # The rated candidates: the log of (1 - p) + p * ratio, where p is the judge's probability.
        log_odds = rated_matrix @ weights
        posterior_log_odds = log_odds + log_ratios
        loss -= (log_expit(-log_odds) - log_expit(-posterior_log_odds)).sum()
        gradient += (expit(log_odds) - expit(posterior_log_odds)) @ rated_matrix
        return float(loss), gradient

    start, options = np.zeros(example_matrix.shape[1]), {"maxiter": _MOST_ITERATIONS}
    weights: Float64Array = scipy.optimize.minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options
    ).x
    return weights
