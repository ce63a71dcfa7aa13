"""Items, or a kept column's groups, by aspects: their scores, their complaints, and where they differ from the rest."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.reporting.analysis.evidence import ALPHA, LEAST_GAP, LEAST_VALUES, chance_of_gaps, discoveries, pool
from trainer.reporting.analysis.ledger import NOBODY, Ledger, Names
from trainer.reporting.analysis.mentions import COMPLAINT, Mentions
from trainer.reporting.wording import ends

ALL, ITEMS = 0, "item_id"
_MOST_STRETCH = 3.0
_FEW_GROUPS = 5
_EARNED = 0.5  # A score keeps this share of the mood that a review's stars foretell, or with no stars, of all of it.
_GAIN_PRIOR = 10  # In reviews.


class Spot(NamedTuple):
    """A cell that clearly differs from the rest."""

    row: int
    aspect: int  # -1 for the mean rating.
    weight: float  # Its gap from the average, by the root of the number of reviews behind it.


# Reviews, values, weights, and the tones to test: with the author's mood taken off, one great aspect sinks the rest.
_Series = tuple[Integers, Floats, Floats, Floats]


@dataclass(frozen=True)
class Breakdown:
    """Row ALL is every review. The groups follow, the most reviewed first, or else in their own order."""

    column: str
    names: list[str]  # [rows]: an item's id, or a kept column's value
    labels: list[str]  # [rows]: what a reader is shown, which for an item may be its name
    is_ordered: bool
    review_rows: Integers  # [reviews]: the row of each one's group, or NOBODY
    reviews: Integers  # [rows]
    read: Floats  # [rows]: the reviews that have a tone. With none, a row's complaints are unknown.
    corrected: Floats  # [rows]: the mean, had an average reviewer given each rating. NaN if none is known to differ.
    mentions: Integers  # [rows, aspects], as are the next two
    complaints: Integers
    costs: Floats  # What the complaints cost the row's mean rating, or else their share of its reviews.
    scores: Floats  # [rows, aspects + 1], as are the rest; NaN with too few mentions. Last is the mean rating.
    lows: Floats
    highs: Floats
    rests: Floats  # The score of all other reviews.
    signs: Integers  # -1 where clearly below that, 1 where clearly above

    @classmethod
    def all_of(cls, ledger: Ledger, mentions: Mentions, each: Floats | None, leniency: Floats | float) -> list[Self]:
        """The items, then each kept column. `each` is what one complaint costs, and `leniency` is [reviews], or NaN."""
        columns, series = {ITEMS: ledger.items, **ledger.kept}, list(_series(ledger, mentions))
        alpha = ALPHA / max(sum(len(groups) > 1 for groups in columns.values()), 1)
        everyone, bounds, tables = Names([""], np.zeros(len(ledger), np.int64)), ends(ledger.scale), []
        for column, groups in columns.items():
            rows, is_ordered = _rows(column, groups)
            labels = [
                rows.names[ALL],
                *(ledger.item_labels[name] if column == ITEMS else name for name in rows.names[1:]),
            ]

            def by_row(figure: Callable[[Names], np.ndarray], rows: Names = rows) -> np.ndarray:
                return np.concatenate([figure(everyone), figure(rows)[1:]])

            complaints = by_row(lambda own: mentions.counts(own.numbers, len(own), COMPLAINT))
            read = by_row(lambda own: own.at(mentions.read).sums())
            table = cls(
                *(column, rows.names, labels, is_ordered, rows.numbers, by_row(Names.sums).astype(np.int64), read),
                by_row(lambda own: own.means(ledger.ratings - leniency)).clip(*bounds),
                by_row(lambda own: mentions.counts(own.numbers, len(own))),
                complaints,
                complaints / read.clip(min=1)[:, None] * (1 if each is None else each),
                *_cells(rows, everyone, series, bounds, alpha),
            )
            tables.append(table)
        return tables

    def __len__(self) -> int:
        return len(self.names)

    @property
    def compares(self) -> bool:
        return len(self) > 2

    def firsts(self) -> Integers:
        """[rows]: the aspect that heads each one's own ranking, or -1 with too few complaints, or a tie."""
        costs = np.column_stack([self.costs, np.zeros(len(self))])
        first, (second, top) = costs.argmax(axis=1), np.sort(costs, axis=1)[:, -2:].T
        return np.where((top > second) & (self.complaints[np.arange(len(self)), first] >= LEAST_VALUES), first, -1)

    def weakest(self) -> Integers:
        """[rows]: the lowest aspect, among the weak spots if there are any. -1 where none has a score."""
        scores, is_weak = self.scores[:, :-1], self.signs[:, :-1] < 0
        among = np.where(np.isnan(scores) | (is_weak.any(axis=1, keepdims=True) & ~is_weak), np.inf, scores)
        return np.where(np.isinf(among).all(axis=1), -1, among.argmin(axis=1))

    def spots(self, sign: int) -> list[Spot]:
        """The weightiest first. A mean rating weighs a third, as it does not say what is wrong."""
        rows, columns = (self.signs == sign).nonzero()
        counts = np.column_stack([self.mentions, self.reviews / 9])[rows, columns]
        weights = np.abs(self.scores[rows, columns] - self.scores[ALL, columns]) * np.sqrt(counts)
        aspects = np.where(columns == self.mentions.shape[1], -1, columns)
        return sorted(map(Spot, rows.tolist(), aspects.tolist(), weights.tolist()), key=lambda spot: -spot.weight)


