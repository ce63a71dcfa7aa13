"""Means of groups, shrunk toward the mean of all as far as their evidence is thin (empirical Bayes)."""

from dataclasses import dataclass

import numpy as np

from schemas.arrays import Float64Array
from trainer.reporting.analysis.evidence import Z
from trainer.reporting.analysis.names import NOBODY, Names

_LEAST_GROUPS = 4  # Fewer say nothing of how much groups differ.
_SPREAD_PRIOR = 10  # The spread within a group counts for half once it has this many values.
_NO_PRIOR = 1e-9  # Not 0, as a group may be empty.
_TINY = 1e-12


@dataclass(frozen=True)
class Pooled:
    overall: float
    prior: float  # How many values' worth of weight `overall` has in each mean: infinite if groups do not differ.
    means: Float64Array  # [groups], as are the rest
    margins: Float64Array  # Half the interval.
    plain_means: Float64Array  # Not shrunk.
    plain_margins: Float64Array


def pool(groups: Names, values: Float64Array, weights: Float64Array | None = None) -> Pooled:
    """Return each group's weighted mean of the `values`, both plain and shrunk, with margins of error.

    `values` and `weights` have one entry for each review. The variances within and between groups are those of a
    one-way analysis of variance, and their ratio says how far to shrink. Reviews in no group take no part.
    """
    weights = np.where(groups.numbers == NOBODY, 0.0, 1.0 if weights is None else weights)
    total_weight, group_weights = max(weights.sum(), _TINY), groups.sums(weights).clip(min=_TINY)
    overall = float(weights @ values / total_weight)
    deviations = values - overall
    gaps = groups.sums(weights * deviations) / group_weights  # [groups]: each one's mean, less the overall one
    # Kish's effective sizes: the counts that would be as precise, had the weights been equal.
    counts = np.round(group_weights**2 / groups.sums(weights**2).clip(min=_TINY), 6)

    # The variance within groups, from each one's sum of squares about its own mean.
    squares = (groups.sums(weights * deviations**2) / group_weights - gaps**2).clip(min=0) * counts
    degrees_of_freedom = (counts - 1).clip(min=0)
    total_variance = weights @ deviations**2 / total_weight  # It counts as one more value, for groups of one.
    within_variance = max((squares.sum() + total_variance) / (degrees_of_freedom.sum() + 1), _TINY)
    prior, cautious_prior = _priors(counts, gaps, within_variance)

    # A group's margins use its own variance, blended with that of all groups.
    variances = (squares + _SPREAD_PRIOR * within_variance) / (degrees_of_freedom + _SPREAD_PRIOR)
    plain_variances = variances / counts.clip(min=1)
    # A shrunk mean is as sure as if it had the prior's values too. The second term is the overall mean's own error.
    shrunk_variances = variances * (1 / (counts + cautious_prior) + 1 / max(counts.sum(), 1))
    return Pooled(
        overall,
        prior,
        means=overall + gaps * counts / (counts + prior),
        margins=Z * np.sqrt(np.minimum(shrunk_variances, plain_variances)),
        plain_means=overall + gaps,
        plain_margins=Z * np.sqrt(plain_variances),
    )


def _priors(counts: Float64Array, gaps: Float64Array, within_variance: float) -> tuple[float, float]:
    """Return two estimates of the variance within groups over that between them, which is the weight of the prior.

    The first is the plain one, from the F ratio. The second takes the variance between groups to be a standard error
    larger. Intervals use that, since finding no difference between groups is no proof that there is none. `counts` are
    the groups' sizes, and `gaps` their means less the overall one.
    """
    group_count = int(np.count_nonzero(counts))
    if group_count < _LEAST_GROUPS:
        return _NO_PRIOR, _NO_PRIOR
    degrees_of_freedom = group_count - 1
    f_ratio = float(counts @ gaps**2) / degrees_of_freedom / within_variance
    # The usual size of unequal groups, n0, for which F is expected to be 1 + n0 * between / within.
    usual_count = max(float(counts.sum() - counts @ counts / max(float(counts.sum()), 1)), 1) / degrees_of_freedom
    between_to_within = max(f_ratio - 1, 0) / usual_count
    # F varies about as a chi-square over its degrees of freedom does, whose relative error is this root.
    standard_error = max(f_ratio, 1) * np.sqrt(2 / degrees_of_freedom) / usual_count
    plain_prior = 1 / between_to_within if between_to_within else np.inf
    return plain_prior, 1 / (between_to_within + standard_error)
