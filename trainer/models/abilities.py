"""What the report can use of a model that has it. A model has an ability by having its method."""

from typing import Protocol, runtime_checkable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from trainer.history.store import History


class Stages(Protocol):
    """Probabilities, [reviews, classes], before all the history is known."""

    @property
    def text_only(self) -> NDArray[np.floating]: ...

    @property
    def without_author(self) -> NDArray[np.floating]: ...


@runtime_checkable
class SeparatesTextFromHistory(Protocol):
    """Such a model also keeps what each text alone suggests, as the history's note `text_probabilities`."""

    def explain(self, reviews: pa.Table, history: History) -> Stages: ...
