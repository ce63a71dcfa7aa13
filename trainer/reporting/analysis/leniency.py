"""Harsh and generous reviewers: rating = average + the item's quality + the reviewer's leniency."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from schemas.arrays import Float64Array, Int64Array
from trainer.evaluation.excess import p_values
from trainer.reporting.analysis.breakdown import Breakdown
from trainer.reporting.analysis.comparison import Comparison
from trainer.reporting.analysis.evidence import LEAST_GAP, LEAST_VALUES, significant
from trainer.reporting.analysis.ledger import NOBODY, Ledger, LeftOut, Names
from trainer.reporting.analysis.pooling import pool
from trainer.reporting.wording import ends

_LEAST_REVIEWERS, _ROUNDS, _LISTED, _WELL_REVIEWED = 6, 20, 5, 10


class Reviewer(NamedTuple):
    name: str
    reviews: int
    mean: float
    leniency: float


@dataclass(frozen=True)
class Leniency:
    users: Float64Array  # [users]: how far above others each rates the same items
    reviews: Float64Array  # [reviews]: the same of each one's author, judged by their other reviews alone
    regulars: Int64Array  # The users with LEAST_VALUES reviews or more, harshest first.
    gap: float  # Between the harshest tenth of them and the most generous.
    extremes: list[Reviewer]  # Harshest first. Each differs from the rest on the evidence of their reviews alone.

    @classmethod
    def fit(cls, ledger: Ledger) -> Self | LeftOut:
        rated = ledger.is_rated
        users, items = ledger.users.at(rated), ledger.items.at(rated)
        regulars = np.flatnonzero(users.sums() >= LEAST_VALUES)
        if len(regulars) < _LEAST_REVIEWERS:
            return LeftOut(f"Fewer than {_LEAST_REVIEWERS} people rated {LEAST_VALUES} times or more.")
        ratings, lenient = ledger.ratings[rated], np.zeros(len(users))
        for _ in range(_ROUNDS):
            by_item = pool(items, ratings - users.spread(lenient))
            rest = ratings - items.spread(by_item.means - by_item.overall)
            by_user = pool(users, rest)
            lenient = by_user.means - by_user.overall
        regulars, tenth = regulars[np.argsort(lenient[regulars], kind="stable")], max(len(regulars) // 10, 1)
        gap, (low, high) = lenient[regulars[-tenth:]].mean() - lenient[regulars[:tenth]].mean(), ends(ledger.scale)
        if not _differ(users, rest) or gap < LEAST_GAP * (high - low):
            return LeftOut("These reviews are too few to show that some rate more harshly than others, if they do.")
        rest -= by_user.overall
        counts, means, reviews = users.sums(), users.means(ratings), np.zeros(len(ledger))
        others = (users.spread(users.sums(rest)) - rest) / (users.spread(counts - 1) + by_user.prior)
        reviews[rated] = np.where(users.numbers == NOBODY, 0, others)
        clear = regulars[significant(Comparison(users).gaps(rest).p_values())[regulars]]
        listed = [*clear[lenient[clear] < 0][:_LISTED], *clear[lenient[clear] > 0][-_LISTED:]]
        extremes = [Reviewer(users.names[at], int(counts[at]), means[at], lenient[at]) for at in listed]
        return cls(lenient, reviews, regulars, float(gap), extremes)

    def histogram(self) -> tuple[Int64Array, Float64Array]:
        """Of the regulars' leniencies: counts, and the edges between them."""
        reach = np.abs(values := self.users[self.regulars]).max()
        return np.histogram(values, np.linspace(-reach, reach, 31 if len(values) > 150 else 13))


def _differ(users: Names, values: Float64Array) -> bool:
    """Whether two values of one user are more alike than two of different users.

    The excess is the sum of the products of each user's pairs. Its moments are those of independent values.
    """
    is_named = users.numbers != NOBODY
    users, above = users.at(is_named), values[is_named] - values[is_named].mean()
    variance, third_moment, counts = np.mean(above**2), np.mean(above**3), users.sums().clip(min=1)
    pairs = counts * (counts - 1)
    excess = ((users.sums(above) ** 2 - users.sums(above**2)) / counts).sum()
    excess_variance = (2 * pairs * variance**2 / counts**2).sum()
    excess_third = (pairs * (4 * third_moment**2 + 8 * (counts - 2) * variance**3) / counts**3).sum()
    return bool(excess > 0 and significant(p_values(excess, excess_variance, excess_third)))


def most_corrected(items: Breakdown) -> list[int]:
    """The rows whose mean the correction lifts most, then those that it lowers most, among the well reviewed."""
    if not items.compares:
        return []
    shifts = items.scores[:, -1] - items.corrected
    rows = 1 + np.flatnonzero(
        items.reviews[1 : items.blank_row] >= min(_WELL_REVIEWED, items.reviews[: items.blank_row][: 4 * _LISTED].min())
    )
    ranked = sorted(rows[~np.isnan(shifts[rows])].tolist(), key=shifts.__getitem__)
    return list(dict.fromkeys([*ranked[:_LISTED], *ranked[-_LISTED:]]))
