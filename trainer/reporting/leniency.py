"""Harsh and generous reviewers: rating = average + the item's quality + the reviewer's leniency."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from markupsafe import Markup

from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.reporting import charts
from trainer.reporting.items import ItemTable
from trainer.reporting.ledger import NOBODY, Ledger, LeftOut, Names
from trainer.reporting.shrinkage import Pooled, pool

LEAST_REVIEWS = 3
_LEAST_REVIEWERS, _ROUNDS, _LISTED, _WELL_REVIEWED = 6, 20, 5, 10


@dataclass(frozen=True)
class Leniency:
    users: Floats  # [users]: how far above others each rates the same items
    reviews: Floats  # [reviews]: the same of each one's author, judged by their other reviews alone
    regulars: Integers  # The users with LEAST_REVIEWS or more, harshest first.

    @classmethod
    def fit(cls, ledger: Ledger) -> Self | LeftOut:
        rated = ledger.is_rated
        users, items = (Names(own.names, own.numbers[rated]) for own in (ledger.users, ledger.items))
        if not len(users):
            return LeftOut("The reviews do not say who wrote them.")
        regulars = np.flatnonzero(users.sums() >= LEAST_REVIEWS)
        if len(regulars) < _LEAST_REVIEWERS:
            return LeftOut(f"Fewer than {_LEAST_REVIEWERS} people wrote {LEAST_REVIEWS} reviews or more.")
        ratings, lenient = ledger.ratings[rated], np.zeros(rated.sum())
        for _ in range(_ROUNDS):
            rest = ratings - _effects(pool(items.numbers, len(items), ratings - lenient), items)
            by_user = pool(users.numbers, len(users), rest)
            lenient = _effects(by_user, users)
        rest -= by_user.overall
        others = (users.sums(rest)[users.numbers] - rest) / (by_user.counts[users.numbers] - 1 + by_user.prior)
        reviews = np.zeros(len(ledger))
        reviews[rated] = np.where(users.numbers == NOBODY, 0, others)
        return cls(
            by_user.means - by_user.overall, reviews, regulars[np.argsort(by_user.means[regulars], kind="stable")]
        )


def _effects(pooled: Pooled, names: Names) -> Floats:
    return np.append(pooled.means - pooled.overall, 0)[names.numbers]


@dataclass(frozen=True)
class Reviewer:
    name: str
    reviews: int
    mean: float
    leniency: float


@dataclass(frozen=True)
class Judges:
    count: int
    gap: float  # Between the harshest tenth and the most generous.
    chart: Markup
    harshest: list[Reviewer]
    kindest: list[Reviewer]

    @classmethod
    def of(cls, ledger: Ledger, leniency: Leniency) -> Self:
        users, regulars = ledger.users, leniency.regulars
        counts, means, values = users.sums(ledger.is_rated), users.means(ledger.ratings), leniency.users[regulars]
        tenth, listed = max(len(regulars) // 10, 1), min(len(regulars) // 2, _LISTED)
        harshest, kindest = (
            [Reviewer(users.names[at], int(counts[at]), means[at], leniency.users[at]) for at in own]
            for own in (regulars[:listed], regulars[::-1][:listed])
        )
        gap = float(values[-tenth:].mean() - values[:tenth].mean())
        return cls(len(regulars), gap, charts.leniency_histogram(values), harshest, kindest)


def most_corrected(table: ItemTable) -> list[int]:
    """The rows whose mean the correction lifts most, then those that it lowers most, among the well reviewed."""
    if table.corrected is None or len(table) == 1:
        return []
    rows = 1 + np.flatnonzero(table.reviews[1:] >= min(_WELL_REVIEWED, table.reviews[: 4 * _LISTED].min()))
    rows = rows[~np.isnan(table.means[rows])]
    rows = rows[np.argsort(table.means[rows] - table.corrected[rows], kind="stable")]
    return list(dict.fromkeys([*rows[:_LISTED].tolist(), *rows[-_LISTED:].tolist()]))
