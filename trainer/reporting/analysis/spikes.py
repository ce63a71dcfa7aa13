"""Spikes: a day or a few on which a problem was far commoner than before and after, as in an outage.

The search for trends sums whole weeks or months, in which a spike is either lost or taken for a lasting change.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import BoolArray, Float64Array, Int64Array
from trainer.evaluation.excess import p_values, sampling_factors
from trainer.reporting.analysis.evidence import LEAST_COUNT, significant
from trainer.reporting.analysis.tally import Tally
from trainer.reporting.wording import days_name

# Set by judgement. benchmarks.report_findings counts the false ones.
_WIDTHS = (1, 2, 3, 5, 7)  # In days.
_DAYS_FOR_EACH_OF_A_SPIKE = 20  # In an export of one month, a week is no spike.
_DAYS_AROUND = 21  # On either side. Dates that give only the month then have no neighbours, and make no spike.
_LEAST_AROUND = 10  # Reviews.
_LEAST_RATIO = 3  # Against the days before, the days after, and all other days.
_LEAST_OF_ALL = 0.02  # Of the problem's reviews. Fewer change nothing in what a reader should think of it.


@dataclass(frozen=True)
class Spike:
    subject: int
    first_day: np.datetime64
    last_day: np.datetime64
    reviews: Int64Array  # Those of these days that have the problem, as rows of the ledger.
    read: int  # All the reviews of these days.
    usual_share: float  # On all other days.

    @property
    def share(self) -> float:
        return len(self.reviews) / self.read

    @property
    def days(self) -> str:
        """Its dates in words, such as "from 26 to 30 Nov 2021"."""
        preposition = "on" if self.first_day == self.last_day else "from"
        return f"{preposition} {days_name(self.first_day, self.last_day)}"

    def holds(self, dates: NDArray[np.datetime64]) -> BoolArray:
        """Return which of the dates fall within the spike."""
        return (dates >= self.first_day) & (dates < self.last_day + np.timedelta64(1, "D"))


def find_spikes(problems: Tally, rows: Int64Array, dates: NDArray[np.datetime64]) -> list[Spike]:
    """Return the spikes of all the problems, those with the most reviews first.

    `rows` are the ascending ledger rows to search, and `dates` has the date of each.
    """
    first_day = dates.min().astype("datetime64[D]")
    days = (dates.astype("datetime64[D]") - first_day).astype(np.int64)
    windows, spikes = _Windows(np.bincount(days)), []
    text_count, _ = problems.clauses.shape
    day_of_text = np.full(text_count, -1)  # It stays -1 for a review that is not searched.
    day_of_text[rows] = days
    for subject in range(len(problems)):
        reviews = problems.reviews_with(subject)
        reviews = reviews[day_of_text[reviews] >= 0]
        their_days = day_of_text[reviews]
        for window in windows.spiking(their_days, bonferroni=len(problems)):
            start, end, read = int(windows.starts[window]), int(windows.ends[window]), int(windows.read[window])
            inside = reviews[(their_days >= start) & (their_days < end)]
            usual_share = (len(reviews) - len(inside)) / (len(rows) - read)
            first, last = first_day + np.timedelta64(start, "D"), first_day + np.timedelta64(end - 1, "D")
            spikes.append(Spike(subject, first, last, inside, read, usual_share))
    return sorted(spikes, key=lambda spike: -len(spike.reviews))


class _Windows:
    """Every run of a few days that has enough reviews, and that has some around it to be compared with.

    Days are numbered from 0. `starts`, `ends` and `read` are [windows]: each one's first day, the day after its last,
    and its number of reviews.
    """

    def __init__(self, reviews_by_day: Int64Array) -> None:
        self._days, self._total = len(reviews_by_day), int(reviews_by_day.sum())
        widths = [width for width in _WIDTHS if width == 1 or width * _DAYS_FOR_EACH_OF_A_SPIKE <= self._days]
        self.starts = np.concatenate([np.arange(self._days - width + 1) for width in widths])
        self.ends = np.concatenate([np.arange(width, self._days + 1) for width in widths])
        before, inside, after = self._sums(reviews_by_day)
        is_tried = (inside >= LEAST_COUNT) & (before + after >= _LEAST_AROUND)
        # A spike begins and ends on days that have reviews.
        is_tried &= (reviews_by_day[self.starts] > 0) & (reviews_by_day[self.ends - 1] > 0)
        self.starts, self.ends = self.starts[is_tried], self.ends[is_tried]
        self._read_before, self.read, self._read_after = self._sums(reviews_by_day)

    def spiking(self, days: Int64Array, *, bonferroni: int) -> list[int]:
        """Return the windows in which one problem spiked. `days` has the day of each review that has the problem.

        Its share there must be several times that before, after and on all other days, and significantly high. Of
        windows that overlap or adjoin, the clearest is taken. `bonferroni` is the number of problems that are searched.
        """
        before, found, after = self._sums(np.bincount(days, minlength=self._days))
        # [windows]: its share on all other days, and the higher of its shares just before and just after
        elsewhere = (len(days) - found) / (self._total - self.read)
        around = np.maximum(before / self._read_before.clip(min=1), after / self._read_after.clip(min=1))
        is_far_commoner = found >= _LEAST_RATIO * np.maximum(elsewhere, around) * self.read
        has_enough = found >= max(LEAST_COUNT, _LEAST_OF_ALL * len(days))
        sizeable = np.flatnonzero(is_far_commoner & has_enough)

        # The moments of a hypergeometric count.
        share = len(days) / self._total
        variance_factors, third_factors = sampling_factors(self.read[sizeable], self._total)
        window_p_values = p_values(
            found[sizeable] - share * self.read[sizeable],
            variance_factors * share * (1 - share),
            third_factors * share * (1 - share) * (1 - 2 * share),
        )
        chosen: list[int] = []
        clearest_first = np.lexsort((-found[sizeable], window_p_values))  # By p-value, and then by count.
        for place in clearest_first.tolist():
            if not significant(window_p_values[place], bonferroni=bonferroni * len(self.starts)):
                break
            if not any(self._touch(sizeable[place], other) for other in chosen):
                chosen.append(int(sizeable[place]))
        return chosen

    def _touch(self, window: int, other: int) -> bool:
        return bool(self.starts[window] <= self.ends[other] and self.starts[other] <= self.ends[window])

    def _sums(self, by_day: Int64Array) -> tuple[Float64Array, Float64Array, Float64Array]:
        """Sum daily counts for each window: over the _DAYS_AROUND before it, over its days, and over those after it."""
        running = np.append(0.0, np.cumsum(by_day))
        earlier, later = (self.starts - _DAYS_AROUND).clip(min=0), (self.ends + _DAYS_AROUND).clip(max=self._days)
        at_start, at_end = running[self.starts], running[self.ends]
        return at_start - running[earlier], at_end - at_start, running[later] - at_end
