"""Reviews whose stars say one thing, and whose words the other.

True ones are rarer than the errors of any one reader, so the clauses' tone and the rating model must both be sure.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from schemas.arrays import BoolArray, Float64Array, Int64Array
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
_DOUBT = 0.4  # As if each review had one more clause, a neutral one: a single mild remark contradicts nothing.
# These were chosen on the benchmark's apps, for few false ones, and on its hotels, for few that are missed.
_LEAST_TONE = 0.65
_LEAST_PROBABILITY = 0.7  # That the text is of the other half of the scale.
_LEAST_ODDS = 6  # Of that half against the rating's; and so many times the same odds for any review.


def contradicted(ledger: Ledger, mentions: Mentions) -> tuple[Int64Array, Float64Array]:
    """Ascending rows with a rating near one end of the scale and a tone near the other, and those tones."""
    blame, praise = mentions.mass[:, COMPLAINT], mentions.mass[:, PRAISE]
    tones = ((praise - blame) / (praise + blame + _DOUBT)).astype(np.float64)
    is_opposite = np.abs(ledger.heights[: mentions.texts] - (tones < 0)) <= _NEAR_AN_END + 1e-9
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
        rows, tones = contradicted(ledger, mentions)
        probabilities = _probabilities(trained, shards, rows, is_trained_on=is_trained_on)
        low, high = ends(trained.fitted.scale)
        class_sides = np.sign(np.array(trained.fitted.scale.values) - (low + high) / 2)
        agreement = _agreement(probabilities, class_sides, np.sign(tones), ledger.heights[ledger.is_rated])
        order = np.argsort(-agreement * np.abs(tones), kind="stable")[: np.count_nonzero(agreement)]
        rows, tones = rows[order], tones[order]

        found: dict[int, dict[str, Any]] = {}
        columns = ["item_id", "date", "rating", *(("review_id", "user_id", "sentences") if quoting else ())]
        for part, reviews in shards.parts(np.sort(rows[:MOST_LISTED]), columns):
            for row, review in zip(part.tolist(), reviews.to_pylist(), strict=True):
                text = shortened(" ".join(review.pop("sentences")), _LONGEST) if quoting else None
                found[row] = {"review_id": None, "user_id": None, "text": text} | review
        return cls(rows, [found[row] | {"tone": tone} for row, tone in zip(rows[:MOST_LISTED], tones, strict=False)])

    @property
    def count(self) -> int:
        return len(self.rows)

    @cached_property
    def everyone(self) -> ClauseSet:
        return ClauseSet("Stars against words", self.rows)


def _agreement(
    probabilities: Float64Array, class_sides: Float64Array, tone_sides: Float64Array, heights: Float64Array
) -> Float64Array:
    """[reviews]: the model's probability of the tone's half of the scale, or 0 where that is not enough.

    Where most reviews are angry, the model calls any text angry that it cannot read. So it must be far surer of this
    text than of any review. Sides are -1 and 1, and `heights` are those of all the ratings.
    """
    sides = tone_sides[:, None] * class_sides
    as_the_tone, as_the_stars = (probabilities * (sides > 0)).sum(axis=1), (probabilities * (sides < 0)).sum(axis=1)
    usual_odds = ((np.count_nonzero(heights > 0.5) + 1) / (np.count_nonzero(heights < 0.5) + 1)) ** tone_sides
    is_sure: BoolArray = as_the_tone >= _LEAST_ODDS * as_the_stars * usual_odds.clip(min=1)
    return np.where(is_sure & (as_the_tone >= _LEAST_PROBABILITY), as_the_tone, 0.0)


def _probabilities(trained: TrainedModel, shards: Shards, rows: Int64Array, *, is_trained_on: bool) -> Float64Array:
    """[rows, classes], from the texts alone. A training review's are from a model that never saw it."""
    found, history = np.zeros((len(rows), len(trained.fitted.scale))), trained.history
    is_stored = np.zeros(len(rows), np.bool_)
    if is_trained_on and isinstance(trained.model, SeparatesTextFromHistory) and history.stored.num_rows:
        is_stored, places = places_among(shards.column(rows, "review_id"), history.stored["review_id"])
        found[is_stored] = history.take("text_probabilities", places)
    for part, reviews in shards.parts(rows[~is_stored]):
        anonymous = replaced(replaced(reviews, "user_id", None), "item_id", None)
        found[rows.searchsorted(part)] = trained.predict(anonymous)["probabilities"].to_pylist()
    return found
