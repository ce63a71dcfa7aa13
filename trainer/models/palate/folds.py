"""Which fold a review is in. All of an author's reviews share one, so each has text models that never read them."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from trainer.data.text import Integers

COUNT = 5
ANONYMOUS = -1


def author_hashes(reviews: pa.Table) -> Integers:
    users = reviews["user_id"].to_pylist()
    return np.array([ANONYMOUS if user is None else zlib.crc32(user.encode()) for user in users], np.int64)


@dataclass(frozen=True)
class Folds:
    """Anonymous reviews are dealt out by their text, and so are those of the `spread` authors."""

    spread: tuple[int, ...] = ()

    @classmethod
    def fit(cls, reviews: pa.Table) -> Self:
        """Spread authors, largest first, while a fold holds most reviews: its text models would have little to read."""
        authors, folds = author_hashes(reviews), cls()
        while True:
            numbers = folds.of(reviews)
            largest = numbers == np.bincount(numbers).argmax()
            names, counts = np.unique(authors[largest & ~folds._by_text(authors)], return_counts=True)
            if largest.mean() <= 0.5 or len(names) == 0:
                return folds
            folds = cls((*folds.spread, int(names[counts.argmax()])))

    def of(self, reviews: pa.Table) -> Integers:
        authors = author_hashes(reviews)
        return np.where(self._by_text(authors), reviews["twin_key"].to_numpy(), authors) % COUNT

    def _by_text(self, authors: Integers) -> np.ndarray:
        by_text: np.ndarray = (authors[:, None] == (ANONYMOUS, *self.spread)).any(axis=1)
        return by_text
