"""What training, scoring and the report ask of every model.

The history is the users' and items' other rated reviews, without their text.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import Float32Array, FloatArray
from trainer.folder.reading import ModelFolder, Saved
from trainer.history.store import History, Side
from trainer.training.job import Job

if TYPE_CHECKING:
    from trainer.tone.classifier import Classifier

M = TypeVar("M", covariant=True)
Probabilities = Callable[[pa.Table, History], FloatArray]  # As `Model.probabilities`.


@dataclass(frozen=True)
class Fit(Generic[M]):
    """What `Model.fit` returns."""

    model: M
    history: History | None = None  # `job.history` with the model's `history_notes`, if it keeps any.
    summary: dict[str, Any] = field(default_factory=dict)  # Goes under "training" in metrics.json.
    # By shard of dev and test: what gives the same as `probabilities`, from work that training has already done.
    shortcuts: Mapping[str, Probabilities] = field(default_factory=dict)


class Model(ABC):
    trains_in_parallel = False  # Else one process of a torchrun job fits it, and the others leave.
    has_aspect_attention = False
    learns_tone = False  # Else its sentences' tone is the lexicon's, and --pretrained means nothing to it.
    pretrained: "Classifier | None" = None  # If it reads with one.

    @classmethod
    @abstractmethod
    def fit(cls, job: Job) -> Fit[Self]:
        """Learn from the train split. Dev, which may be empty, may choose settings and calibration."""

    @classmethod
    def assist(cls, job: Job) -> None:
        """What the other processes of a torchrun job do while the first runs `fit`."""
        cls.fit(job)

    @abstractmethod
    def save(self) -> Saved: ...

    @classmethod
    @abstractmethod
    def restore(cls, folder: ModelFolder) -> Self: ...

    @abstractmethod
    def probabilities(self, reviews: pa.Table, history: History) -> FloatArray:
        """Return each rating's probability, [reviews, classes].

        `reviews` are one or more rows of `tables.REVIEWS`, which come without their `rating` column.
        """

    @property
    def reads_history(self) -> bool:
        return False

    def check_history(self, rated: pa.Table) -> None:  # noqa: B027
        """Stop, or warn, if it can make no use of these reviews' authors or items."""

    def history_notes(self, reviews: pa.Table) -> dict[str, NDArray[Any]]:
        """Return what the history keeps in place of these reviews' text, by name.

        Each note is [reviews] or [reviews, width].
        """
        return {}

    def knows(self, user_id: str | None) -> bool:
        """Whether the weights themselves hold something of this user's."""
        return False

    def id_vectors(self) -> dict[Side, tuple[list[str], Float32Array]]:
        """Return the ids and the vectors, [ids, width], of users and of items, where the model learns such."""
        return {}

    @property
    def has_word_attention(self) -> bool:
        return False

    def word_weights(self, review: pa.Table, history: History) -> Float32Array:
        """Return the attention on each token of one review. Only for a model that `has_word_attention`."""
        raise NotImplementedError

    def aspect_weights(self, reviews: pa.Table) -> Float32Array:
        """Return the attention on aspects, [reviews, the aspects and then `others`].

        Only for a model that `has_aspect_attention`.
        """
        raise NotImplementedError
