"""Reviews whose stars say one thing, and whose words the other."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.history.store import History
from trainer.inference import TrainedModel
from trainer.models.abilities import SeparatesTextFromHistory
from trainer.reporting.analysis.ledger import Ledger, Shards
from trainer.reporting.analysis.mentions import COMPLAINT, PRAISE, Mentions
from trainer.reporting.wording import ends, shortened

MOST_LISTED, _LONGEST = 5_000, 2_000  # They bound the text that is held.
_OUTER = 0.25  # The share of the scale, at either end, in which a rating takes a side.
_LEAST_TONE = 0.6
_LEAST_MISS = 0.4  # As a share of the scale.
_DOUBT = 0.4  # As if each review had one more clause, a neutral one: a single mild remark contradicts nothing.


def contradicted(ledger: Ledger, mentions: Mentions) -> tuple[Integers, Floats]:
    """Their rows, the starkest first, and the tone of each as a whole."""
    heights, (blame, praise) = ledger.heights[: len(mentions.mass)], mentions.mass.T[[COMPLAINT, PRAISE]]
    tones = ((praise - blame) / (praise + blame + _DOUBT)).astype(np.float64)
    clash = tones * (1 - 2 * heights)
    rows = np.flatnonzero((np.abs(heights - 0.5) >= 0.5 - _OUTER) & (clash > 0) & (np.abs(tones) >= _LEAST_TONE))
    rows = rows[np.argsort(-clash[rows], kind="stable")]
    return rows, tones[rows]


def _text_only(model: SeparatesTextFromHistory, history: History, reviews: pa.Table) -> Floats:
    """[reviews, classes]. The history has those of the training reviews, which saves reading them again."""
    places = pc.index_in(reviews["review_id"], history.stored["review_id"].combine_chunks()).fill_null(-1).to_numpy()
    parts = [history.take("text_probabilities", places[places >= 0].astype(np.int64))] if (places >= 0).any() else []
    if (places < 0).any():
        parts.append(model.explain(reviews.filter(places < 0).drop_columns("rating"), history).text_only)
    return np.concatenate(parts)[np.argsort(np.argsort(places < 0, kind="stable"))]


@dataclass(frozen=True)
class Contradictions:
    count: int
    reviews: list[dict[str, Any]]  # The starkest MOST_LISTED.

    @classmethod
    def of(
        cls, ledger: Ledger, mentions: Mentions, shards: Shards, trained: TrainedModel | None, *, quoting: bool
    ) -> Self:
        rows, tones = contradicted(ledger, mentions)
        if len(rows) and trained and isinstance(model := trained.model, SeparatesTextFromHistory):
            # A second reader, which has not seen the stars either, must also miss them by far.
            parts = [_text_only(model, trained.history, reviews) for _, reviews in shards.parts(np.sort(rows))]
            read_as = (np.concatenate(parts) @ ledger.scale.values)[np.argsort(np.argsort(rows))]
            misses = np.abs(read_as - ledger.ratings[rows]) / np.ptp(ends(ledger.scale))
            kept = np.argsort(-misses * np.abs(tones), kind="stable")
            kept = kept[misses[kept] >= _LEAST_MISS]
            rows, tones = rows[kept], tones[kept]
        found: dict[int, dict[str, Any]] = {}
        columns = ["item_id", "date", "rating", *(("review_id", "user_id", "sentences") if quoting else ())]
        for part, reviews in shards.parts(np.sort(rows[:MOST_LISTED]), columns):
            for row, review in zip(part.tolist(), reviews.to_pylist(), strict=True):
                text = shortened(" ".join(review.pop("sentences")), _LONGEST) if quoting else None
                found[row] = {"review_id": None, "user_id": None, "text": text} | review
        return cls(len(rows), [found[row] | {"tone": tones[at]} for at, row in enumerate(rows[:MOST_LISTED])])
