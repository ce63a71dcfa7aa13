"""Rises and falls over time: in each problem's and each topic's share of the reviews, and in the mean rating.

Time is cut into periods, such as weeks or months, which go by their numbers. A subject is a problem or a topic. A
review is "read" if its text has a tone or a problem, and shares are of those. A spike is a burst of a few days. The
"second look" tests a change again, within items and allowing for the reviews' length.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import Float64Array, Int64Array
from schemas.progress import with_progress
from trainer.reporting.analysis import periods
from trainer.reporting.analysis.change_search import Candidate, Change, RatingSearch, ShareSearch, after_a_second_look
from trainer.reporting.analysis.export_changes import DatedReviews, ExportChange
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.names import NOBODY, Names
from trainer.reporting.analysis.segmentation import LEAST_REVIEWS, Step
from trainer.reporting.analysis.spikes import Spike, find_spikes
from trainer.reporting.analysis.tally import Tally
from trainer.reporting.wording import days_name, period_name

_LEAST_DRAWN = 10  # Reviews in a period.


@dataclass(frozen=True)
class Trends:
    """The shares over time of all the problems, or of all the topics' complaints."""

    read: Int64Array  # [periods]: the reviews that were read
    counts: Int64Array  # [periods, subjects]: those that have each subject
    levels: Float64Array  # [periods, subjects]: the mean share of the segment that the period is in
    changes: list[Change]  # First those that have not ended, and of them the latest.
    doubted: list[Step]  # Where a share moved, and the second look did not bear that out.
    spikes: list[Spike]  # Only problems have any.

    @classmethod
    def of(cls, tally: Tally, mentions: Mentions, dated: DatedReviews, by_period: Names, spikes: list[Spike]) -> Self:
        """Cut each subject's share into level segments, and test the steps between them.

        `tally` says which reviews have each subject, `dated` are those to search, and `by_period` has each one's
        period.
        """
        counts = tally.counts(by_period)
        levels = np.zeros(counts.shape)
        candidates: list[Candidate] = []
        subjects = np.flatnonzero(counts.any(axis=0)).tolist()  # Those that some review has.
        clauses_by_tone = mentions.text_tallies[dated.rows]  # [reviews, 3]: complaints, praise, and all
        for subject in with_progress(subjects, "looking for changes"):
            search = ShareSearch(subject, tally.clauses_of(subject)[dated.rows], clauses_by_tone, dated)
            bounds = search.bounds(bonferroni=len(subjects))
            for start, end in pairwise(bounds):
                levels[start:end, subject] = search.plain.mean(start, end)
            candidates += search.candidates(bounds, bonferroni=len(subjects))
        changes, doubted = after_a_second_look(candidates)
        read = by_period.at(mentions.read).sums().astype(np.int64)
        return cls(read, counts, levels, changes, doubted, spikes)

    def shares(self, subject: int) -> Float64Array:
        """Return the subject's share in each period, or NaN where there are too few reviews to draw it."""
        return self.counts[:, subject] / np.where(self.read >= _LEAST_DRAWN, self.read, np.nan)

    def latest(self, subject: int) -> Change | None:
        """The change that still holds, if there is one."""
        return next((change for change in self.changes if change.subject == subject and change.still_holds), None)

    def worst_spell(self, subject: int) -> Change | None:
        """Return the subject's highest rise that has passed: the share has since fallen more than half the way back."""
        rises = [change for change in self.changes if change.subject == subject and change.is_rise]
        # `later` is the level after the rise ended, and None if it has not.
        spells = [rise for rise in rises if rise.later is not None and rise.later < (rise.before + rise.after) / 2]
        return max(spells, key=lambda spell: spell.after, default=None)

    def largest_spike(self, subject: int) -> Spike | None:
        return next((spike for spike in self.spikes if spike.subject == subject), None)


