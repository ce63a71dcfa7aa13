"""What a text model is given, and what it must offer. `cross_fitting` does the rest.

A text model scores the thresholds of the scale: is the rating above the lowest, above the second, and so on. It is
fitted several times, each time without some folds of the reviews, and each fit is a member. A stated score is one that
the writer gives in the text, such as "8/10".
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Self, TypeVar

import numpy as np
import pyarrow as pa
import scipy.special

from schemas.arrays import BoolArray, Float32Array, Int64Array
from schemas.ragged import starts_of
from trainer.data.text import Text
from trainer.folder.reading import Saved
from trainer.settings import Settings
from trainer.training.job import Job
from trainer.training.tasks import Task

V = TypeVar("V")

_MOST_THRESHOLDS = 9
_TOKENS_AT_ONCE = 30_000


@dataclass(frozen=True)
class ReviewTexts:
    """Reviews, or single sentences: a table with the column `tokens`, and `sentences` for a model that reads them."""

    table: pa.Table

    @cached_property
    def text(self) -> Text:
        return Text.of(self.table)

    @cached_property
    def strings(self) -> list[str]:
        return [" ".join(sentences) for sentences in self.table["sentences"].to_pylist()]

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def parts(self, tokens: int = _TOKENS_AT_ONCE) -> Iterator[Self]:
        """Yield runs of consecutive texts with about so many `tokens`, to bound the memory that reading takes."""
        lengths = self.text.review_lengths
        if len(self.text.tokens) > tokens:
            part_numbers = starts_of(lengths) // tokens  # [texts]
            cuts = np.flatnonzero(np.diff(part_numbers)) + 1
            for start, end in pairwise([0, *cuts.tolist(), len(lengths)]):
                yield type(self)(self.table.slice(start, end - start))
        elif len(lengths):
            yield self


def threshold_count(class_count: int) -> int:
    return min(class_count - 1, _MOST_THRESHOLDS)


def ordinal_targets(classes: Int64Array, class_count: int) -> Float32Array:
    """[reviews, thresholds]: is the rating above the lowest, above the second, and so on.

    Their mean is its place on the scale, from 0 to 1. A scale of over ten ratings gets nine thresholds,
    each of which may be passed in part.
    """
    count = threshold_count(class_count)
    thresholds_passed = classes[:, None] * count / (class_count - 1)
    return (thresholds_passed - np.arange(count)).clip(0, 1).astype(np.float32)


@dataclass(frozen=True)
class TrainingSet:
    """The reviews that text models learn from."""

    texts_file: str  # Local, in Arrow's format, so that workers share its pages.
    tokens: int
    folds: Int64Array  # [reviews]
    targets: Float32Array  # [reviews, thresholds]
    authors: Int64Array  # [reviews], numbered from 0; -1 is anonymous
    leniency: Float32Array  # [reviews]: how the author rated their other reviews
    rows: Int64Array  # [reviews], of the train split

    def texts(self) -> ReviewTexts:
        return ReviewTexts(pa.ipc.open_file(pa.memory_map(self.texts_file)).read_all())


class TextModel(ABC):
    """One member of a cross-fitted text model, or all of its members where they are cheaper to fit together."""

    columns: ClassVar[tuple[str, ...]] = ("tokens",)  # Those that it reads.
    contradiction_weight: ClassVar[float] = 1  # Its say in whether the words contradict a stated score.
    fits_members_together: ClassVar[bool] = False
    most_members: ClassVar[int | None] = None  # Else one for each fold.
    is_averaged: ClassVar[bool] = True  # Whether all members read a new review, or only the one for its author's fold.
    gives_logits: ClassVar[bool] = True  # Else its scores are estimates of the targets themselves.
    cost: ClassVar[float] = 1  # Of one `fit` beside the others', for the time left.

    @classmethod
    def prerequisites(cls, settings: Settings) -> list[Task]:
        """Work that its members share. Text models that name the same task share it too."""
        return []

    @classmethod
    @abstractmethod
    def fit(cls, training_set: TrainingSet, used: BoolArray, job: Job) -> Self:
        """`used`, [reviews, members], says which reviews each member may learn from."""

    @abstractmethod
    def scores(self, texts: ReviewTexts) -> Float32Array:
        """[texts, members, thresholds]: each threshold's logit, if it `gives_logits`."""

    @abstractmethod
    def save(self) -> Saved: ...

    @classmethod
    @abstractmethod
    def restore(cls, saved: Saved) -> Self: ...

    @classmethod
    def together(cls, members: Sequence[Self]) -> Sequence[Self]:
        """The same members as fewer models, if they score faster so."""
        return members

    @classmethod
    def places(cls, scores: Float32Array) -> Float32Array:
        """[..., thresholds] to [...]: the expected place on the scale, from 0 to 1."""
        places: Float32Array = (scipy.special.expit(scores) if cls.gives_logits else scores).mean(axis=-1)
        return places


def under(prefix: str, values: Mapping[str, V]) -> dict[str, V]:
    """The entries that `prefixed` gave this prefix, without it."""
    return {name.removeprefix(f"{prefix}/"): value for name, value in values.items() if name.startswith(f"{prefix}/")}


def prefixed(prefix: str, values: Mapping[str, V]) -> dict[str, V]:
    return {f"{prefix}/{name}": value for name, value in values.items()}
