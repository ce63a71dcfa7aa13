"""Reviews whose stars say one thing, and whose words the other."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.inference import TrainedModel
from trainer.models.abilities import SeparatesTextFromHistory
from trainer.reporting.analysis.held_out import replaced
from trainer.reporting.analysis.ledger import Ledger, Shards
from trainer.reporting.analysis.marks import ClauseSet
from trainer.reporting.analysis.mentions import COMPLAINT, PRAISE, Mentions
from trainer.reporting.wording import ends, shortened

MOST_LISTED, _LONGEST = 5_000, 2_000  # They bound the text that is held.
_LEAST_TONE = 0.6
_LEAST_MISS = 0.8  # As a share of the scale. Nearer misses are mostly mixed reviews, or misread ones.
_DOUBT = 0.4  # As if each review had one more clause, a neutral one: a single mild remark contradicts nothing.


def contradicted(ledger: Ledger, mentions: Mentions) -> tuple[Integers, Floats]:
    """Ascending rows with a rating near an end of the scale and no clause that bears it out, and their tones."""
    heights, (blame, praise) = ledger.heights[: len(mentions.mass)], mentions.mass.T[[COMPLAINT, PRAISE]]
    tones = ((praise - blame) / (praise + blame + _DOUBT)).astype(np.float64)
    is_far = np.abs(heights - (tones > 0)) >= _LEAST_MISS
    rows = np.flatnonzero(is_far & (blame * praise == 0) & (np.abs(tones) >= _LEAST_TONE))
    return rows, tones[rows]


def _expected(trained: TrainedModel, reviews: pa.Table, *, is_own: bool) -> Floats:
    """[reviews]: the ratings that the texts alone suggest. A training review's is from a model that never saw it."""
    found, history = np.full(reviews.num_rows, np.nan), trained.history
    if is_own and isinstance(trained.model, SeparatesTextFromHistory) and history.stored.num_rows:
        places = pc.index_in(reviews["review_id"], history.stored["review_id"].combine_chunks())
        notes = history.take("text_probabilities", places.drop_null().to_numpy().astype(np.int64))
        found[places.is_valid().to_numpy()] = notes @ trained.fitted.scale.values
    rest = replaced(replaced(reviews.filter(np.isnan(found)), "user_id", None), "item_id", None)
    found[np.isnan(found)] = trained.predict(rest)["expected_rating"].to_numpy()
    return found


@dataclass(frozen=True)
class Contradictions:
    count: int
    everyone: ClauseSet
    reviews: list[dict[str, Any]]  # The starkest MOST_LISTED.

    @classmethod
    def of(
        cls, ledger: Ledger, mentions: Mentions, shards: Shards, trained: TrainedModel, *, is_own: bool, quoting: bool
    ) -> Self:
        """Tone alone is mostly wrong here, as true ones are rarer than its errors. So the model must agree."""
        rows, tones = contradicted(ledger, mentions)
        read_as = [_expected(trained, reviews, is_own=is_own) for _, reviews in shards.parts(rows)]
        misses = np.abs(np.concatenate([[], *read_as]) - ledger.ratings[rows]) / np.ptp(ends(ledger.scale))
        kept = np.argsort(-misses * np.abs(tones), kind="stable")
        kept = kept[misses[kept] >= _LEAST_MISS]
        rows, tones = rows[kept], tones[kept]
        found: dict[int, dict[str, Any]] = {}
        columns = ["item_id", "date", "rating", *(("review_id", "user_id", "sentences") if quoting else ())]
        for part, reviews in shards.parts(np.sort(rows[:MOST_LISTED]), columns):
            for row, review in zip(part.tolist(), reviews.to_pylist(), strict=True):
                text = shortened(" ".join(review.pop("sentences")), _LONGEST) if quoting else None
                found[row] = {"review_id": None, "user_id": None, "text": text} | review
        return cls(
            len(rows),
            ClauseSet("Stars against words", rows),
            [found[row] | {"tone": tones[at]} for at, row in enumerate(rows[:MOST_LISTED])],
        )
