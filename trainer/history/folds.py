"""Which fold a review is in. All of an author's reviews share one, so each has text models that never read them."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from trainer.data.text import Integers

COUNT = 4
ANONYMOUS = -1


def author_hashes(reviews: pa.Table) -> Integers:
    users = reviews["user_id"].to_pylist()
    return np.array([ANONYMOUS if user is None else zlib.crc32(user.encode()) for user in users], np.int64)


@dataclass(frozen=True)
class Folds:
    """Anonymous reviews are dealt out by their text, and so are those of the `spread` authors."""

    count: int
    spread: tuple[int, ...]
    trained_keys: NDArray[np.uint32]  # Sorted. They tell a training review that is scored again.

    @classmethod
    def fit(cls, reviews: pa.Table, count: int = COUNT) -> Self:
        """Spread authors, largest first, while a fold holds most reviews: its text models would have little to read."""
        authors, folds = author_hashes(reviews), cls(count, (), np.unique(_short_keys(reviews)))
        while True:
            numbers = folds.of(reviews)
            largest = numbers == np.bincount(numbers).argmax()
            names, counts = np.unique(authors[largest & ~folds._by_text(authors)], return_counts=True)
            if largest.mean() <= 0.5 or len(names) == 0:
                return folds
            folds = replace(folds, spread=(*folds.spread, int(names[counts.argmax()])))

    @classmethod
    def restore(cls, config: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(config["count"], tuple(config["spread"]), arrays["trained_keys"])

    @property
    def config(self) -> dict[str, Any]:
        return {"count": self.count, "spread": self.spread}

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"trained_keys": self.trained_keys}

    def was_trained_on(self, reviews: pa.Table) -> NDArray[np.bool_]:
        keys = _short_keys(reviews)
        found: NDArray[np.bool_] = self.trained_keys.take(np.searchsorted(self.trained_keys, keys), mode="clip") == keys
        return found

    def of(self, reviews: pa.Table) -> Integers:
        authors = author_hashes(reviews)
        return np.where(self._by_text(authors), reviews["twin_key"].to_numpy(), authors) % self.count

    def _by_text(self, authors: Integers) -> np.ndarray:
        by_text: np.ndarray = (authors[:, None] == (ANONYMOUS, *self.spread)).any(axis=1)
        return by_text


def _short_keys(reviews: pa.Table) -> NDArray[np.uint32]:
    keys: NDArray[np.uint32] = reviews["twin_key"].to_numpy().astype(np.uint32)
    return keys
