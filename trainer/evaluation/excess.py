"""The one test of a claim about reviews: how rare a sum's excess is, over what it would be if nothing differed.

The excess is an observed sum less its expectation under the null hypothesis, such as a group's complaints less those
that it would have at the overall rate.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from schemas.arrays import Float64Array, Int64Array

ALPHA = 0.01  # For each family of claims. A report has up to eight, so that about one in twenty has a false one.
_NO_VARIANCE = 1e-12
_LENGTH_BANDS = 8


def p_values(excess: ArrayLike, variance: ArrayLike, third_moment: ArrayLike = 0.0) -> Float64Array:
    """Return two-sided p-values of each excess, from the Pearson type III curve with those moments.

    The result is NaN where the excess could not vary. A normal curve would not do: complaints are a long tail, in which
    three bad reviews look like seven standard errors. The short tail is taken to be normal, as this curve ends there
    sooner than real sums do.
    """
    deviation = np.sqrt(np.where(np.greater(variance, _NO_VARIANCE), variance, np.nan))
    # The distribution is mirrored where the excess is negative, so that it is always the upper tail that is read.
    skewness = np.sign(excess) * np.asarray(third_moment) / deviation**3
    tail = stats.pearson3.sf(np.abs(excess) / deviation, np.maximum(skewness, 0))
    return np.asarray(np.minimum(2 * tail, 1.0), np.float64)


def sampling_factors(drawn: ArrayLike, among: ArrayLike) -> tuple[Float64Array, Float64Array]:
    """Return the finite-population factors for a sum of `drawn` values, drawn without replacement.

    Multiply the variance of all `among` values by the first, and their third moment by the second, to get the sum's.
    """
    drawn, among = np.asarray(drawn, np.float64), np.asarray(among, np.float64)
    of_variance = drawn * (among - drawn) / np.maximum(among - 1, 1)
    return of_variance, of_variance * (among - 2 * drawn) / np.maximum(among - 2, 1)


def length_bands(lengths: Int64Array) -> Int64Array:
    """Return each review's band of length. The bands are quantiles, so they are about equally full."""
    if not len(lengths):
        return np.zeros(0, np.int64)
    return np.searchsorted(np.quantile(lengths, np.arange(1, _LENGTH_BANDS) / _LENGTH_BANDS), lengths)
