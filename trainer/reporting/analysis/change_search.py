"""The search for changes in one series: a subject's share of the reviews, or the mean rating.

A first look cuts the periods where the level changes. A second look keeps a change only if it also shows within items,
and is far more than longer or shorter reviews could have made.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from schemas.arrays import Float64Array
from trainer.reporting.analysis.comparison import Comparison
from trainer.reporting.analysis.evidence import LEAST_GAP, Estimate, significant
from trainer.reporting.analysis.export_changes import AFTER, DatedReviews
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import ALL_CLAUSES, COMPLAINT, PRAISE
from trainer.reporting.analysis.names import Names
from trainer.reporting.analysis.segmentation import Step, steps_of

# Tuned by benchmarks.report_findings, on its hotels and apps.
_LEAST_ODDS, _LEAST_DIFFERENCE = 1.3, 0.01  # For a change in a share to be worth telling.
_LATEST_SHARE, _LEAST_LATEST = 0.25, 200  # The reviews since a change that say whether it still holds.
_LEAST_KEPT = 0.5  # So much of a change must remain once like is compared with like.
_MOST_ELASTICITY = 1.5  # A subject's odds may grow as this power of the length, as complaints come late in a review.
_SUSPECT_LENGTH_SHIFT = np.log(1.25)  # Past this, any change may be the length's: a text cut short is no short review.
_LEAST_REST = 0.5  # Of a review that is all one complaint, as its writer might have said something else.
_MOST_SURPRISE = 3  # No complaint is taken to be more than so many times as rare as the usual one.
_BRIEF = 4  # Clauses. Fewer predict nothing: a review with no other clause must have the subject.


@dataclass(frozen=True)
class Change:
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
    """For the changes in one value of the dated reviews. It is tested as `weighted`, and told as it is."""

    def __init__(self, subject: int, values: Float64Array, weighted: Float64Array, dated: DatedReviews) -> None:
        self._subject, self._values, self._weighted, self._dated = subject, values, weighted, dated
        self.plain, self._tested = dated.series(values), dated.series(weighted)

    def bounds(self, *, bonferroni: int) -> list[int]:
        return self._tested.bounds(self._dated.export_bounds, self._shows_plainly, bonferroni=bonferroni)

    def candidates(self, bounds: list[int], *, bonferroni: int) -> list[Candidate]:
        """The export's bounds are among these whatever the values do there, so every step is tested again."""
        candidates: list[Candidate] = []
        steps = steps_of(bounds)
        for number, step in enumerate(steps):
            if number > 0 and self._ends_a_spell(steps[number - 1], step):
                continue
            is_shown = self._tested.has_room(step) and self._shows_plainly(step)
            if is_shown and significant(self._tested.p_value(step), bonferroni=bonferroni):
                candidates.append(Candidate(self._change(step), step, self._second_look(step)))
        return candidates

    def _ends_a_spell(self, previous: Step, step: Step) -> bool:
        """Whether the step only undoes the previous one. After a bad week, the usual level is no improvement."""
        into, out_of = self._change(previous), self._change(step)
        if into.is_rise == out_of.is_rise or not self._is_sizeable(into):
            return False
        is_brief = out_of.since - into.since < self._dated.least_lasting
        return is_brief or abs(out_of.after - into.before) < abs(into.difference.value) / 2

    @abstractmethod
    def _is_sizeable(self, change: Change) -> bool: ...

    @abstractmethod
    def _explained_by_length(self, change: Change, sides: Names) -> float:
        """The largest part of the change that longer or shorter reviews could have made."""

    def _change(self, step: Step) -> Change:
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
        """Of the last periods that hold enough of the reviews since the cut."""
        enough = max(_LEAST_LATEST, _LATEST_SHARE * self.plain.count(cut, end))
        first = end - 1
        while first > cut and self.plain.count(first, end) < enough:
            first -= 1
        return self.plain.mean(first, end)

    def _shows_plainly(self, step: Step) -> bool:
        """The figures that a reader is given must move too: far enough, and the same way as those that were tested."""
        change = self._change(step)
        agrees = change.difference.low > 0 if self._tested.difference(step) > 0 else change.difference.high < 0
        return agrees and self._is_sizeable(change)

    def _second_look(self, step: Step) -> float:
        """The p-value of the change within items, beyond what length explains. 1 where too little of it remains."""
        change, sides = self._change(step), self._dated.sides(step)
        explained = self._explained_by_length(change, sides)
        within_items = Comparison(sides, self._dated.item_strata(sides))
        kept = within_items.gaps(self._values).differences[AFTER] / change.difference.value - explained
        if not kept >= _LEAST_KEPT:  # NaN where no item is on both sides.
            return 1.0
        gaps, difference = within_items.gaps(self._weighted), self._tested.difference(step)
        if gaps.differences[AFTER] / difference <= explained:
            return 1.0
        return float(gaps.p_values(explained * difference)[AFTER] / 2)  # One-sided: the first look gave the side.


class ShareSearch(_Search):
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


class RatingSearch(_Search):
    def __init__(self, ledger: Ledger, dated: DatedReviews) -> None:
        ratings = ledger.ratings[dated.rows]
        super().__init__(subject=0, values=ratings, weighted=ratings, dated=dated)
        self._span = ledger.span

    def _is_sizeable(self, change: Change) -> bool:
        return abs(change.difference.value) >= LEAST_GAP * self._span

    def _explained_by_length(self, change: Change, sides: Names) -> float:
        """Reviews that were gathered in another way may be rated in any way."""
        return 1.0 if abs(self._dated.length_shift(sides)) >= _SUSPECT_LENGTH_SHIFT else 0.0


def after_a_second_look(candidates: list[Candidate]) -> tuple[list[Change], list[Step]]:
    """The changes that pass it, and the steps of those that do not."""
    passes = significant([candidate.p_value for candidate in candidates])
    changes = [candidate.change for candidate, passed in zip(candidates, passes, strict=True) if passed]
    changes.sort(key=lambda change: (change.until is not None, -change.since, -change.difference.value))
    return changes, [candidate.step for candidate, passed in zip(candidates, passes, strict=True) if not passed]


def _weighted_by_surprise(clauses: Float64Array, tallies: NDArray[np.int32]) -> Float64Array:
    """[reviews]: 0 without the subject, and with it, 1 over its probability by a linear fit on the rest of the review.

    A new fault also reaches brief and contented reviewers, among whom it stands out.
    """
    has = np.sign(clauses)
    other_complaints = (tallies[:, COMPLAINT] - clauses).clip(min=0)
    other_clauses = (tallies[:, ALL_CLAUSES] - clauses).clip(min=_BRIEF)
    features = np.column_stack(
        [np.ones(len(has)), np.log1p(other_complaints), np.log1p(tallies[:, PRAISE]), np.log1p(other_clauses)]
    )
    coefficients = np.linalg.lstsq(features.T @ features, has @ features)[0]
    least_probability = max(has.mean() / _MOST_SURPRISE, 1e-12)
    weighted: Float64Array = has / (features @ coefficients).clip(least_probability, 1)
    return weighted


def _odds_shift(change: Change) -> float:
    before, after = special.logit(np.clip([change.before, change.after], 1e-3, 1 - 1e-3))
    return float(after - before)
