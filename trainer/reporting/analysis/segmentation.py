"""Cutting a run of periods where the mean of the reviews' values changes: binary segmentation."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from schemas.arrays import Float64Array, Int64Array
from trainer.evaluation.excess import p_values, sampling_factors
from trainer.reporting.analysis.evidence import significant

LEAST_REVIEWS = 20  # On either side of a change.
_SPELL_SHARE = 0.1  # Of the chance of a false cut. Lasting steps, which matter more, get the rest.


class Series:
    """One value for each review, summed by period. A span of periods runs from its start to before its end."""

    def __init__(self, values: Float64Array, periods: Int64Array, period_count: int) -> None:
        self._centre = float(values.mean())
        above = values - self._centre
        squares = above * above
        sums = [np.bincount(periods, power, period_count) for power in (None, above, squares, squares * above)]
        self._running = np.insert(np.cumsum(sums, axis=1, dtype=np.float64), 0, 0, axis=1)  # [powers, periods + 1]

    def count(self, start: int, end: int) -> int:
        return round(self._running[0, end] - self._running[0, start])

    def mean(self, start: int, end: int) -> float:
        return self._centre + float(self._running[1, end] - self._running[1, start]) / max(self.count(start, end), 1)

    def variance_of_mean(self, start: int, end: int) -> float:
        return max(self._moments(start, end)[1], 0) / max(self.count(start, end), 1)

    def step_p_value(self, start: int, cut: int, end: int) -> float:
        (p_value,) = p_values(*self._excess(start, end, np.array([cut]), np.array([end])))
        return float(np.nan_to_num(p_value, nan=1.0))

    def bounds(self, fixed: Sequence[int], is_sizeable: Callable[[int, int, int], bool], *, parts: int) -> list[int]:
        """The `fixed` bounds, which include both ends, and the clear cuts between them. This is one of `parts` series.

        `is_sizeable` takes a cut between its neighbours. With enough reviews, every drift is sure.
        """
        parts *= len(fixed) - 1
        bounds = sorted([*fixed, *(cut for start, end in pairwise(fixed) for cut in self._cuts(start, end, parts))])
        while True:  # A cut may prove needless once its neighbours are known.
            steps = {step[1]: step for step in steps_of(bounds) if step[1] not in fixed}
            step_p_values = {cut: self.step_p_value(*step) for cut, step in steps.items()}
            needless = [
                cut
                for cut, step in steps.items()
                if not (significant(step_p_values[cut], parts=parts) and is_sizeable(*step) and self.has_room(*step))
            ]
            if not needless:
                return bounds
            bounds.remove(max(needless, key=step_p_values.__getitem__))

    def has_room(self, start: int, cut: int, end: int) -> bool:
        return min(self.count(start, cut), self.count(cut, end)) >= LEAST_REVIEWS

    def _cuts(self, start: int, end: int, parts: int) -> list[int]:
        """Tries each span against the other periods, allowing for the number of tries, and then looks within."""
        counts = self._running[0]
        edges = np.append(start + np.flatnonzero(np.diff(counts[start : end + 1])), end)  # Periods that have reviews.
        firsts, lasts = np.triu_indices(len(edges), 1)
        starts, ends = edges[firsts], edges[lasts]
        has_room = np.minimum(counts[starts] - counts[start], counts[ends] - counts[starts]) >= LEAST_REVIEWS
        starts, ends = starts[has_room], ends[has_room]
        if not len(starts):
            return []
        excess, variance, third_moment = self._excess(start, end, starts, ends)
        span_p_values, is_lasting = np.nan_to_num(p_values(excess, variance, third_moment), nan=1.0), ends == end
        if not significant(min((span_p_values / _budgets(starts, ends, end)).min(), 1), parts=parts):
            return []
        # A second cut must earn its place. Where p-values are too small to tell apart, the plain statistic settles it.
        tries = np.where(is_lasting, is_lasting.sum(), (~is_lasting).sum() / _SPELL_SHARE)
        best = np.lexsort((-(excess**2) / variance.clip(min=1e-12), span_p_values * tries))[0]
        bounds = sorted({start, int(starts[best]), int(ends[best]), end})
        return [*bounds[1:-1], *(cut for first, last in pairwise(bounds) for cut in self._cuts(first, last, parts))]

    def _excess(
        self, start: int, end: int, starts: Int64Array, ends: Int64Array
    ) -> tuple[Float64Array, Float64Array, Float64Array]:
        """[spans]: each one's excess over all from `start` to `end`, and its moments were reviews dealt at random."""
        counts, sums = self._running[:2, ends] - self._running[:2, starts]
        mean, variance, third_moment = self._moments(start, end)
        variance_factors, third_factors = sampling_factors(counts, self.count(start, end))
        return sums - counts * mean, variance_factors * variance, third_factors * third_moment

    def _moments(self, start: int, end: int) -> tuple[float, float, float]:
        """The mean, less that of all periods, and the second and third central moments."""
        mean, square, cube = (self._running[1:, end] - self._running[1:, start]) / max(self.count(start, end), 1)
        return mean, square - mean**2, cube - 3 * mean * square + 2 * mean**3


def _budgets(starts: Int64Array, ends: Int64Array, end: int) -> Float64Array:
    """[spans]: each one's share of the chance of a false cut, for a weighted Bonferroni correction.

    Of the lasting steps the recent get the most: they matter most, and have the fewest reviews to show them.
    """
    is_lasting = ends == end
    recency = is_lasting / (end - starts)
    of_steps = (1 - _SPELL_SHARE) * recency / max(recency.sum(), 1e-12)
    budgets: Float64Array = np.where(is_lasting, of_steps, _SPELL_SHARE / max((~is_lasting).sum(), 1))
    return budgets


def steps_of(bounds: Sequence[int]) -> list[tuple[int, int, int]]:
    """Each inner bound, between its neighbours."""
    return list(zip(bounds, bounds[1:], bounds[2:], strict=False))
