"""Reviews whose stars say one thing, and whose words the other.

True ones are rarer than the errors of any one method, so the clauses' tone and the rating model must both be sure. A
tone runs from -1, a complaint, to 1. A height is a rating, rescaled to run from 0 to 1. Reviews go by their rows in the
ledger.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from schemas.arrays import Float64Array, Int64Array
from schemas.scale import RatingScale
from trainer.inference import TrainedModel
from trainer.models.abilities import SeparatesTextFromHistory
from trainer.reporting.analysis.held_out import places_among, replaced
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.marks import ClauseSet
from trainer.reporting.analysis.mentions import COMPLAINT, PRAISE, Mentions
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.wording import ends, shortened

MOST_LISTED, _LONGEST = 5_000, 2_000  # They bound the text that is held.
_NEAR_AN_END = 0.2  # As a share of the scale.
_NEUTRAL_CLAUSE = 0.4  # As if each review had one more clause, a neutral one: a single mild remark contradicts nothing.
# Chosen by reading the candidates among the benchmark's apps and three real exports, for nine true ones in ten.
_LEAST_TONE = 0.65  # Of the whole review, which leaves out those that are mixed.
_LEAST_CERTAINTY = 0.8  # The model's probability of the tone's half of the scale, times the strongest clause's tone.
_LEAST_ODDS_RATIO = 3  # The model's odds of that half against the rating's, over the same odds for any review.


def contradicted(ledger: Ledger, mentions: Mentions) -> tuple[Int64Array, Float64Array]:
    """Return the candidates: the ascending rows whose rating is near one end and whose tone is near the other.

    Their tones are returned too. A review's tone is its praise less its blame, as a share of the two together.
    """
    blame, praise = mentions.mass[:, COMPLAINT], mentions.mass[:, PRAISE]  # [texts]: its clauses' summed strengths
    tones = ((praise - blame) / (praise + blame + _NEUTRAL_CLAUSE)).astype(np.float64)
    heights = ledger.heights[: mentions.text_count]  # The reviews with a text come first in the ledger.
    opposite_heights = np.where(tones < 0, 1.0, 0.0)  # The top rating contradicts blame, and the bottom one praise.
    is_opposite = np.abs(heights - opposite_heights) <= _NEAR_AN_END + 1e-9
    rows = np.flatnonzero(is_opposite & (np.abs(tones) >= _LEAST_TONE))
    return rows, tones[rows]


@dataclass(frozen=True)
class Contradictions:
    rows: Int64Array  # Of the ledger, the starkest first.
    reviews: list[dict[str, Any]]  # The first MOST_LISTED.

    @classmethod
    def of(
        cls,
        ledger: Ledger,
        mentions: Mentions,
        shards: Shards,
        trained: TrainedModel,
        *,
        is_trained_on: bool,
        quoting: bool,
    ) -> Self:
        """Keep the candidates whose words the rating model reads as the tone does, and read the starkest back.

        `is_trained_on` says that the model was trained on these reviews. Without `quoting`, no text or author is read.
        """
        rows, tones = contradicted(ledger, mentions)
        probabilities = _probabilities(trained, shards, rows, is_trained_on=is_trained_on)
        agreement = _agreement(probabilities, np.sign(tones), trained.fitted.scale, ledger.heights[ledger.is_rated])
        strongest_clause_tones = mentions.peaks[rows, np.where(tones < 0, COMPLAINT, PRAISE)]
        certainty = agreement * strongest_clause_tones
        sure = np.flatnonzero(certainty >= _LEAST_CERTAINTY)
        starkest_first = sure[np.argsort(-certainty[sure] * np.abs(tones[sure]), kind="stable")]
        rows, tones = rows[starkest_first], tones[starkest_first]

        reviews = _read(shards, rows[:MOST_LISTED], quoting=quoting)
        # `tones` runs on past the last review that is listed.
        return cls(rows, [review | {"tone": tone} for review, tone in zip(reviews, tones, strict=False)])

    @property
    def count(self) -> int:
        return len(self.rows)

    @cached_property
    def as_set(self) -> ClauseSet:
        """All these reviews, as a set that the page's list of reviews can open."""
        return ClauseSet("Stars against words", self.rows)


def _read(shards: Shards, rows: Int64Array, *, quoting: bool) -> list[dict[str, Any]]:
    """The reviews at these rows, in their order. Without `quoting`, their texts and ids are None."""
    columns = ["item_id", "date", "rating"]
    if quoting:
        columns += ["review_id", "user_id", "sentences"]
    by_row = {}
    for part, reviews in shards.parts(np.sort(rows), columns):
        for row, review in zip(part.tolist(), reviews.to_pylist(), strict=True):
            text = shortened(" ".join(review.pop("sentences")), _LONGEST) if quoting else None
            by_row[row] = {"review_id": None, "user_id": None, "text": text} | review
    return [by_row[row] for row in rows.tolist()]


def _agreement(
    probabilities: Float64Array, tone_signs: Float64Array, scale: RatingScale, all_heights: Float64Array
) -> Float64Array:
    """Return, for each review, the probability that the model gives to the half of the scale that its tone points to.

    It is 0 unless the odds of that half are well above its odds among all ratings, `all_heights`. Where most reviews
    are angry, the model calls any text angry that it cannot read. `probabilities` is [reviews, classes].
    """
    ratings, middle = np.array(scale.values), sum(ends(scale)) / 2
    of_high, of_low = probabilities[:, ratings > middle].sum(axis=1), probabilities[:, ratings < middle].sum(axis=1)
    is_praise = tone_signs > 0
    with_the_tone, with_the_stars = np.where(is_praise, of_high, of_low), np.where(is_praise, of_low, of_high)

    odds_of_high = (np.count_nonzero(all_heights > 0.5) + 1) / (np.count_nonzero(all_heights < 0.5) + 1)
    usual_odds = np.where(is_praise, odds_of_high, 1 / odds_of_high).clip(min=1)  # A rare half gets no easier a test.
    has_high_odds = with_the_tone >= _LEAST_ODDS_RATIO * usual_odds * with_the_stars  # The odds, multiplied out.
    return np.where(has_high_odds, with_the_tone, 0.0)


def _probabilities(trained: TrainedModel, shards: Shards, rows: Int64Array, *, is_trained_on: bool) -> Float64Array:
    """Return the model's probabilities from the text alone, [rows, classes], for these ascending rows.

    The model has learnt its training reviews' ratings. So where its history stores out-of-fold probabilities for one,
    those are used. The other reviews are predicted with their author and item removed.
    """
    found, history = np.zeros((len(rows), len(trained.fitted.scale))), trained.history
    is_stored = np.zeros(len(rows), np.bool_)
    stores_probabilities = isinstance(trained.model, SeparatesTextFromHistory)  # Only such a model's history has them.
    if is_trained_on and stores_probabilities and history.stored.num_rows:
        is_stored, places = places_among(shards.column(rows, "review_id"), history.stored["review_id"])
        found[is_stored] = history.take("text_probabilities", places)
    for part, reviews in shards.parts(rows[~is_stored]):
        anonymous = replaced(replaced(reviews, "user_id", None), "item_id", None)
        found[rows.searchsorted(part)] = trained.predict(anonymous)["probabilities"].to_pylist()
    return found
