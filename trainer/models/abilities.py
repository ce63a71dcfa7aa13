"""What the report can use of a model that has it. A model has an ability by having its method."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from trainer.data.text import Floats
from trainer.history.store import History


@dataclass(frozen=True)
class Explanation:
    """Probabilities, each [reviews, classes], as more becomes known."""

    text_only: Floats
    without_author: Floats  # With the item's history.
    full: Floats
    history_effect: NDArray[np.float64]  # [reviews]: how far the author's history moved the expected rating
    history_lengths: NDArray[np.int64]  # [reviews]: how many of the author's reviews were read


@runtime_checkable
class SeparatesTextFromHistory(Protocol):
    """Such a model also keeps what each text alone suggests, as the history's note `text_probabilities`."""

    def explain(self, reviews: pa.Table, history: History) -> Explanation: ...
