"""The search for changes in one series: the share of reviews that have a subject (a problem or topic), or the rating.

A first look cuts the periods into segments where the level changes. The segments' ends are "bounds", and a `Step` is
one cut with the segment on either side. A second look keeps a change only if it also shows within items, and is far
more than longer or shorter reviews could have made. `bonferroni` is the number of series that are searched.

A share is always a share of the reviews. A part of a change, or of one review, is a fraction.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from schemas.arrays import Float64Array
from trainer.reporting.analysis.evidence import LEAST_GAP, Estimate, significant
from trainer.reporting.analysis.export_changes import AFTER, DatedReviews
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import ALL_CLAUSES, COMPLAINT, PRAISE
from trainer.reporting.analysis.segmentation import Step, steps_of

# Tuned by benchmarks.report_findings, on its hotels and apps.
_LEAST_ODDS, _LEAST_DIFFERENCE = 1.3, 0.01  # For a change in a share to be worth reporting.
_LATEST_FRACTION, _LEAST_LATEST = 0.25, 200  # The reviews since a change that say whether it still holds.
_LEAST_KEPT = 0.5  # So much of a change must remain once like is compared with like.
_MOST_ELASTICITY = 1.5  # A subject's odds may grow as this power of the length, as complaints come late in a review.
_SUSPECT_LENGTH_SHIFT = np.log(1.25)  # Past this, any change may be the length's: a text cut short is no short review.
_LEAST_REST = 0.5  # So much of a review counts as being on other things, even if it is all on one subject.
_MOST_SURPRISE = 3  # No complaint is taken to be more than so many times as rare as the usual one.
_BRIEF = 4  # Clauses. Fewer predict nothing: a review with no other clause must have the subject.


@dataclass(frozen=True)
class Change:
    """A step in the level of one subject's share of the reviews, or of the mean rating."""

    subject: int
    start: int  # The first period at the old level.
    since: int  # The first period at the new level.
    until: int | None  # The last period at the new level, if the level changed again.
    before: float  # Shares of reviews, or mean ratings.
    after: float
    difference: Estimate
    earlier: float | None  # The level of all the periods before `start`.
    later: float | None  # The level of all the periods after `until`.
    still_holds: bool  # It has not ended, and the latest reviews are nearer to the new level than to the old.

    @property
    def is_rise(self) -> bool:
        return self.after > self.before

    @property
    def is_return(self) -> bool:
        """Whether the new level is about the one that held before the old."""
        return self.earlier is not None and abs(self.after - self.earlier) < abs(self.difference.value) / 2


class Candidate(NamedTuple):
    change: Change
    step: Step
    p_value: float  # Of the second look.


