"""Means of groups, pulled toward the mean of all as far as their evidence is thin (empirical Bayes)."""

from dataclasses import dataclass

import numpy as np

from schemas.arrays import Float64Array
from trainer.reporting.analysis.evidence import Z
from trainer.reporting.analysis.ledger import NOBODY, Names

_LEAST_GROUPS = 4  # Fewer say nothing of how much groups differ.
_SPREAD_PRIOR = 10  # The spread within a group counts for half once it has this many values.
_TINY = 1e-12


@dataclass(frozen=True)
class Pooled:
    overall: float
    prior: float  # How many values' worth of weight `overall` has in each mean: infinite if groups do not differ.
    means: Float64Array  # [groups], as are the rest
    margins: Float64Array  # Half the interval.
    plain_means: Float64Array  # Not pulled.
    plain_margins: Float64Array


def pool(groups: Names, values: Float64Array, weights: Float64Array | None = None) -> Pooled:
    """The variances within and between groups are those of a one-way analysis of variance."""
    weights = (np.ones(len(values)) if weights is None else weights) * (groups.numbers != NOBODY)
    total_weight, group_weights = max(weights.sum(), _TINY), groups.sums(weights).clip(min=_TINY)
    overall = float(weights @ values / total_weight)
    above = values - overall
    gaps = groups.sums(weights * above) / group_weights
    # Kish's effective sizes: the counts that would be as precise, had the weights been equal.
    counts = np.round(group_weights**2 / groups.sums(weights**2).clip(min=_TINY), 6)

    squares = (groups.sums(weights * above**2) / group_weights - gaps**2).clip(min=0) * counts
    freedom, between_freedom = (counts - 1).clip(min=0), max(int(np.count_nonzero(counts)) - 1, 1)
    within = max((squares.sum() + weights @ above**2 / total_weight) / (freedom.sum() + 1), _TINY)
    f_ratio = counts @ gaps**2 / between_freedom / within
    usual_count = max(counts.sum() - counts @ counts / max(counts.sum(), 1), 1) / between_freedom
    between = max(f_ratio - 1, 0) / usual_count  # In units of `within`, as is the next.
    # That groups may not differ is no proof that they do not, so the intervals allow for one standard error more.
    plausible_between = between + max(f_ratio, 1) * np.sqrt(2 / between_freedom) / usual_count
    prior, least_prior = (1 / between if between else np.inf), 1 / plausible_between
    if between_freedom + 1 < _LEAST_GROUPS:
        prior = least_prior = 1e-9

    variances = (squares + _SPREAD_PRIOR * within) / (freedom + _SPREAD_PRIOR)
    plain_variances = variances / counts.clip(min=1)
    pulled_variances = variances * (1 / (counts + least_prior) + 1 / max(counts.sum(), 1))
    return Pooled(
        overall,
        prior,
        means=overall + gaps * counts / (counts + prior),
        margins=Z * np.sqrt(np.minimum(pulled_variances, plain_variances)),
        plain_means=overall + gaps,
        plain_margins=Z * np.sqrt(plain_variances),
    )
