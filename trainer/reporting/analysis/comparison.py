"""Comparing like with like: each group of reviews against the other reviews of its strata.

A stratum is a set of reviews that are alike, such as those of one item or of the same days. Were groups no different,
the values in a stratum could be dealt to them at random, and the moments of a group's sum are then known exactly. This
is the stratified permutation test of Cochran, Mantel and Haenszel.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from schemas.arrays import Float64Array, Int64Array
from trainer.evaluation.excess import p_values, sampling_factors
from trainer.reporting.analysis.evidence import LEAST_VALUES
from trainer.reporting.analysis.names import NOBODY, Names

_REVIEWS_A_BLOCK = 20  # Comparing only within so many gives up about a twentieth of the evidence.


@dataclass(frozen=True)
class Gaps:
    """How each group's values differ from the others' in the same strata. All are [groups]."""

    excess: Float64Array  # The sum of a group's values, less that of their strata's means.
    overlap: Float64Array  # The reviews' worth of comparison: 0 for a group that shares no stratum with another.
    variance: Float64Array  # Of the excess, as is the next.
    third_moment: Float64Array

    @property
    def differences(self) -> Float64Array:
        """How far a group's mean is above that of the others in its strata. NaN where it was not compared."""
        return self.excess / np.where(self.overlap > 0, self.overlap, np.nan)

    def p_values(self, expected_differences: Float64Array | float = 0.0) -> Float64Array:
        """Return each group's two-sided p-value, for the hypothesis that its true difference is the expected one."""
        return p_values(self.excess - self.overlap * expected_differences, self.variance, self.third_moment)


class Comparison:
    """Made once for some reviews, and used for any values of theirs. Reviews in no group take no part."""

    def __init__(self, groups: Names, strata: Int64Array | None = None) -> None:
        """Work out all that depends only on the sizes of groups and strata. With no `strata`, there is just one."""
        self._is_named = groups.numbers != NOBODY
        self._groups = groups.at(self._is_named)
        self._strata = np.zeros_like(self._groups.numbers) if strata is None else strata[self._is_named]
        self._sizes = np.bincount(self._strata, minlength=1)

        # A cell is one group's reviews in one stratum.
        shape = len(groups), len(self._sizes)
        cells = sparse.coo_array((np.ones(len(self._strata)), (self._groups.numbers, self._strata)), shape)
        cells.sum_duplicates()
        cell_sizes, stratum_sizes = cells.data, self._sizes[cells.col]
        is_tested = self._groups.sums()[cells.row] >= LEAST_VALUES

        def by_cell(values: Float64Array) -> sparse.csr_array:
            """[groups, strata], with 0 for the groups that are too small to test."""
            return sparse.csr_array((np.where(is_tested, values, 0), (cells.row, cells.col)), shape)

        # These turn a stratum's moments into those of the sum of a cell that is drawn from it at random.
        variance_factors, third_factors = sampling_factors(cell_sizes, stratum_sizes)
        self._variance_factors, self._third_factors = by_cell(variance_factors), by_cell(third_factors)
        self.overlap: Float64Array = by_cell(cell_sizes * (1 - cell_sizes / stratum_sizes)).sum(axis=1)

    def gaps(self, values: Float64Array) -> Gaps:
        """Compare the groups on `values`, which has one for each review. Strata are independent, so moments add up."""
        values = values[self._is_named]
        deviations = values - self._stratum_means(values)[self._strata]
        squares = deviations * deviations
        return Gaps(
            excess=self._groups.sums(deviations),
            overlap=self.overlap,
            variance=self._variance_factors @ self._stratum_means(squares),
            third_moment=self._third_factors @ self._stratum_means(squares * deviations),
        )

    def _stratum_means(self, values: Float64Array) -> Float64Array:
        return np.bincount(self._strata, values, len(self._sizes)) / self._sizes.clip(min=1)


def blocks_of_days(dates: NDArray[np.datetime64]) -> Int64Array:
    """Return a stratum for each review: a run of whole days, as short as holds _REVIEWS_A_BLOCK reviews.

    The strata are numbered from 1, and the reviews with no date are stratum 0.
    """
    is_dated = ~np.isnat(dates)
    _, days, counts = np.unique(dates[is_dated].astype("datetime64[D]"), return_inverse=True, return_counts=True)
    block_of_day, block, filled = np.zeros(len(counts), np.int64), 1, 0
    for day, count in enumerate(counts.tolist()):
        if filled >= _REVIEWS_A_BLOCK:
            block, filled = block + 1, 0
        block_of_day[day] = block
        filled += count
    blocks = np.zeros(len(dates), np.int64)
    blocks[is_dated] = block_of_day[days]
    return blocks


def usual_in(strata: Int64Array, values: Float64Array) -> Float64Array:
    """[reviews]: the mean of the values in each one's stratum."""
    means: Float64Array = np.bincount(strata, values) / np.bincount(strata).clip(min=1)
    return means[strata]
