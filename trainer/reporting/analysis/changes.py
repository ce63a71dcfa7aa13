"""Rises and falls over time: in each problem's and each topic's share of the reviews, and in the mean rating.

A first look cuts the periods where the level changes. A second look keeps a change only if it also shows within items,
and is far more than longer or shorter reviews could have made.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from schemas.arrays import Float64Array, Int64Array
from trainer.reporting.analysis import periods
from trainer.reporting.analysis.comparison import Comparison
from trainer.reporting.analysis.evidence import LEAST_GAP, Estimate, significant
from trainer.reporting.analysis.export_changes import AFTER, DatedReviews, ExportChange, Step
from trainer.reporting.analysis.ledger import NOBODY, Ledger, LeftOut, Names
from trainer.reporting.analysis.mentions import ALL_CLAUSES, COMPLAINT, PRAISE, Mentions
from trainer.reporting.analysis.segmentation import LEAST_REVIEWS, steps_of
from trainer.reporting.analysis.spikes import Spike, find_spikes
from trainer.reporting.analysis.tally import Tally
from trainer.reporting.wording import days_name, period_name

_LEAST_DRAWN = 10  # Reviews in a period.
_LEAST_ODDS, _LEAST_DIFFERENCE = 1.3, 0.01  # For a change in a share to be worth telling.
_LATEST_SHARE, _LEAST_LATEST = 0.25, 200  # The reviews since a change that say whether it still holds.
_LEAST_KEPT = 0.5  # So much of a change must remain once like is compared with like.
_MOST_ELASTICITY = 1.5  # A subject's odds may grow as this power of the length, as complaints come late in a review.
_SUSPECT_LENGTH_SHIFT = np.log(1.25)  # Past this, any change may be the length's: a text cut short is no short review.
_LEAST_REST = 0.5  # Of a review that is all one complaint, as its writer might have said something else.
_MOST_SURPRISE = 3  # No complaint is taken to be more than so many times as rare as the usual one.
_BRIEF = 4  # Clauses. Fewer foretell nothing: a review with no other clause must have the subject.


@dataclass(frozen=True)
class Change:
    subject: int
    start: int  # The first period at the old level.
    since: int  # The first period at the new level.
    until: int | None  # The last period at the new level, if the level changed again.
    before: float  # Shares of reviews, or mean ratings.
    after: float
    difference: Estimate
    later: float | None  # The level of all the periods after `until`.
    still_holds: bool  # It has not ended, and the latest reviews are nearer to the new level than to the old.

    @property
    def is_rise(self) -> bool:
        return self.after > self.before


@dataclass(frozen=True)
class Trends:
    read: Int64Array  # [periods]
    counts: Int64Array  # [periods, subjects], as is the next
    levels: Float64Array  # The share between one cut and the next.
    changes: list[Change]  # First those that still hold, and of them the latest.
    doubted: list[Step]  # Where a share moved, and the second look did not bear that out.
    spikes: list[Spike]  # Only problems have any.

    @classmethod
    def of(cls, tally: Tally, mentions: Mentions, dated: DatedReviews, by_period: Names, spikes: list[Spike]) -> Self:
        counts = tally.counts(by_period)
        levels, candidates = np.zeros(counts.shape), list[_Candidate]()
        subjects = np.flatnonzero(counts.any(axis=0)).tolist()
        tallies = mentions.text_tallies[dated.rows]
        for subject in subjects:
            search = _ShareSearch(subject, tally.clauses_of(subject)[dated.rows], tallies, dated)
            bounds = search.bounds(parts=len(subjects))
            for start, end in pairwise(bounds):
                levels[start:end, subject] = search.plain.mean(start, end)
            candidates += search.candidates(bounds, parts=len(subjects))
        changes, doubted = _after_a_second_look(candidates)
        return cls(by_period.at(mentions.read).sums().astype(np.int64), counts, levels, changes, doubted, spikes)

    def shares(self, subject: int) -> Float64Array:
        """[periods], NaN where there are too few reviews to draw."""
        return self.counts[:, subject] / np.where(self.read >= _LEAST_DRAWN, self.read, np.nan)

    def latest(self, subject: int) -> Change | None:
        """The change that still holds, if there is one."""
        return next((change for change in self.changes if change.subject == subject and change.still_holds), None)

    def worst_spell(self, subject: int) -> Change | None:
        """The highest rise that has passed, if there is one."""
        rises = [change for change in self.changes if change.subject == subject and change.is_rise]
        spells = [rise for rise in rises if rise.later is not None and rise.later < (rise.before + rise.after) / 2]
        return max(spells, key=lambda spell: spell.after, default=None)

    def largest_spike(self, subject: int) -> Spike | None:
        return next((spike for spike in self.spikes if spike.subject == subject), None)


@dataclass(frozen=True)
class Timeline:
    period: str
    starts: NDArray[np.datetime64]  # [periods], as are the next three
    reviews: Int64Array  # With stars that have no text.
    read: Int64Array
    means: Float64Array
    review_periods: Int64Array  # [reviews]; NOBODY with no date, or a stray one
    problems: Trends
    topics: Trends
    rating_changes: list[Change]  # Among the reviews that were read.
    export_change: ExportChange | None

    @classmethod
    def of(cls, ledger: Ledger, mentions: Mentions) -> Self | LeftOut:
        dates = ledger.dates[mentions.read]
        if not len(dates := dates[~np.isnat(dates)]):
            return LeftOut("The reviews have no dates.")
        first_and_last = periods.usual_range(dates)
        period = periods.suitable_period(first_and_last, len(dates))
        starts, review_periods = periods.dealt(ledger.dates, first_and_last, period)
        if len(starts) < 2 or len(dates) < 2 * LEAST_REVIEWS:
            return LeftOut("Too few reviews, or too few days, have a date.")

        by_period = Names([""] * len(starts), review_periods)
        dated = DatedReviews.of(ledger, mentions, review_periods, period, len(starts))
        dates = ledger.dates[dated.rows]
        spikes = find_spikes(mentions.problems, dated.rows, dates)
        # An outage's flood of short and angry reviews would pass for a change in every share, and in the export.
        is_ordinary = np.ones(len(dates), np.bool_)
        for spike in spikes:
            is_ordinary &= ~spike.holds(dates)
        dated = dated.among(is_ordinary)
        problems = Trends.of(mentions.problems, mentions, dated, by_period, spikes)
        topics = Trends.of(mentions.complaints, mentions, dated, by_period, spikes=[])
        rating_changes, doubted = _rating_changes(ledger, dated)
        mix_changes = filter(None, map(dated.mix_change, dict.fromkeys([*problems.doubted, *topics.doubted, *doubted])))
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
            export_change=dated.length_change() or next(mix_changes, None),
        )

    def name(self, first: int, last: int | None = None) -> str:
        """Of one period, or of a run of them."""
        if last is None or last == first:
            return period_name(self.starts[first].item(), self.period)
        if self.period == "week":  # "The week of" twice over is hard to read.
            return days_name(self.starts[first], self.starts[last] + np.timedelta64(6, "D"))
        return f"{self.name(first)} to {self.name(last)}"

    def during(self, first: int, last: int) -> str:
        """The name with its preposition."""
        preposition = "from" if first != last else "on" if self.period == "day" else "in"
        return f"{preposition} {self.name(first, last)}"

    def period_of(self, day: np.datetime64) -> int:
        return int(np.searchsorted(self.starts, day, side="right")) - 1

    @property
    def undated(self) -> int:
        """The reviews that are in no period."""
        return int(np.count_nonzero(self.review_periods == NOBODY))

    @property
    def drawn_means(self) -> Float64Array:
        return np.where(self.reviews >= _LEAST_DRAWN, self.means, np.nan)


class _Candidate(NamedTuple):
    change: Change
    step: Step
    p_value: float  # Of the second look. 1 where too little of the change remains.


class _Search(ABC):
    """For the changes in one value of the dated reviews. It is tested as `weighted`, and told as it is."""

    def __init__(self, subject: int, values: Float64Array, weighted: Float64Array, dated: DatedReviews) -> None:
        self._subject, self._values, self._weighted, self._dated = subject, values, weighted, dated
        self.plain, self._tested = dated.series(values), dated.series(weighted)

    def bounds(self, *, parts: int) -> list[int]:
        return self._tested.bounds(self._dated.export_bounds, self._shows_plainly, parts=parts)

    def candidates(self, bounds: list[int], *, parts: int) -> list[_Candidate]:
        """The export's bounds are among these whatever the values do there, so every step is tested again."""
        candidates: list[_Candidate] = []
        for previous, step in pairwise([None, *steps_of(bounds)]):
            assert step is not None
            if previous and self._ends_a_spell(previous, step):
                continue
            is_shown = self._tested.has_room(*step) and self._shows_plainly(*step)
            if is_shown and significant(self._tested.step_p_value(*step), parts=parts):
                candidates.append(_Candidate(self._change(*step), step, self._second_look(step)))
        return candidates

    def _ends_a_spell(self, previous: Step, step: Step) -> bool:
        """Whether the step only undoes the previous one. After a bad week, the usual level is no improvement."""
        into, out_of = self._change(*previous), self._change(*step)
        if into.is_rise == out_of.is_rise or not self._is_sizeable(into):
            return False
        is_brief = out_of.since - into.since < self._dated.least_lasting
        return is_brief or abs(out_of.after - into.before) < abs(into.difference.value) / 2

    @abstractmethod
    def _is_sizeable(self, change: Change) -> bool: ...

    @abstractmethod
    def _explained_by_length(self, change: Change, sides: Names) -> float:
        """The largest part of the change that longer or shorter reviews could have made."""

    def _change(self, start: int, cut: int, end: int) -> Change:
        before, after = self.plain.mean(start, cut), self.plain.mean(cut, end)
        variance = self.plain.variance_of_mean(start, cut) + self.plain.variance_of_mean(cut, end)
        latest = self._latest_level(cut, end)
        has_ended = self.plain.count(end, self._dated.period_count) > 0
        return Change(
            subject=self._subject,
            start=start,
            since=cut,
            until=end - 1 if has_ended else None,
            before=before,
            after=after,
            difference=Estimate.around(after - before, variance),
            later=self.plain.mean(end, self._dated.period_count) if has_ended else None,
            still_holds=not has_ended and abs(latest - after) < abs(latest - before),
        )

    def _latest_level(self, cut: int, end: int) -> float:
        """Of the last periods that hold enough of the reviews since the cut."""
        enough = max(_LEAST_LATEST, _LATEST_SHARE * self.plain.count(cut, end))
        first = next((first for first in range(end - 1, cut, -1) if self.plain.count(first, end) >= enough), cut)
        return self.plain.mean(first, end)

    def _tested_difference(self, start: int, cut: int, end: int) -> float:
        return self._tested.mean(cut, end) - self._tested.mean(start, cut)

    def _shows_plainly(self, start: int, cut: int, end: int) -> bool:
        """The figures that a reader is given must move too: far enough, and the same way as those that were tested."""
        change = self._change(start, cut, end)
        is_rise = self._tested_difference(start, cut, end) > 0
        return (change.difference.low > 0 if is_rise else change.difference.high < 0) and self._is_sizeable(change)

    def _second_look(self, step: Step) -> float:
        change, sides = self._change(*step), self._dated.sides(step)
        explained = self._explained_by_length(change, sides)
        within_items = Comparison(sides, self._dated.item_strata(sides))
        kept = within_items.gaps(self._values).differences[AFTER] / change.difference.value - explained
        if not kept >= _LEAST_KEPT:  # NaN where no item is on both sides.
            return 1.0
        gaps, difference = within_items.gaps(self._weighted), self._tested_difference(*step)
        if gaps.differences[AFTER] / difference <= explained:
            return 1.0
        return float(gaps.p_values(explained * difference)[AFTER] / 2)  # One-sided: the first look gave the side.


