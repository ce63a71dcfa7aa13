"""Harsh and generous reviewers: rating = average + the item's quality + the reviewer's leniency.

A regular is a reviewer with at least LEAST_VALUES ratings. A net rating is one with its item's quality taken off.

`users` and `items` sort the reviews into groups: `sums` gives a total or a count for each group, and `spread` hands
each group's value back to its reviews. `pool` gives the groups' means, shrunk toward the `overall` one.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from schemas.arrays import Float64Array, Int64Array
from trainer.evaluation.excess import p_values
from trainer.reporting.analysis.breakdown import RATING, Breakdown
from trainer.reporting.analysis.comparison import Comparison
from trainer.reporting.analysis.evidence import LEAST_GAP, LEAST_VALUES, significant
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.names import NOBODY, Names
from trainer.reporting.analysis.pooling import Pooled, pool

_LEAST_REVIEWERS = 6
_ROUNDS = 20  # Of fitting the items and the reviewers in turn.
_LISTED = 5  # At either end, of reviewers and of items.
_WELL_REVIEWED = 10  # Reviews of an item.
_LEAST_CANDIDATES = 19  # So many items count as well reviewed in any case.
_COARSE_BINS, _FINE_BINS, _MANY_REGULARS = 12, 30, 150  # Of the histogram.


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
        """Estimate each reviewer's leniency. It is left out unless reviewers differ significantly, and by enough."""
        users, ratings = ledger.users.at(ledger.is_rated), ledger.ratings[ledger.is_rated]
        counts = users.sums()
        regulars = np.flatnonzero(counts >= LEAST_VALUES)
        if len(regulars) < _LEAST_REVIEWERS:
            return LeftOut(f"Fewer than {_LEAST_REVIEWERS} people rated {LEAST_VALUES} times or more.")
        by_user, net_ratings = _backfit(users, ledger.items.at(ledger.is_rated), ratings)
        leniencies = by_user.means - by_user.overall

        regulars = regulars[np.argsort(leniencies[regulars], kind="stable")]
        tenth = max(len(regulars) // 10, 1)
        gap = leniencies[regulars[-tenth:]].mean() - leniencies[regulars[:tenth]].mean()
        if not _users_differ(users, net_ratings) or gap < LEAST_GAP * ledger.span:
            return LeftOut("These reviews are too few to show that some rate more harshly than others, if they do.")

        residuals = net_ratings - by_user.overall
        by_review = np.zeros(len(ledger))
        by_review[ledger.is_rated] = _leave_one_out_means(users, residuals, by_user.prior)

        # A reviewer is named as an extreme only if their ratings differ significantly from the others'.
        differs = significant(Comparison(users).gaps(residuals).p_values())  # [users]
        clear = regulars[differs[regulars]]
        harshest, most_generous = clear[leniencies[clear] < 0][:_LISTED], clear[leniencies[clear] > 0][-_LISTED:]
        means = users.means(ratings)
        extremes = [
            Reviewer(users.names[user], int(counts[user]), means[user], leniencies[user])
            for user in [*harshest, *most_generous]
        ]
        return cls(users=leniencies, reviews=by_review, regulars=regulars, gap=float(gap), extremes=extremes)

    def histogram(self) -> tuple[Int64Array, Float64Array]:
        """Return a histogram of the regulars' leniencies, centred on 0: the counts, and the bins' edges."""
        leniencies = self.users[self.regulars]
        reach = np.abs(leniencies).max()
        bins = _FINE_BINS if len(leniencies) > _MANY_REGULARS else _COARSE_BINS
        return np.histogram(leniencies, np.linspace(-reach, reach, bins + 1))


def _leave_one_out_means(users: Names, residuals: Float64Array, prior: float) -> Float64Array:
    """Return, for each review, the mean residual of its author's other reviews, or 0 if it is anonymous.

    The mean is shrunk toward 0, as if the author had `prior` more reviews with no residual.
    """
    other_sums = users.spread(users.sums(residuals)) - residuals
    other_counts = users.spread(users.sums() - 1)
    return np.where(users.numbers == NOBODY, 0, other_sums / (other_counts + prior))


def _backfit(users: Names, items: Names, ratings: Float64Array) -> tuple[Pooled, Float64Array]:
    """Fit the items' qualities and the users' leniencies in turn, each on what the other leaves (backfitting).

    Return the users' shrunk means of the net ratings, and those net ratings.
    """
    leniencies = np.zeros(len(users))
    for _ in range(_ROUNDS):
        by_item = pool(items, ratings - users.spread(leniencies))
        net_ratings = ratings - items.spread(by_item.means - by_item.overall)
        by_user = pool(users, net_ratings)
        leniencies = by_user.means - by_user.overall
    return by_user, net_ratings


def _users_differ(users: Names, values: Float64Array) -> bool:
    """Test whether two values of one user are more alike than two of different users.

    The statistic sums the products of all pairs of a user's deviations from the mean, divided by that user's count. If
    all values are independent its mean is 0, and its variance and third moment follow from theirs, as below.
    """
    is_named = users.numbers != NOBODY
    users, deviations = users.at(is_named), values[is_named] - values[is_named].mean()
    variance, third_moment = np.mean(deviations**2), np.mean(deviations**3)
    counts = users.sums().clip(min=1)
    pairs = counts * (counts - 1)
    # The square of a sum, less the sum of the squares, leaves the products of the ordered pairs.
    pair_products = users.sums(deviations) ** 2 - users.sums(deviations**2)
    excess = (pair_products / counts).sum()
    excess_variance = (2 * pairs * variance**2 / counts**2).sum()
    excess_third_moment = (pairs * (4 * third_moment**2 + 8 * (counts - 2) * variance**3) / counts**3).sum()
    return bool(excess > 0 and significant(p_values(excess, excess_variance, excess_third_moment)))


def most_corrected(items: Breakdown) -> list[int]:
    """Return the rows of the items whose mean rating rises most, then falls most, when corrected for leniency.

    `items` is the table of items. Only well-reviewed ones are considered, and the bar is lowered where those are few.
    """
    if not items.compares:  # It has under two items.
        return []
    inflations = items.scores[:, RATING] - items.corrected  # [rows]: the plain mean rating, less the corrected one
    # The items' rows, the most reviewed first. Row 0 is all reviews, and the blank row is those with no item.
    rows = np.arange(1, items.blank_row or len(items))
    least_reviews = min(_WELL_REVIEWED, items.reviews[rows[:_LEAST_CANDIDATES]].min())
    rows = rows[(items.reviews[rows] >= least_reviews) & ~np.isnan(inflations[rows])]
    ranked = sorted(rows.tolist(), key=lambda row: inflations[row])
    return list(dict.fromkeys([*ranked[:_LISTED], *ranked[-_LISTED:]]))  # Among few, the two ends overlap.
