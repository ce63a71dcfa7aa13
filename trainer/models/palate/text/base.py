"""What the text models share: their input, their targets and their shape."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa
import scipy.special

from trainer.data.text import Floats, Integers, Text, lengths_and_values
from trainer.history import folds
from trainer.model_folder import Saved
from trainer.training.job import Job

V = TypeVar("V")

_MOST_STEPS = 9
_TOKENS_AT_ONCE = 30_000


@dataclass(frozen=True)
class ReviewTexts:
    """Reviews, or single sentences: a table with the columns `tokens` and `sentences`."""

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
        """Consecutive runs of about so many tokens, which bound the memory that reading them takes."""
        lengths = self.text.review_lengths
        if len(self.text.tokens) > tokens:
            cuts = np.flatnonzero(np.diff((np.cumsum(lengths) - lengths) // tokens)) + 1
            for start, end in pairwise([0, *cuts.tolist(), len(lengths)]):
                yield type(self)(self.table.slice(start, end - start))
        elif len(lengths):
            yield self

    def by_sentence(self) -> Self:
        flat = {name: lengths_and_values(self.table[name])[1] for name in ("tokens", "sentences")}
        offsets = np.arange(len(flat["tokens"]) + 1, dtype=np.int32)
        return type(self)(pa.table({name: pa.ListArray.from_arrays(offsets, values) for name, values in flat.items()}))


def steps(classes: Integers, class_count: int) -> Floats:
    """[reviews, steps]: is the rating above the lowest, above the second, and so on. The mean is its place, 0 to 1.

    A scale of over ten ratings gets nine steps, each of which may be climbed in part.
    """
    count = min(class_count - 1, _MOST_STEPS)
    return (classes[:, None] * count / (class_count - 1) - np.arange(count)).clip(0, 1).astype(np.float32)


@dataclass(frozen=True)
class TrainingSet:
    """The train split, row by row in the dataset's order."""

    job: Job
    folds: Integers  # [reviews]
    steps: Floats  # [reviews, steps]
    authors: Integers  # [reviews], numbered from 0; -1 is anonymous
    leniency: Floats  # [reviews]: how the author rated their other reviews

    @classmethod
    def of(cls, job: Job, folds: Integers, leniency: Floats) -> Self:
        authors = job.history.stored["user_id"].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
        return cls(job, folds, steps(job.classes("train"), len(job.dataset.scale)), authors.astype(np.int64), leniency)

    def texts(self, *columns: str) -> Iterator[ReviewTexts]:
        return map(ReviewTexts, self.job.dataset.reviews("train", columns))


class TextModel(ABC):
    """Several members of one design. Member m never read the folds f where f % members == m."""

    member_count: int = folds.COUNT
    is_averaged: bool = True  # Whether all members read a new review, or only the one for its author's fold.
    sentence_weight: float = 1  # Its say in a sentence's score.

    @classmethod
    @abstractmethod
    def fit(cls, training_set: TrainingSet) -> Self: ...

    @classmethod
    @abstractmethod
    def restore(cls, saved: Saved) -> Self: ...

    @abstractmethod
    def save(self) -> Saved: ...

    @abstractmethod
    def scores(self, texts: ReviewTexts, member: int | None = None) -> Floats:
        """[passages, members, steps], or only one member's: each step's logit, unless `places` says otherwise."""

    def places(self, scores: Floats) -> Floats:
        """[..., steps] to [...]: the expected place on the scale, from 0 to 1."""
        places: Floats = scipy.special.expit(scores).mean(axis=-1)
        return places


def under(prefix: str, values: Mapping[str, V]) -> dict[str, V]:
    return {name.removeprefix(f"{prefix}/"): value for name, value in values.items() if name.startswith(f"{prefix}/")}