class _ShareSearch(_Search):
    def __init__(self, subject: int, clauses: Float64Array, tallies: NDArray[np.int32], dated: DatedReviews) -> None:
        """`clauses` are each review's on the subject, and `tallies` are its Mentions.text_tallies."""
        super().__init__(subject, np.sign(clauses), _weighted_by_surprise(clauses, tallies), dated)
        self._rest_shares = (1 - clauses / tallies[:, ALL_CLAUSES]).clip(min=_LEAST_REST)

    def _is_sizeable(self, change: Change) -> bool:
        return abs(_odds_shift(change)) >= np.log(_LEAST_ODDS) and abs(change.difference.value) >= _LEAST_DIFFERENCE

    def _explained_by_length(self, change: Change, sides: Names) -> float:
        """Judged by the rest of each review, as a new fault makes its reviews longer."""
        shift = self._dated.length_shift(sides, self._rest_shares) * np.sign(change.difference.value)
        if shift >= _SUSPECT_LENGTH_SHIFT:
            return 1.0
        return max(float(_MOST_ELASTICITY * shift / abs(_odds_shift(change))), 0.0)


class _RatingSearch(_Search):
    def __init__(self, ledger: Ledger, dated: DatedReviews) -> None:
        super().__init__(0, ledger.ratings[dated.rows], ledger.ratings[dated.rows], dated)
        self._span = ledger.span

    def _is_sizeable(self, change: Change) -> bool:
        return abs(change.difference.value) >= LEAST_GAP * self._span

    def _explained_by_length(self, change: Change, sides: Names) -> float:
        """Reviews that were gathered in another way may be rated in any way."""
        return float(abs(self._dated.length_shift(sides)) >= _SUSPECT_LENGTH_SHIFT)


