"""Topics' scores: the rating that the clauses on a topic suggest, and its mean in each group of reviews.

A tone, from -1 to 1, is laid on the rating scale and calibrated against the stars. A mood is how far the rest of the
review is above the usual tone. An angry author is harsh on every topic, so part of the mood is taken off a score.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from schemas.arrays import BoolArray, Float64Array, Int64Array
from trainer.reporting.analysis.evidence import LEAST_VALUES
from trainer.reporting.analysis.grouping import ALL
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.names import NOBODY, Names
from trainer.reporting.analysis.pooling import pool
from trainer.reporting.wording import ends

# Tuned by benchmarks.aspect_scores, on half of its hotels.
_MOST_STRETCH = 3.0  # Of either slope that lays tones on the rating scale.
_MOOD_KEPT = 0.5  # A score keeps this share of the mood that a review's stars predict, or with no stars, of all of it.
_GAIN_PRIOR = 10  # In reviews.
_TINY = 1e-12
_TONE_RANGE = 2  # From -1 to 1.


class Scored(NamedTuple):
    """The reviews that have a score for one topic, or those that have a rating."""

    reviews: Int64Array  # Rows of the ledger. The others have a value for each of these.
    scores: Float64Array
    weights: Float64Array
    # What the tests compare: plain tones, or ratings. With the mood taken off, one great topic would sink the rest.
    tested: Float64Array

    @classmethod
    def of_ratings(cls, ledger: Ledger) -> Self:
        rated = np.flatnonzero(ledger.is_rated)
        return cls(rated, scores=ledger.ratings[rated], weights=np.ones(len(rated)), tested=ledger.ratings[rated])


class GroupScores(NamedTuple):
    """All are [rows]. The first row is every review, and the groups' rows follow."""

    means: Float64Array  # NaN with too few reviews.
    margins: Float64Array
    rests: Float64Array  # The mean of all other reviews.


class _Toned(NamedTuple):
    """The mentions of one topic that have a tone. Scores and moods are in points of the scale."""

    reviews: Int64Array
    scores: Float64Array
    moods: Float64Array
    weights: Float64Array
    tones: Float64Array


def scored_topics(ledger: Ledger, mentions: Mentions) -> Iterator[Scored]:
    """Yield each topic's scores in the reviews that mention it. A single score may lie past the scale's ends."""
    calibration = _Calibration.fit(ledger, mentions)  # None with too few ratings. Then only the mood is allowed for.
    for topic in _toned_topics(ledger, mentions):
        scores = calibration.scores(ledger, topic) if calibration else topic.scores - (1 - _MOOD_KEPT) * topic.moods
        yield Scored(topic.reviews, scores, topic.weights, tested=topic.tones)


def group_scores(rows: Names, scored: Scored, differs: BoolArray | None) -> GroupScores:
    """Return the mean score of each row of a table, with its margin and the mean of the rest.

    `rows` has each review's row. If `differs` is None, the means are plain. Otherwise they are shrunk toward that of
    all, and `differs` marks the rows that a test has shown to differ. Those are shrunk by at most half their margin,
    since one outlier among many equals shows in no variance, and would be shrunk away.
    """
    groups, weights = rows.at(scored.reviews), scored.weights
    pooled, counts = pool(groups, scored.scores, weights), groups.sums()
    means, margins = pooled.plain_means, pooled.plain_margins
    if differs is not None:
        shrinkage, limit = pooled.means - means, margins / 2
        is_limited = differs & (np.abs(shrinkage) > limit)
        means = means + np.where(is_limited, np.sign(shrinkage) * limit, shrinkage)
        margins = np.where(is_limited, margins, pooled.margins)

    other_sums = weights @ scored.scores - groups.sums(weights * scored.scores)
    other_weights = (weights.sum() - groups.sums(weights)).clip(min=1e-9)
    rests = np.where(counts < len(weights), other_sums / other_weights, np.nan)

    # No review has row ALL as its group, so that row is worked out apart.
    everyone = pool(Names.one_group(len(weights)), scored.scores, weights)
    means[ALL], margins[ALL], counts[ALL] = everyone.overall, everyone.plain_margins[0], len(weights)
    least_count = 1 if differs is None else LEAST_VALUES
    return GroupScores(np.where(counts >= least_count, means, np.nan), margins, rests)