@dataclass(frozen=True)
class Timeline:
    period: str  # "day", "week", "month", "quarter" or "year"
    starts: NDArray[np.datetime64]  # [periods], as are the next three: each one's first day
    reviews: Int64Array  # Ratings that have no text count too.
    read: Int64Array
    means: Float64Array  # Of the ratings.
    review_periods: Int64Array  # [reviews]; NOBODY with no date, or a stray one
    problems: Trends
    topics: Trends
    rating_changes: list[Change]  # Among the reviews that were read.
    export_change: ExportChange | None

    @classmethod
    def of(cls, ledger: Ledger, mentions: Mentions) -> Self | LeftOut:
        """Choose the periods, find the spikes, and then search the other days' reviews for lasting changes."""
        dates = ledger.dates[mentions.read]
        dates = dates[~np.isnat(dates)]
        if not len(dates):
            return LeftOut("The reviews have no dates that could be read.")
        first_and_last = periods.usual_range(dates)
        period = periods.suitable_period(first_and_last, len(dates))
        starts, review_periods = periods.numbered(ledger.dates, first_and_last, period)
        if len(starts) < 2 or len(dates) < 2 * LEAST_REVIEWS:
            return LeftOut("Too few reviews, or too few days, have a date.")

        by_period = Names([""] * len(starts), review_periods)  # The reviews in unnamed groups, one for each period.
        dated = DatedReviews.of(ledger, mentions, review_periods, period, len(starts))
        spikes = find_spikes(mentions.problems, dated.rows, ledger.dates[dated.rows])
        dated = _outside_spikes(dated, spikes, ledger)
        problems = Trends.of(mentions.problems, mentions, dated, by_period, spikes)
        topics = Trends.of(mentions.complaints, mentions, dated, by_period, spikes=[])
        rating_changes, doubted_in_ratings = _rating_changes(ledger, dated)
        return cls(
            period,
            starts,
            reviews=by_period.sums().astype(np.int64),
            read=topics.read,
            means=by_period.means(ledger.ratings),
            review_periods=review_periods,
            problems=problems,
            topics=topics,
            rating_changes=rating_changes,
            export_change=_export_change(dated, [*problems.doubted, *topics.doubted, *doubted_in_ratings]),
        )

    def name(self, first: int, last: int | None = None) -> str:
        """Name one period, or the run of periods from `first` to `last`, for use in a sentence."""
        if last is None or last == first:
            return period_name(self.starts[first].item(), self.period)
        if self.period == "week":  # "The week of" twice over is hard to read.
            return days_name(self.starts[first], self.starts[last] + np.timedelta64(6, "D"))
        return f"{self.name(first)} to {self.name(last)}"

    def during(self, first: int, last: int) -> str:
        """Name a run of periods with its preposition: "in May 2021", or "from May 2021 to July 2021"."""
        if first != last:
            return f"from {self.name(first, last)}"
        return f"on {self.name(first)}" if self.period == "day" else f"in {self.name(first)}"

    def period_of(self, day: np.datetime64) -> int:
        return int(np.searchsorted(self.starts, day, side="right")) - 1

    @property
    def undated(self) -> int:
        """The reviews that are in no period."""
        return int(np.count_nonzero(self.review_periods == NOBODY))

    @property
    def drawn_means(self) -> Float64Array:
        return np.where(self.reviews >= _LEAST_DRAWN, self.means, np.nan)


def _outside_spikes(dated: DatedReviews, spikes: list[Spike], ledger: Ledger) -> DatedReviews:
    """Leave out the reviews that were written on the days of a spike.

    An outage's flood of short and angry reviews would pass for a change in every share, and in the reviews' length.
    """
    dates = ledger.dates[dated.rows]
    is_ordinary = np.ones(len(dates), np.bool_)
    for spike in spikes:
        is_ordinary &= ~spike.holds(dates)
    return dated.among(is_ordinary)


def _export_change(dated: DatedReviews, doubted: list[Step]) -> ExportChange | None:
    """Return a change in which reviews the input holds, if there is one, to warn the reader of.

    It is a change in their length, or else in the mix of items at one of the `doubted` steps, which failed the second
    look.
    """
    if change := dated.length_change():
        return change
    for step in dict.fromkeys(doubted):
        if change := dated.mix_change(step):
            return change
    return None


def _rating_changes(ledger: Ledger, dated: DatedReviews) -> tuple[list[Change], list[Step]]:
    """Return the changes in the mean rating, and the steps that failed the second look."""
    rated = dated.among(ledger.is_rated[dated.rows])
    if len(rated.rows) < 2 * LEAST_REVIEWS:
        return [], []
    search = RatingSearch(ledger, rated)
    bounds = search.bounds(bonferroni=1)  # There is only this one series to allow for.
    return after_a_second_look(search.candidates(bounds, bonferroni=1))