def _after_a_second_look(candidates: list[_Candidate]) -> tuple[list[Change], list[Step]]:
    """The changes that pass it, and the steps of those that do not."""
    passes = significant([candidate.p_value for candidate in candidates])
    changes = [candidate.change for candidate, passed in zip(candidates, passes, strict=True) if passed]
    changes.sort(key=lambda change: (change.until is not None, -change.since, -change.difference.value))
    return changes, [candidate.step for candidate, passed in zip(candidates, passes, strict=True) if not passed]


def _weighted_by_surprise(clauses: Float64Array, tallies: NDArray[np.int32]) -> Float64Array:
    """[reviews]: each one that has the subject, weighted by how little the rest of it foretells that.

    A new fault also reaches brief and contented reviewers, among whom it stands out.
    """
    has = np.sign(clauses)
    other_complaints = (tallies[:, COMPLAINT] - clauses).clip(min=0)
    other_clauses = (tallies[:, ALL_CLAUSES] - clauses).clip(min=_BRIEF)
    rest = np.column_stack([np.ones(len(has)), *np.log1p([other_complaints, tallies[:, PRAISE], other_clauses])])
    foretold = rest @ np.linalg.lstsq(rest.T @ rest, has @ rest)[0]
    weighted: Float64Array = has / foretold.clip(max(has.mean() / _MOST_SURPRISE, 1e-12), 1)
    return weighted


def _odds_shift(change: Change) -> float:
    before, after = special.logit(np.clip([change.before, change.after], 1e-3, 1 - 1e-3))
    return float(after - before)


def _rating_changes(ledger: Ledger, dated: DatedReviews) -> tuple[list[Change], list[Step]]:
    rated = dated.among(ledger.is_rated[dated.rows])
    if len(rated.rows) < 2 * LEAST_REVIEWS:
        return [], []
    search = _RatingSearch(ledger, rated)
    return _after_a_second_look(search.candidates(search.bounds(parts=1), parts=1))
