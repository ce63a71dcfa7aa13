"""Cutting a run of periods where the mean of the reviews' values changes: binary segmentation.

Periods, such as weeks, go by their numbers. A span is a run of them, from its start to before its end. Bounds are the
cuts together with both ends. A span that runs to the end is a lasting step, and one that ends earlier is a spell.
`bonferroni` is the number of searches that share the significance level, alpha.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from schemas.arrays import BoolArray, Float64Array, Int64Array
from trainer.evaluation.excess import p_values, sampling_factors
from trainer.reporting.analysis.evidence import significant

# Tuned by benchmarks.report_findings, on its hotels and apps.
LEAST_REVIEWS = 20  # On either side of a change.
_SPELL_SHARE = 0.1  # Of alpha, for spans that end early. Lasting steps, which matter more, get the rest.


class Step(NamedTuple):
    """A cut between its neighbours: the span before it is [start, cut), and the span after it is [cut, end)."""

    start: int
    cut: int
    end: int


class _Excess(NamedTuple):
    """All are [spans]: each one's sum less its expectation, and the moments of that under a random permutation."""

    excess: Float64Array
    variance: Float64Array
    third_moment: Float64Array

    def p_values(self) -> Float64Array:
        return np.nan_to_num(p_values(self.excess, self.variance, self.third_moment), nan=1.0)


class Series:
    """One value for each review, kept as running sums by period, which give the moments of any span at once."""

    def __init__(self, values: Float64Array, periods: Int64Array, period_count: int) -> None:
        def running_sums(weights: Float64Array | None) -> Float64Array:
            """[periods + 1]: the sum over all earlier periods."""
            return np.append(0.0, np.cumsum(np.bincount(periods, weights, period_count)))

        self._centre = float(values.mean())
        deviations = values - self._centre
        squares = deviations * deviations
        self._counts, self._sums = running_sums(None), running_sums(deviations)
        self._squares, self._cubes = running_sums(squares), running_sums(squares * deviations)

    def count(self, start: int, end: int) -> int:
        return round(self._counts[end] - self._counts[start])

    def mean(self, start: int, end: int) -> float:
        return self._centre + float(self._sums[end] - self._sums[start]) / max(self.count(start, end), 1)

    def variance_of_mean(self, start: int, end: int) -> float:
        _, variance, _ = self._moments(start, end)
        return max(variance, 0) / max(self.count(start, end), 1)

    def difference(self, step: Step) -> float:
        """The mean after the cut, less the mean before it."""
        return self.mean(step.cut, step.end) - self.mean(step.start, step.cut)

    def p_value(self, step: Step) -> float:
        """Return the p-value of the difference between the step's two sides, by a permutation test."""
        return float(self._excess(step.start, step.end, np.array([step.cut]), np.array([step.end])).p_values()[0])

    def has_enough_reviews(self, step: Step) -> bool:
        """Whether both sides of the step have enough reviews."""
        return min(self.count(step.start, step.cut), self.count(step.cut, step.end)) >= LEAST_REVIEWS

    def bounds(self, fixed: Sequence[int], is_sizeable: Callable[[Step], bool], *, bonferroni: int) -> list[int]:
        """Return the `fixed` bounds, which include both ends, and the significant and sizeable cuts between them.

        With enough reviews every drift is significant, which is why size counts too.
        """
        bonferroni *= len(fixed) - 1  # Each span between fixed bounds is a search of its own.
        cuts = [cut for start, end in pairwise(fixed) for cut in self._cuts(start, end, bonferroni)]
        bounds = sorted([*fixed, *cuts])

        def is_needed(step: Step) -> bool:
            is_significant = significant(self.p_value(step), bonferroni=bonferroni)
            return bool(is_significant) and is_sizeable(step) and self.has_enough_reviews(step)

        # A cut may prove needless once its neighbours are known. The weakest goes first.
        while needless := [step for step in steps_of(bounds) if step.cut not in fixed and not is_needed(step)]:
            bounds.remove(max(needless, key=self.p_value).cut)
        return bounds

    def _cuts(self, start: int, end: int, bonferroni: int) -> list[int]:
        """Return the cuts between `start` and `end`, in no order.

        Every span is tested against the other periods. If any is significant, the clearest is cut out, and each piece
        is searched in the same way.
        """
        starts, ends = self._spans_within(start, end)
        if not len(starts):
            return []
        spans = self._excess(start, end, starts, ends)
        span_p_values = spans.p_values()
        corrected_p_value = min((span_p_values / _alpha_shares(starts, ends, end)).min(), 1)
        if not significant(corrected_p_value, bonferroni=bonferroni):
            return []

        best = _clearest_span(spans, span_p_values, is_lasting=ends == end)
        bounds = sorted({start, int(starts[best]), int(ends[best]), end})
        inner_cuts = [cut for first, last in pairwise(bounds) for cut in self._cuts(first, last, bonferroni)]
        return [*bounds[1:-1], *inner_cuts]

    def _spans_within(self, start: int, end: int) -> tuple[Int64Array, Int64Array]:
        """Return the starts and ends of all the spans worth testing: with enough reviews in them, and before them."""
        counts = self._counts  # The reviews before each period.
        filled_periods = start + np.flatnonzero(np.diff(counts[start : end + 1]))
        edges = np.append(filled_periods, end)
        firsts, lasts = np.triu_indices(len(edges), 1)  # Every pair of edges, the earlier first.
        starts, ends = edges[firsts], edges[lasts]
        before, inside = counts[starts] - counts[start], counts[ends] - counts[starts]
        has_enough = np.minimum(before, inside) >= LEAST_REVIEWS
        return starts[has_enough], ends[has_enough]

    def _excess(self, start: int, end: int, starts: Int64Array, ends: Int64Array) -> _Excess:
        """Compare each span, given by `starts` and `ends`, with a random draw of its size from `start` to `end`."""
        counts, sums = self._counts[ends] - self._counts[starts], self._sums[ends] - self._sums[starts]
        mean, variance, third_moment = self._moments(start, end)
        variance_factors, third_factors = sampling_factors(counts, self.count(start, end))
        return _Excess(sums - counts * mean, variance_factors * variance, third_factors * third_moment)

    def _moments(self, start: int, end: int) -> tuple[float, float, float]:
        """Return a span's mean, less that of all periods, and its second and third central moments."""
        count = max(self.count(start, end), 1)
        mean, square, cube = ((sums[end] - sums[start]) / count for sums in (self._sums, self._squares, self._cubes))
        return mean, square - mean**2, cube - 3 * mean * square + 2 * mean**3


