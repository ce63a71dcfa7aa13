"""Telling differences from chance: shrunken means, tests that hold for a handful of reviews, and intervals."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.reporting.analysis.ledger import NOBODY, Names

Z = 1.96  # Every interval on the page is a 95% one.
ALPHA = 0.05  # For each family of comparisons.
LEAST_VALUES = 3  # A group with fewer gets no score and no test.
LEAST_GAP = 1 / 16  # Of the scale's span: a quarter of a star. Less is not worth acting on, however sure.
_LEAST_GROUPS = 4  # Fewer say nothing of how much groups differ.
_SPREAD_PRIOR = 10  # A group's own spread counts for half once it has this many values.
_TILTS = np.geomspace(1e-3, 1e2, 60)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, variance: float) -> Self:
        return cls(*value + Z * np.sqrt(variance) * np.array([0, -1, 1]))


@dataclass(frozen=True)
class Pooled:
    """Means of groups, pulled toward the mean of all as far as their evidence is thin (empirical Bayes)."""

    overall: float
    prior: float  # How many values' worth of weight `overall` has in each mean: infinite if groups do not differ.
    p: float  # Of the F-test that they do not.
    means: Floats  # [groups], as are the rest
    margins: Floats  # Half the interval.
    own_means: Floats  # Not pulled.
    own_margins: Floats


def pool(groups: Names, values: Floats, weights: Floats | None = None) -> Pooled:
    weights = (np.ones(len(values)) if weights is None else weights) * (groups.numbers != NOBODY)
    overall = float(weights @ values / max(weights.sum(), 1e-12))
    above, total = values - overall, groups.sums(weights).clip(min=1e-12)
    counts = np.round(total**2 / groups.sums(weights**2).clip(min=1e-12), 6)  # Kish's: had the weights been equal.
    own = groups.sums(weights * above) / total
    squares = (groups.sums(weights * above**2) / total - own**2).clip(min=0) * counts
    freedom, between_freedom = (counts - 1).clip(min=0), max(int(np.count_nonzero(counts)) - 1, 1)
    within = max((squares.sum() + weights @ above**2 / max(weights.sum(), 1e-12)) / (freedom.sum() + 1), 1e-12)
    ratio = counts @ own**2 / between_freedom / within
    usual_count = max(counts.sum() - counts @ counts / max(counts.sum(), 1), 1) / between_freedom
    between = max(ratio - 1, 0) / usual_count  # In units of `within`, as is the next.
    # That groups may not differ is no proof that they do not, so the intervals allow for one standard error more.
    plausible = between + max(ratio, 1) * np.sqrt(2 / between_freedom) / usual_count
    prior, least_prior = (1 / between if between else np.inf), 1 / plausible
    if between_freedom + 1 < _LEAST_GROUPS:
        prior = least_prior = 1e-9
    deviations = Z * np.sqrt((squares + _SPREAD_PRIOR * within) / (freedom + _SPREAD_PRIOR))
    margins = deviations * np.sqrt(
        np.minimum(1 / (counts + least_prior) + 1 / max(counts.sum(), 1), 1 / counts.clip(1))
    )
    p = float(special.fdtrc(between_freedom, freedom.sum() + 1, ratio))
    means = overall + own * counts / (counts + prior)
    return Pooled(overall, prior, p, means, margins, overall + own, deviations / np.sqrt(counts.clip(1)))


def chance_of_gaps(groups: Names, values: Floats) -> tuple[Floats, Floats]:
    """[groups]: how far each one's mean lies from that of all, and the chance of that, were values dealt at random.

    The chance is Chernoff's bound under the values' own distribution. A normal curve would not do: complaints are a
    long tail, in which three bad reviews look like seven standard errors. It is NaN for a group that is too small.
    """
    named = groups.numbers != NOBODY
    counts, gaps, chances = groups.sums(), np.zeros(len(groups)), np.full(len(groups), np.nan)
    tested = (counts >= LEAST_VALUES) & (counts < named.sum())
    if not tested.any() or not (deviation := values[named].std()) > 1e-9:
        return gaps, chances
    standard = (values - values[named].mean()) / deviation
    levels, shares = np.unique(standard[named].round(2), return_counts=True)
    sums, sizes, exponents = groups.sums(standard)[tested], counts[tested], np.zeros(tested.sum())
    shares, tilts = shares / shares.sum(), np.append(_TILTS, -_TILTS)
    cumulants = special.logsumexp(np.outer(tilts, levels - levels @ shares), axis=1, b=shares)
    for tilt, cumulant in zip(tilts, cumulants, strict=True):
        np.maximum(exponents, tilt * sums - sizes * cumulant, out=exponents)
    finite_population = 1 / (1 - sizes / named.sum()).clip(min=0.5)
    gaps[tested], chances[tested] = deviation * sums / sizes, 2 * np.exp(-exponents * finite_population)
    return gaps, chances.clip(max=1)


def discoveries(chances: Floats, alpha: float = ALPHA, *, sharpened: bool = False) -> NDArray[np.bool_]:
    """Benjamini and Hochberg's, among all that are not NaN. Where nothing differs, one time in 1/alpha has any."""
    if sharpened:  # Chernoff's bound is about ten times the true chance. This, from the same exponent, is no bound.
        chances = special.erfc(np.sqrt(-np.log(chances.clip(min=1e-300) / 2)))
    ordered = np.sort(chances[~np.isnan(chances)])
    passed = ordered[ordered <= alpha * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)]
    return chances <= (passed[-1] if len(passed) else -1)


def critical_z(comparisons: int) -> float:
    """Bonferroni's, two-sided."""
    return float(-special.ndtri(ALPHA / 2 / max(comparisons, 1)))


def wilson(hits: ArrayLike, counts: ArrayLike) -> tuple[Floats, Floats]:
    """The interval of a share."""
    hits, counts = np.asarray(hits), np.maximum(counts, 1)
    centre, margin = hits + Z**2 / 2, Z * np.sqrt(hits * (1 - hits / counts) + Z**2 / 4)
    return ((centre - margin) / (counts + Z**2)).clip(min=0), (centre + margin) / (counts + Z**2)


def ranks_within(groups: Integers, merits: NDArray[np.floating]) -> Integers:
    """Each one's place in its group, from 0 for the greatest merit. Of equals, the earlier comes first."""
    order = np.lexsort((-merits, groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