def version_key(name: str) -> list[tuple[int, int, str]]:
    """1.9 comes before 1.10, and 2.0-beta before 2.0."""
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"^v(?=\d)", "", name.lower()))
    keys = [(2, len(part.lstrip("0")), part.lstrip("0")) if part.isdecimal() else (0, 0, part) for part in parts]
    return [*keys, (1, 0, name)]


def _rows(column: str, groups: Names) -> tuple[Names, bool]:
    """The groups, numbered as the table's rows, and whether that is an order of their own."""
    is_ordered = column != ITEMS and sum(bool(re.search(r"\d", name)) for name in groups.names) >= 0.8 * len(groups)
    keys = list(map(version_key, groups.names)) if is_ordered else (-groups.sums()).tolist()
    order = sorted(range(len(groups)), key=keys.__getitem__)
    places = np.append(np.argsort(order) + 1, NOBODY)
    return Names(["All reviews", *(groups.names[at] for at in order)], places[groups.numbers]), is_ordered


def _series(ledger: Ledger, mentions: Mentions) -> Iterator[_Series]:
    """One for each aspect, then the ratings."""
    known, rated = ~np.isnan(mentions.tones), np.flatnonzero(ledger.is_rated)
    reviews, aspects = mentions.reviews[known], mentions.aspects[known]
    tones, roots, weights, moods = np.stack([mentions.tones, mentions.roots, mentions.weights, mentions.moods])[
        :, known
    ]
    scores = _on_the_scale(ledger, reviews, aspects, roots if ledger.scale else tones, weights, moods)
    for own in (aspects == aspect for aspect in range(len(mentions.aspect_names))):
        yield reviews[own], scores[own], weights[own], tones[own]
    yield rated, ledger.ratings[rated], np.ones(len(rated)), ledger.ratings[rated]