class _Search(ABC):
    """Finds the changes in a series that has one value for each dated review.

    The tests run on `weighted`, in which a change is easier to detect. The levels that are reported are means of the
    plain `values`.
    """

    def __init__(self, subject: int, values: Float64Array, weighted: Float64Array, dated: DatedReviews) -> None:
        self._subject, self._values, self._weighted, self._dated = subject, values, weighted, dated
        # A Series gives the count and the mean of the reviews in any run of periods, from its start to before its end.
        self.plain, self._tested = dated.series(values), dated.series(weighted)

    def bounds(self, *, bonferroni: int) -> list[int]:
        """Return the bounds of the level segments. There is always one where the reviews' length changed."""
        return self._tested.bounds(self._dated.export_bounds, self._shows_in_plain_values, bonferroni=bonferroni)

    def candidates(self, bounds: list[int], *, bonferroni: int) -> list[Candidate]:
        """Return the significant and sizeable steps between these bounds, each with the p-value of its second look.

        A bound may be there only because the reviews' length changed, so every step is tested again. One that only
        undoes the step before it is passed over.
        """
        candidates: list[Candidate] = []
        steps = steps_of(bounds)
        for number, step in enumerate(steps):
            if number > 0 and self._is_undoing(steps[number - 1], step):
                continue
            if not (self._tested.has_enough_reviews(step) and self._shows_in_plain_values(step)):
                continue
            if significant(self._tested.p_value(step), bonferroni=bonferroni):
                candidates.append(Candidate(self._change(step), step, self._second_look(step)))
        return candidates

    def _is_undoing(self, previous: Step, step: Step) -> bool:
        """Whether the step only undoes the previous one. After a bad week, the usual level is no improvement.

        It does if it goes the other way, and either comes soon after or ends near the level from before both.
        """
        into, out_of = self._change(previous), self._change(step)
        if into.is_rise == out_of.is_rise or not self._is_sizeable(into):
            return False
        is_brief = out_of.since - into.since < self._dated.least_lasting
        return is_brief or abs(out_of.after - into.before) < abs(into.difference.value) / 2

    @abstractmethod
    def _is_sizeable(self, change: Change) -> bool: ...

    @abstractmethod
    def _explained_by_length(self, change: Change, step: Step) -> float:
        """Return the largest fraction of the change at this step that longer or shorter reviews could have made."""

    def _change(self, step: Step) -> Change:
        """Describe a step by its plain levels, and by those of the periods before and after it. Nothing is tested."""
        start, cut, end = step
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
            earlier=self.plain.mean(0, start) if self.plain.count(0, start) else None,
            later=self.plain.mean(end, self._dated.period_count) if has_ended else None,
            still_holds=not has_ended and abs(latest - after) < abs(latest - before),
        )

    def _latest_level(self, cut: int, end: int) -> float:
        """Return the mean of the last periods before `end`, going back towards `cut` until they hold enough reviews."""
        enough = max(_LEAST_LATEST, _LATEST_FRACTION * self.plain.count(cut, end))
        first = end - 1
        while first > cut and self.plain.count(first, end) < enough:
            first -= 1
        return self.plain.mean(first, end)

    def _shows_in_plain_values(self, step: Step) -> bool:
        """Whether the figures that a reader is given move too: clearly, far enough, and as the weighted ones do."""
        change = self._change(step)
        is_weighted_rise = self._tested.difference(step) > 0
        # The plain difference's whole interval must be on that side of 0.
        agrees = change.difference.low > 0 if is_weighted_rise else change.difference.high < 0
        return agrees and self._is_sizeable(change)

    def _second_look(self, step: Step) -> float:
        """Test the step again, comparing each item only with itself, and return the p-value.

        The null hypothesis is the change that the reviews' length explains. The result is 1 if too little of the change
        is left once the mix of items and the length are allowed for.
        """
        change = self._change(step)
        explained_fraction = self._explained_by_length(change, step)
        within_items = self._dated.within_items(step)  # It compares the reviews after the cut with those before it.

        plain_difference = within_items.gaps(self._values).differences[AFTER]
        kept_fraction = plain_difference / change.difference.value - explained_fraction
        if not kept_fraction >= _LEAST_KEPT:  # NaN where no item is on both sides.
            return 1.0

        # The test is of the weighted values, so there too the change must be more than the length explains.
        gaps, overall_difference = within_items.gaps(self._weighted), self._tested.difference(step)
        if gaps.differences[AFTER] / overall_difference <= explained_fraction:
            return 1.0
        two_sided_p_value = gaps.p_values(expected_differences=explained_fraction * overall_difference)[AFTER]
        return float(two_sided_p_value / 2)  # One-sided, as the first look gave the direction.