def _clearest_span(spans: _Excess, span_p_values: Float64Array, is_lasting: BoolArray) -> int:
    """Return the number of the span to cut out, once it is known that there is some change. All are [spans].

    Each p-value is multiplied by the number of spans of its kind. A spell takes two cuts, and so needs more evidence.
    Unlike `_alpha_shares`, this does not favour recent steps. Where p-values underflow, the z-score settles it.
    """
    tries = np.where(is_lasting, is_lasting.sum(), (~is_lasting).sum() / _SPELL_SHARE)
    squared_z_scores = spans.excess**2 / spans.variance.clip(min=1e-12)
    return int(np.lexsort((-squared_z_scores, span_p_values * tries))[0])


def _alpha_shares(starts: Int64Array, ends: Int64Array, end: int) -> Float64Array:
    """Return each span's share of alpha, for a weighted Bonferroni correction. `end` is that of the whole search.

    Spells share _SPELL_SHARE evenly. Of the lasting steps the recent get the most: they matter most, and have the
    fewest reviews to show them.
    """
    is_lasting = ends == end
    recency = np.where(is_lasting, 1 / (end - starts), 0)
    of_steps = (1 - _SPELL_SHARE) * recency / max(float(recency.sum()), 1e-12)
    of_spells = _SPELL_SHARE / max(int(np.count_nonzero(~is_lasting)), 1)
    return np.where(is_lasting, of_steps, of_spells)


def steps_of(bounds: Sequence[int]) -> list[Step]:
    """Return a Step for each inner bound, with the bounds on either side of it."""
    return list(map(Step, bounds, bounds[1:], bounds[2:]))