def _cells(
    rows: Names, everyone: Names, series: list[_Series], bounds: tuple[float, float], alpha: float
) -> tuple[Floats, Floats, Floats, Floats, Integers]:
    """Scores, lows, highs, rests and signs."""
    found = np.zeros((8, len(rows), len(series)))
    for column, (reviews, values, weights, tested) in enumerate(series):
        pooled, whole = pool(own := rows.at(reviews), values, weights), pool(everyone.at(reviews), values, weights)
        found[:5, :, column] = pooled.means, pooled.margins, pooled.own_means, pooled.own_margins, own.sums()
        found[:5, ALL, column] = *[whole.overall, *whole.own_margins] * 2, len(reviews)
        others = (weights @ values - own.sums(weights * values)) / (weights.sum() - own.sums(weights)).clip(min=1e-9)
        found[5:, :, column] = (
            np.where(own.sums() < len(reviews), others.clip(*bounds), np.nan),
            *chance_of_gaps(own, tested),
        )
    means, margins, own_means, own_margins, counts, rests, gaps, chances = found

    # The bound decides whether any cell differs. Once one does, the closer estimate says which others do.
    is_sure = discoveries(chances, alpha)
    is_clear = is_sure.any() & discoveries(chances, alpha, sharpened=True)
    if np.count_nonzero(~np.isnan(chances[:, -1])) <= _FEW_GROUPS:  # Their ratings would drown among the aspects.
        is_clear[:, -1] |= discoveries(chances[:, -1], alpha / 2)
    # One outlier among many equals shows in no variance, so a cell that is sure to differ is pulled only so far.
    is_held = is_sure & (np.abs(means - own_means) > own_margins / 2)
    means = np.where(is_held, own_means + np.sign(means - own_means) * own_margins / 2, means)
    means, margins = np.where(counts >= LEAST_VALUES, means, np.nan), np.where(is_held, own_margins, margins)
    means[:, -1], margins[:, -1] = np.where(counts[:, -1], own_means[:, -1], np.nan), own_margins[:, -1]
    scores, signs = means.clip(*bounds), np.sign(gaps).astype(np.int64)
    is_clear &= signs * (scores - rests) >= LEAST_GAP * (bounds[1] - bounds[0])
    return scores, (means - margins).clip(*bounds), (means + margins).clip(*bounds), rests, signs * is_clear


def _on_the_scale(
    ledger: Ledger, reviews: Integers, aspects: Integers, tones: Floats, weights: Floats, moods: Floats
) -> Floats:
    """[mentions]: tones as ratings, less their authors' moods. One alone may be past the scale's ends."""
    low, high = ends(ledger.scale)
    scores, moods = low + (high - low) * (tones + 1) / 2, (high - low) * moods / 2
    rows, owner = np.unique(reviews, return_inverse=True)
    means = (np.bincount(owner, weights * scores) / np.bincount(owner, weights))[ledger.is_rated[rows]]
    if len(rows := rows[ledger.is_rated[rows]]) < 2:
        return scores - (1 - _EARNED) * moods
    above = ledger.ratings[reviews] - ledger.ratings[rows].mean()
    stars = np.nan_to_num(above)
    moods = moods - _EARNED * np.where(np.isnan(above), moods, stars * (stars @ moods) / max(stars @ stars, 1e-12))
    # One line makes a review's mean score predict its rating, and a second makes items differ as their stars do.
    means, centre, ratings = means - means.mean(), means.mean(), ledger.ratings[rows]
    slope = np.clip(means @ ratings / max(means @ means, 1e-12), 1 / _MOST_STRETCH, _MOST_STRETCH)
    scores = ratings.mean() + slope * (scores - moods - centre)
    averages = np.bincount(aspects, weights * scores)[aspects] / np.bincount(aspects, weights)[aspects]
    return averages + _gain_between_items(slope * means, ratings, ledger.items.at(rows)) * (scores - averages)


def _gain_between_items(scores: Floats, ratings: Floats, items: Names) -> float:
    """How many points of rating go with a point of an item's true score. All are [reviews].

    One review's score is noisy, so the slope that suits it is too timid for a mean of many. The item's other
    reviews share none of that noise, and serve as an instrument.
    """
    if not (named := items.numbers != NOBODY).any():
        return 1.0
    (scores, ratings), items = (own[named] - own[named].mean() for own in (scores, ratings)), items.at(named)
    others = (items.spread(items.sums(scores)) - scores) / (items.spread(items.sums()) + _GAIN_PRIOR)
    doubt = _GAIN_PRIOR * scores.var() + 1e-12
    return float(np.clip((others @ ratings + doubt) / (abs(others @ scores) + doubt), 1, _MOST_STRETCH))