def _toned_topics(ledger: Ledger, mentions: Mentions) -> Iterator[_Toned]:
    """Yield each topic's mentions, with tones mapped linearly onto the scale, and not yet calibrated.

    They come one topic at a time, as all of a large input's would take gigabytes.
    """
    low, high = ends(ledger.scale)
    has_tone = ~np.isnan(mentions.tones)
    for topic in range(len(mentions.aspect_names)):
        places = np.flatnonzero(has_tone & (mentions.aspects == topic))
        tones = mentions.tones[places].astype(np.float64)
        # With ratings, the tones' signed square roots are laid on the scale. With none, the scale is that of the tones.
        unscaled = mentions.roots[places].astype(np.float64) if ledger.scale else tones
        yield _Toned(
            reviews=mentions.reviews[places].astype(np.int64),
            scores=low + (high - low) * (unscaled + 1) / _TONE_RANGE,
            moods=(high - low) * mentions.moods[places].astype(np.float64) / _TONE_RANGE,
            weights=mentions.weights[places].astype(np.float64),
            tones=tones,
        )


@dataclass(frozen=True)
class _Calibration:
    """One line makes a review's mean score predict its rating, and a second makes items differ as their stars do."""

    mean_rating: float
    mean_score: float
    mood_per_star: float  # The slope of mood on rating.
    slope: float  # Of the first line.
    gain: float  # The slope of the second, which stretches a topic's scores about their mean.

    @classmethod
    def fit(cls, ledger: Ledger, mentions: Mentions) -> Self | None:
        """Fit the slopes by least squares, on the reviews that have both a rating and a score. None if under two do."""
        score_sums, weight_sums, mood_sums, counts = np.zeros((4, len(ledger)))
        for topic in _toned_topics(ledger, mentions):  # No review is twice in a topic.
            score_sums[topic.reviews] += topic.weights * topic.scores
            weight_sums[topic.reviews] += topic.weights
            mood_sums[topic.reviews] += topic.moods
            counts[topic.reviews] += 1
        rows = np.flatnonzero((counts > 0) & ledger.is_rated)
        if len(rows) < 2:
            return None
        ratings, scores = ledger.ratings[rows], score_sums[rows] / weight_sums[rows]
        centred_stars, centred_scores = ratings - ratings.mean(), scores - scores.mean()
        # A review counts once for each of its topics here, as each has its own mood.
        mood_per_star = centred_stars @ mood_sums[rows] / max(centred_stars**2 @ counts[rows], _TINY)
        slope = centred_scores @ ratings / max(centred_scores @ centred_scores, _TINY)
        slope = np.clip(slope, 1 / _MOST_STRETCH, _MOST_STRETCH)
        gain = _gain_between_items(slope * centred_scores, ratings, ledger.items.at(rows))
        return cls(ratings.mean(), scores.mean(), mood_per_star, slope, gain)

    def scores(self, ledger: Ledger, topic: _Toned) -> Float64Array:
        """Return one topic's calibrated scores: take off the part of the mood that is not kept, and apply the lines."""
        predicted_moods = self.mood_per_star * (ledger.ratings[topic.reviews] - self.mean_rating)
        kept_moods = _MOOD_KEPT * np.where(ledger.is_rated[topic.reviews], predicted_moods, topic.moods)
        removed_moods = topic.moods - kept_moods
        scores = self.mean_rating + self.slope * (topic.scores - removed_moods - self.mean_score)
        topic_mean = float(topic.weights @ scores / max(topic.weights.sum(), _TINY))
        return topic_mean + self.gain * (scores - topic_mean)


def _gain_between_items(scores: Float64Array, ratings: Float64Array, items: Names) -> float:
    """Return how many points of rating go with a point of an item's true score. All arguments are [reviews].

    One review's score is noisy, so the slope that suits it is too timid for a mean of many. This is an
    instrumental-variable estimate: the mean score of the item's other reviews shares none of that noise.
    """
    is_named = items.numbers != NOBODY
    if not is_named.any():
        return 1.0
    items = items.at(is_named)
    scores, ratings = scores[is_named] - scores[is_named].mean(), ratings[is_named] - ratings[is_named].mean()
    others_sums = items.spread(items.sums(scores)) - scores  # [reviews]: over the other reviews of its item
    instrument = others_sums / (items.spread(items.sums()) + _GAIN_PRIOR)
    prior = _GAIN_PRIOR * scores.var() + _TINY  # It shrinks the gain toward 1.
    gain = (instrument @ ratings + prior) / (abs(instrument @ scores) + prior)
    return float(np.clip(gain, 1, _MOST_STRETCH))
