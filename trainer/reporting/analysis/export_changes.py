"""Changes in which reviews the input (the "export") holds: longer or shorter ones, or another mix of items.

They move every share, and say nothing of the product. Times are numbers of periods, such as weeks or months. A `Step`
is a cut between two runs of periods, which are its sides. A review is "read" if its text has a tone or a problem.
`Names` sorts reviews into groups: it has each one's group in `numbers`, and gives each group's `sums` and `means`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np

from schemas.arrays import BoolArray, Float64Array, Int64Array
from trainer.reporting.analysis.comparison import Comparison, usual_in
from trainer.reporting.analysis.costs import unhappy
from trainer.reporting.analysis.evidence import significant
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.names import NOBODY, Names
from trainer.reporting.analysis.segmentation import Series, Step, steps_of

# Tuned by benchmarks.report_findings, on its hotels and apps.
_LEAST_LENGTH_SHIFT = np.log(1.5)  # Reviews grow or shrink by half.
_MOST_WORDINESS = np.log(10)  # One huge review must not move a mean.
_LASTING_PERIODS, _LASTING_DAYS = 3, 14  # Whatever is over sooner is a blip.
_LEAST_MIX_SHIFT = 0.2  # In one item's share of the reviews.
_RATING_BANDS = 5

BEFORE, AFTER = SIDES = 0, 1


@dataclass(frozen=True)
class ExportChange:
    since: int  # Periods, as is the next.
    until: int | None  # The last one, if another change followed.
    item: str | None  # The item whose share of the reviews changed. None where their length did.
    before: float  # That share, or the median length in characters.
    after: float


@dataclass(frozen=True)
class DatedReviews:
    """The reviews that were read and lie in a period, with what must be alike for periods to be compared."""

    rows: Int64Array  # Of the ledger. The other arrays have a value for each of these.
    periods: Int64Array
    period_count: int
    least_lasting: int  # A level that holds for fewer periods is a blip.
    items: Names
    lengths: Int64Array  # In characters.
    # The log of the length, less the usual one at that rating: an angry month is no new export.
    wordiness: Float64Array

    @classmethod
    def of(cls, ledger: Ledger, mentions: Mentions, review_periods: Int64Array, period: str, period_count: int) -> Self:
        """`review_periods` has the period of each ledger row, or NOBODY. `period` is their unit, such as "week"."""
        rows = mentions.read[review_periods[mentions.read] != NOBODY]
        lengths = mentions.lengths[rows]
        log_lengths = np.log1p(lengths)
        return cls(
            rows=rows,
            periods=review_periods[rows],
            period_count=period_count,
            least_lasting=_LASTING_DAYS if period == "day" else _LASTING_PERIODS,
            items=ledger.items.at(rows),
            lengths=lengths,
            wordiness=log_lengths - usual_in(_mood_strata(ledger, mentions)[rows], log_lengths),
        )

    def among(self, is_kept: BoolArray) -> Self:
        return replace(
            self,
            rows=self.rows[is_kept],
            periods=self.periods[is_kept],
            items=self.items.at(is_kept),
            lengths=self.lengths[is_kept],
            wordiness=self.wordiness[is_kept],
        )

    def series(self, values: Float64Array) -> Series:
        return Series(values, self.periods, self.period_count)

    @cached_property
    def export_bounds(self) -> list[int]:
        """The bounds of the spans in which reviews were gathered alike, to judge by their length."""
        series = self.series(self.wordiness)

        def is_sizeable(step: Step) -> bool:
            return bool(abs(series.difference(step)) >= _LEAST_LENGTH_SHIFT)

        return series.bounds([0, self.period_count], is_sizeable, bonferroni=1)

    def _before_or_after(self, step: Step) -> Names:
        """Sort the reviews into two groups, BEFORE the cut and AFTER it. Those outside the step get NOBODY."""
        start, cut, end = step
        is_inside = (self.periods >= start) & (self.periods < end)
        sides = np.where(self.periods < cut, BEFORE, AFTER)
        return Names(["before", "after"], np.where(is_inside, sides, NOBODY))

    def log_length_ratio(self, step: Step, counted_fractions: Float64Array | float = 1.0) -> float:
        """Return the log of the ratio of the mean length after the cut to that before it, at equal ratings.

        `counted_fractions` says how much of each review's length counts.
        """
        relative_lengths = np.exp(self.wordiness.clip(max=_MOST_WORDINESS))  # 1 is the usual length at that rating.
        before, after = self._before_or_after(step).means(relative_lengths * counted_fractions)
        return float(np.log(after / before))

    def within_items(self, step: Step) -> Comparison:
        """Return a comparison of the step's two sides, in which each item is a stratum, compared only with itself.

        Items with a single review in the step cannot be, and share stratum 0 with the reviews that name no item.
        """
        groups = self._before_or_after(step)
        counts_by_item = self.items.sums(groups.numbers != NOBODY)
        has_company = self.items.spread(counts_by_item) >= 2  # [reviews]
        return Comparison(groups, strata=np.where(has_company, self.items.numbers + 1, 0))

    def length_change(self) -> ExportChange | None:
        """Return the greatest lasting change in the reviews' length, if it also shows in the plain medians.

        Of two that are about as great, the earlier is taken, as the end of a passing change only undoes its start.
        """
        series = self.series(self.wordiness)
        # A change in the middle of a period makes two steps the same way, so only the first of each run is kept.
        runs = groupby(steps_of(self.export_bounds), key=lambda step: series.difference(step) > 0)
        cuts = [next(run).cut for _, run in runs]
        steps = [step for step in steps_of([0, *cuts, self.period_count]) if self._lasts(step)]
        shifts = [abs(series.difference(step)) for step in steps]
        for step, shift in zip(steps, shifts, strict=True):
            sides = self._before_or_after(step).numbers
            before, after = (float(np.median(self.lengths[sides == side])) for side in SIDES)
            shows_plainly = abs(np.log1p(after) - np.log1p(before)) >= _LEAST_LENGTH_SHIFT
            is_about_the_greatest = shift > max(shifts) - _LEAST_LENGTH_SHIFT
            if shows_plainly and is_about_the_greatest:
                return self._change(step, item=None, before=before, after=after)
        return None

    def mix_change(self, step: Step) -> ExportChange | None:
        """Return the change of the item whose share of the reviews moved most at the step, if far and significantly."""
        if len(self.items) < 2 or not self._lasts(step):
            return None
        groups = self._before_or_after(step)
        group_sizes = groups.sums()
        # [items]: each one's share of the reviews on that side
        before, after = (self.items.sums(groups.numbers == side) / group_sizes[side] for side in SIDES)
        item = int(np.abs(after - before).argmax())
        is_of_item = (self.items.numbers == item).astype(np.float64)
        p_value = Comparison(groups).gaps(is_of_item).p_values()[AFTER]
        if abs(after[item] - before[item]) < _LEAST_MIX_SHIFT or not significant(p_value, bonferroni=len(self.items)):
            return None
        return self._change(step, self.items.names[item], before[item], after[item])

    def _lasts(self, step: Step) -> bool:
        """Whether both sides of the step are too long to be a blip."""
        start, cut, end = step
        return min(cut - start, end - cut) >= self.least_lasting

    def _change(self, step: Step, item: str | None, before: float, after: float) -> ExportChange:
        until = step.end - 1 if step.end < self.period_count else None
        return ExportChange(since=step.cut, until=until, item=item, before=before, after=after)


def _mood_strata(ledger: Ledger, mentions: Mentions) -> Int64Array:
    """Return a stratum for each review with a text, by how pleased its author was.

    There is one for each band of ratings, and two more for the unrated: the unhappy and the content.
    """
    heights = np.nan_to_num(ledger.heights[: mentions.text_count])  # The ratings, rescaled to run from 0 to 1.
    bands = np.round((_RATING_BANDS - 1) * heights).astype(np.int64)
    unrated_strata = np.where(unhappy(ledger, mentions), _RATING_BANDS, _RATING_BANDS + 1)
    return np.where(ledger.is_rated[: mentions.text_count], bands, unrated_strata)