class ShareSearch(_Search):
    def __init__(self, subject: int, clauses: Float64Array, tallies: NDArray[np.int32], dated: DatedReviews) -> None:
        """`clauses` is [reviews]: how many of each one's clauses are on the subject.

        `tallies` is [reviews, 3]: how many complain, how many praise, and how many there are in all.
        """
        super().__init__(subject, np.sign(clauses), _weighted_by_surprise(clauses, tallies), dated)
        # [reviews]: the fraction of each that is on other things than the subject
        self._off_subject_fractions = (1 - clauses / tallies[:, ALL_CLAUSES]).clip(min=_LEAST_REST)

    def _is_sizeable(self, change: Change) -> bool:
        odds_moved_far = abs(_log_odds_ratio(change)) >= np.log(_LEAST_ODDS)
        return odds_moved_far and abs(change.difference.value) >= _LEAST_DIFFERENCE

    def _explained_by_length(self, change: Change, step: Step) -> float:
        """Return the fraction of the change, in log odds, that longer or shorter reviews could have made.

        A longer review is likelier to have any subject. So longer reviews may explain a rise, and shorter ones a fall,
        while a shift in length the other way explains nothing. A large shift is taken to explain it all. Only the text
        on other things is measured, as a new fault itself makes its reviews longer.
        """
        log_length_ratio = self._dated.log_length_ratio(step, counted_fractions=self._off_subject_fractions)
        shift_with_change = log_length_ratio * np.sign(change.difference.value)
        if shift_with_change >= _SUSPECT_LENGTH_SHIFT:
            return 1.0
        explained_log_odds = _MOST_ELASTICITY * shift_with_change
        return max(float(explained_log_odds / abs(_log_odds_ratio(change))), 0.0)


class RatingSearch(_Search):
    def __init__(self, ledger: Ledger, dated: DatedReviews) -> None:
        ratings = ledger.ratings[dated.rows]
        super().__init__(subject=0, values=ratings, weighted=ratings, dated=dated)
        self._span = ledger.span  # The width of the rating scale.

    def _is_sizeable(self, change: Change) -> bool:
        return abs(change.difference.value) >= LEAST_GAP * self._span

    def _explained_by_length(self, change: Change, step: Step) -> float:
        """Return 1 if the reviews' length shifted far, and otherwise 0.

        Such a shift means that they were gathered in another way, which could move their ratings by any amount.
        """
        return 1.0 if abs(self._dated.log_length_ratio(step)) >= _SUSPECT_LENGTH_SHIFT else 0.0


def after_a_second_look(candidates: list[Candidate]) -> tuple[list[Change], list[Step]]:
    """Return the changes whose second look is significant, and the steps of those whose is not.

    Changes that have not ended come first, and among those the latest.
    """
    passes = significant([candidate.p_value for candidate in candidates])
    changes = [candidate.change for candidate, passed in zip(candidates, passes, strict=True) if passed]
    changes.sort(key=lambda change: (change.until is not None, -change.since, -change.difference.value))
    return changes, [candidate.step for candidate, passed in zip(candidates, passes, strict=True) if not passed]


def _weighted_by_surprise(clauses: Float64Array, tallies: NDArray[np.int32]) -> Float64Array:
    """Return a value for each review: 0 if it lacks the subject, and else 1 over its probability of having it.

    The probability is a least-squares fit on the review's other complaints, its praise and its length. A new fault also
    reaches brief and contented reviewers, among whom it stands out, so their reviews weigh more. The arguments are
    those of `ShareSearch`.
    """
    has = np.sign(clauses)
    other_complaints = (tallies[:, COMPLAINT] - clauses).clip(min=0)
    other_clauses = (tallies[:, ALL_CLAUSES] - clauses).clip(min=_BRIEF)
    features = np.column_stack(
        [np.ones(len(has)), np.log1p(other_complaints), np.log1p(tallies[:, PRAISE]), np.log1p(other_clauses)]
    )
    coefficients = np.linalg.lstsq(features.T @ features, has @ features)[0]  # By the normal equations.
    least_probability = max(has.mean() / _MOST_SURPRISE, 1e-12)
    weighted: Float64Array = has / (features @ coefficients).clip(least_probability, 1)
    return weighted


def _log_odds_ratio(change: Change) -> float:
    """Return the log of the odds ratio, of the share after the change to the share before it."""
    before, after = special.logit(np.clip([change.before, change.after], 1e-3, 1 - 1e-3))
    return float(after - before)
