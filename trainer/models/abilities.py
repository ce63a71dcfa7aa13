"""What the report can use of a model that has it. A model has an ability by having its method."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import pyarrow as pa

from schemas.arrays import Float32Array, Float64Array, Int64Array
from trainer.history.store import History


@dataclass(frozen=True)
class Explanation:
    """Probabilities, each [reviews, classes], as more becomes known."""

    text_only: Float32Array
    without_author: Float32Array  # With the item's history.
    full: Float32Array
    history_effect: Float64Array  # [reviews]: how far the author's history moved the expected rating
    history_lengths: Int64Array  # [reviews]: how many of the author's reviews were read


@runtime_checkable
class SeparatesTextFromHistory(Protocol):
    """Such a model also keeps what each text alone suggests, as the history's note `text_probabilities`."""

    def explain(self, reviews: pa.Table, history: History) -> Explanation: ...
