"""What each review says of each aspect, as numbers. A mention is one review naming one aspect."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from schemas.scale import RatingScale
from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.reporting.clauses import ClauseCutter, Clauses
from trainer.reporting.ledger import NOBODY, Ledger
from trainer.reporting.sentences import SentenceScorer

_USUAL_CLAUSE, _SHORT_CLAUSE = 15, 8  # In tokens.
_LENGTH_POWER = 0.3  # A long clause is partly about other things.
_REPEAT_POWER = 0.75  # Four clauses in one review weigh less than one in each of four.
_HALO = 0.4  # The share of the tone of a review's other aspects that is taken to be its author's mood.
_HALO_PRIOR = 2
_MOST_STRETCH = 3.0
_GAIN_PRIOR = 10  # In reviews.

_ROW = np.dtype(
    [
        ("review", np.int64),
        ("aspect", np.int8),
        ("score", np.float32),
        ("weight", np.float32),
        ("rest_score", np.float32),  # Summed over the review's clauses on other aspects.
        ("rest_count", np.float32),
        # The lowest clause, then the highest.
        ("end_scores", np.float32, 2),
        ("end_weights", np.float32, 2),
        ("end_sentences", np.int32, 2),
    ]
)


@dataclass(frozen=True)
class Stretch:
    """A clause says less than a review, so its scores huddle in the middle. This line spreads them over the scale."""

    centre: float
    mean_rating: float
    slope: float
    scale: RatingScale

    @classmethod
    def fit(cls, scores: Floats, ratings: Floats, scale: RatingScale) -> Self:
        """From reviews' mean scores and their ratings."""
        if len(scores) < 2:
            return cls(0, 0, 1, scale)
        slope = np.cov(scores, ratings, ddof=0)[0, 1] / max(scores.var(), 1e-12)
        return cls(float(scores.mean()), float(ratings.mean()), float(np.clip(slope, 1, _MOST_STRETCH)), scale)

    def unbounded(self, scores: ArrayLike) -> Floats:
        return self.mean_rating + self.slope * (np.asarray(scores, np.float64) - self.centre)

    def __call__(self, scores: ArrayLike) -> Floats:
        return self.unbounded(scores).clip(self.scale.values[0], self.scale.values[-1])


@dataclass(frozen=True)
class Mentions:
    reviews: Integers  # [mentions]: rows of the ledger
    aspects: Integers  # [mentions]
    scores: Floats  # [mentions], on the rating scale; one alone may be past its ends
    weights: Floats  # [mentions]
    end_scores: Floats  # [mentions, 2]: of its lowest and highest clause
    end_weights: NDArray[np.float32]  # [mentions, 2]
    end_sentences: NDArray[np.int32]  # [mentions, 2]
    stretch: Stretch

    @classmethod
    def collect(cls, ledger: Ledger, scorer: SentenceScorer) -> Self:
        cutter, parts = ClauseCutter(ledger.dataset), [np.zeros(0, _ROW)]
        for rows, reviews in ledger.parts():
            clauses = cutter.cut(reviews.drop_columns("rating"))
            if len(clauses.reviews):
                parts.append(_by_mention(clauses, scorer(clauses.table), rows))
        found = np.concatenate(parts)
        review, weights = found["review"].copy(), found["weight"].astype(np.float64)
        usual = np.average(found["score"], weights=weights) if len(found) else 0.0
        mood = (found["rest_score"] - usual * found["rest_count"]) / (found["rest_count"] + _HALO_PRIOR)
        scores = found["score"] - _HALO * mood
        rows, owner = np.unique(review, return_inverse=True)
        means = np.bincount(owner, weights * scores) / np.bincount(owner, weights)
        rows, means = rows[ledger.is_rated[rows]], means[ledger.is_rated[rows]]
        stretch = Stretch.fit(means, ledger.ratings[rows], ledger.scale)
        aspects, scores = found["aspect"].astype(np.int64), stretch.unbounded(scores)
        averages = (np.bincount(aspects, weights * scores) / np.bincount(aspects, weights).clip(min=1e-12))[aspects]
        gain = _gain_between_items(stretch.unbounded(means), ledger.ratings[rows], ledger.items.numbers[rows])
        ends = stretch.unbounded(found["end_scores"]), found["end_weights"].copy(), found["end_sentences"].copy()
        return cls(review, aspects, averages + gain * (scores - averages), weights, *ends, stretch)


def _gain_between_items(scores: Floats, ratings: Floats, items: Integers) -> float:
    """How many points of rating go with a point of an item's true score. All are [reviews].

    One review's score is noisy, so the stretch that suits it is too timid for a mean of many. The item's other
    reviews share none of that noise, and serve as an instrument.
    """
    named = items != NOBODY
    if not named.any():
        return 1.0
    scores, ratings, items = scores[named] - scores[named].mean(), ratings[named] - ratings[named].mean(), items[named]
    others = (np.bincount(items, scores)[items] - scores) / (np.bincount(items)[items] + _GAIN_PRIOR)
    doubt = _GAIN_PRIOR * scores.var() + 1e-12
    return float(np.clip((others @ ratings + doubt) / (abs(others @ scores) + doubt), 1, _MOST_STRETCH))


def _by_mention(clauses: Clauses, scores: Floats, rows: Integers) -> NDArray[np.void]:
    weights = (_USUAL_CLAUSE / clauses.lengths.clip(min=_SHORT_CLAUSE)) ** _LENGTH_POWER / clauses.aspects.sum(axis=1)
    clause, aspect = clauses.aspects.nonzero()
    order = np.lexsort((scores[clause], aspect, clauses.reviews[clause]))
    clause, aspect = clause[order], aspect[order]
    keys = clauses.reviews[clause] * clauses.aspects.shape[1] + aspect
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    review = clauses.reviews[clause[firsts]]
    ends = clause[np.stack([firsts, firsts + counts - 1], axis=1)]  # [mentions, 2]
    total = np.add.reduceat(weights[clause], firsts)

    found = np.zeros(len(firsts), _ROW)
    found["review"], found["aspect"] = rows[review], aspect[firsts]
    found["score"] = np.add.reduceat((weights * scores)[clause], firsts) / total
    found["weight"] = total**_REPEAT_POWER
    found["rest_score"] = np.bincount(clauses.reviews, scores)[review] - np.add.reduceat(scores[clause], firsts)
    found["rest_count"] = np.bincount(clauses.reviews)[review] - counts
    found["end_scores"], found["end_weights"] = scores[ends], weights[ends]
    found["end_sentences"] = clauses.sentences[ends]
    return found
