"""Topics' scores: the rating that the clauses on a topic suggest, and its mean in each group of reviews."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from schemas.arrays import BoolArray, Float64Array, Int64Array
from trainer.reporting.analysis.evidence import LEAST_VALUES
from trainer.reporting.analysis.ledger import NOBODY, Ledger, Names
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.pooling import pool
from trainer.reporting.wording import ends

_MOST_STRETCH = 3.0
_EARNED = 0.5  # A score keeps this share of the mood that a review's stars foretell, or with no stars, of all of it.
_GAIN_PRIOR = 10  # In reviews.
_TINY = 1e-12


class Scored(NamedTuple):
    """The reviews that have a score for one topic, or those that have a rating."""

    reviews: Int64Array  # Rows of the ledger. The others have a value for each of these.
    scores: Float64Array
    weights: Float64Array
    tested: (
        Float64Array  # Plain tones, or ratings. With the author's mood taken off, one great topic would sink the rest.
    )

    @classmethod
    def of_ratings(cls, ledger: Ledger) -> Self:
        rated = np.flatnonzero(ledger.is_rated)
        return cls(rated, ledger.ratings[rated], np.ones(len(rated)), ledger.ratings[rated])


class GroupScores(NamedTuple):
    """All are [rows]. The first row is every review, and the groups' rows follow."""

    means: Float64Array  # NaN with too few reviews.
    margins: Float64Array
    rests: Float64Array  # The mean of all other reviews.


def scored_topics(ledger: Ledger, mentions: Mentions) -> Iterator[Scored]:
    has_tone = ~np.isnan(mentions.tones)
    reviews, topics, weights = mentions.reviews[has_tone], mentions.aspects[has_tone], mentions.weights[has_tone]
    tones = mentions.tones[has_tone]
    unscaled = mentions.roots[has_tone] if ledger.scale else tones
    scores = _on_the_scale(ledger, reviews, topics, unscaled, weights, mentions.moods[has_tone])
    for topic in range(len(mentions.aspect_names)):
        is_topic = topics == topic
        yield Scored(reviews[is_topic], scores[is_topic], weights[is_topic], tones[is_topic])


def group_scores(rows: Names, scored: Scored, differs: BoolArray | None) -> GroupScores:
    """Means are pulled toward that of all, unless `differs` is None. It marks the rows that passed a test.

    One outlier among many equals shows in no variance, so a row that is sure to differ is pulled only so far.
    """
    groups, weights = rows.at(scored.reviews), scored.weights
    pooled, counts = pool(groups, scored.scores, weights), groups.sums()
    means, margins = pooled.plain_means, pooled.plain_margins
    if differs is not None:
        pulls, most_pull = pooled.means - means, margins / 2
        is_held = differs & (np.abs(pulls) > most_pull)
        means = means + np.where(is_held, np.sign(pulls) * most_pull, pulls)
        margins = np.where(is_held, margins, pooled.margins)

    other_sums = weights @ scored.scores - groups.sums(weights * scored.scores)
    other_weights = (weights.sum() - groups.sums(weights)).clip(min=1e-9)
    rests = np.where(counts < len(weights), other_sums / other_weights, np.nan)

    everyone = pool(Names([""], np.zeros(len(weights), np.int64)), scored.scores, weights)
    means[0], margins[0], counts[0] = everyone.overall, everyone.plain_margins[0], len(weights)
    return GroupScores(np.where(counts >= (1 if differs is None else LEAST_VALUES), means, np.nan), margins, rests)


def _on_the_scale(
    ledger: Ledger,
    reviews: Int64Array,
    topics: Int64Array,
    tones: Float64Array,
    weights: Float64Array,
    moods: Float64Array,
) -> Float64Array:
    """[mentions]: tones as ratings, less their authors' moods. One alone may be past the scale's ends."""
    low, high = ends(ledger.scale)
    scores, moods = low + (high - low) * (tones + 1) / 2, (high - low) * moods / 2
    rows, review_of_mention = np.unique(reviews, return_inverse=True)
    review_scores = np.bincount(review_of_mention, weights * scores) / np.bincount(review_of_mention, weights)
    rows, review_scores = rows[ledger.is_rated[rows]], review_scores[ledger.is_rated[rows]]
    if len(rows) < 2:
        return scores - (1 - _EARNED) * moods

    ratings = ledger.ratings[rows]
    stars_above = np.nan_to_num(ledger.ratings[reviews] - ratings.mean())
    foretold_moods = stars_above * (stars_above @ moods) / max(stars_above @ stars_above, _TINY)
    moods = moods - _EARNED * np.where(ledger.is_rated[reviews], foretold_moods, moods)

    # One line makes a review's mean score predict its rating, and a second makes items differ as their stars do.
    scores_above = review_scores - review_scores.mean()
    slope = np.clip(scores_above @ ratings / max(scores_above @ scores_above, _TINY), 1 / _MOST_STRETCH, _MOST_STRETCH)
    scores = ratings.mean() + slope * (scores - moods - review_scores.mean())
    topic_means = np.bincount(topics, weights * scores)[topics] / np.bincount(topics, weights)[topics]
    gain = _gain_between_items(slope * scores_above, ratings, ledger.items.at(rows))
    return topic_means + gain * (scores - topic_means)


def _gain_between_items(scores: Float64Array, ratings: Float64Array, items: Names) -> float:
    """How many points of rating go with a point of an item's true score. All are [reviews].

    One review's score is noisy, so the slope that suits it is too timid for a mean of many. The item's other
    reviews share none of that noise, and serve as an instrument.
    """
    is_named = items.numbers != NOBODY
    if not is_named.any():
        return 1.0
    items = items.at(is_named)
    scores, ratings = scores[is_named] - scores[is_named].mean(), ratings[is_named] - ratings[is_named].mean()
    others = (items.spread(items.sums(scores)) - scores) / (items.spread(items.sums()) + _GAIN_PRIOR)
    doubt = _GAIN_PRIOR * scores.var() + _TINY
    return float(np.clip((others @ ratings + doubt) / (abs(others @ scores) + doubt), 1, _MOST_STRETCH))
