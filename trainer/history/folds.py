"""Which cross-validation fold a review is in.

All of an author's reviews share a fold, so each author has text models that never read them. Two kinds of review get
their fold from their text instead: anonymous ones, and those of a spread author, who wrote too much for one fold.

A training review that is scored again must get its old fold, so its hashes are remembered. The twin key is a hash of
author and exact text. The text key is a hash of the text alone, whatever its spacing and letter case. A text is
distinctive if it is too long for two people to have written by chance.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import BoolArray, Int64Array
from trainer.history.keys import NO_KEY, combined, is_distinctive, original_users, places, strings_of, text_keys

COUNT = 4
ANONYMOUS = -1
_ANYONE = -2  # In place of an author, in the key of a text that is distinctive enough to be known without one.
_FOLD_BITS = 0xFF
_NO_FOLD = -1


def author_hashes(reviews: pa.Table) -> Int64Array:
    users = strings_of(original_users(reviews))
    hashes = (ANONYMOUS if user is None else zlib.crc32(user.encode()) for user in users)
    return np.fromiter(hashes, np.int64, reviews.num_rows)


@dataclass(frozen=True)
class Folds:
    """How reviews are dealt into folds: by author, but by text for anonymous reviews and the `spread` authors."""

    count: int
    spread: tuple[int, ...]  # Authors' hashes.
    trained_keys: NDArray[np.uint32]  # Sorted twin keys, which recognise a training review that is scored again.
    # Sorted hashes of author and text key, with the fold in their last byte. They recognise a training review that was
    # retyped, or that lost its author.
    trained_texts: Int64Array = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def fit(cls, reviews: pa.Table) -> Self:
        """Deal the training reviews into folds, and remember which reviews they were.

        While one fold holds most of them, its text models would have little to learn from. So its most prolific author
        is spread over all folds, and they are dealt again.
        """
        authors = author_hashes(reviews)
        folds = cls(COUNT, spread=(), trained_keys=np.unique(_short_keys(reviews)))
        while True:
            fold_numbers = folds._dealt(reviews, authors)
            in_largest = fold_numbers == np.bincount(fold_numbers).argmax()
            spreadable, counts = np.unique(authors[in_largest & ~folds._is_dealt_by_text(authors)], return_counts=True)
            if in_largest.mean() <= 0.5 or len(spreadable) == 0:
                return replace(folds, trained_texts=folds._trained_texts_of(reviews, authors, fold_numbers))
            folds = replace(folds, spread=(*folds.spread, int(spreadable[counts.argmax()])))

    @classmethod
    def restore(cls, config: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(config["count"], tuple(config["spread"]), arrays["trained_keys"], arrays["trained_texts"])

    @property
    def config(self) -> dict[str, Any]:
        return {"count": self.count, "spread": self.spread}

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"trained_keys": self.trained_keys, "trained_texts": self.trained_texts}

    def was_trained_on(self, reviews: pa.Table) -> BoolArray:
        """Mark the reviews that are training reviews, or copies of one."""
        _, is_exact = places(self.trained_keys, _short_keys(reviews))
        return is_exact | (self._fold_of_original(reviews, author_hashes(reviews)) != _NO_FOLD)

    def of(self, reviews: pa.Table) -> Int64Array:
        """Return each review's fold. A copy of a training review is in that review's fold."""
        authors = author_hashes(reviews)
        original_folds = self._fold_of_original(reviews, authors)
        return np.where(original_folds != _NO_FOLD, original_folds, self._dealt(reviews, authors))

    def _dealt(self, reviews: pa.Table, authors: Int64Array) -> Int64Array:
        """Return each review's fold by the hash of its author, or of its text where it is dealt by text."""
        return np.where(self._is_dealt_by_text(authors), reviews["twin_key"].to_numpy(), authors) % self.count

    def _trained_texts_of(self, reviews: pa.Table, authors: Int64Array, fold_numbers: Int64Array) -> Int64Array:
        """Return `trained_texts`: a key for each review's author and text, and one more for a distinctive text.

        Where copies were dealt to several folds, one decides. The sort puts first those that were dealt by author.
        """
        order = np.lexsort((reviews["twin_key"].to_numpy(), self._is_dealt_by_text(authors)))
        texts, authors, fold_numbers = text_keys(reviews)[order], authors[order], fold_numbers[order]
        known, distinctive = texts != NO_KEY, is_distinctive(texts)
        keys = np.concatenate(
            [_author_and_text_keys(texts, authors)[known], _author_and_text_keys(texts, _ANYONE)[distinctive]]
        )
        keys, firsts = np.unique(keys, return_index=True)
        key_folds = np.concatenate([fold_numbers[known], fold_numbers[distinctive]])[firsts]
        keys_with_folds: Int64Array = keys | key_folds  # In the last byte, which the keys leave 0.
        return keys_with_folds

    def _fold_of_original(self, reviews: pa.Table, authors: Int64Array) -> Int64Array:
        """Return the fold of the training review that each is a copy of, as `Keys.are_copies` judges, or _NO_FOLD."""
        if len(self.trained_texts) == 0:
            return np.full(len(authors), _NO_FOLD)
        texts = text_keys(reviews)
        distinctive = is_distinctive(texts)
        # Each review is looked up under two authors. With a distinctive text, an anonymous review matches anyone's, and
        # a signed one matches its author's or else an anonymous one. Any other text must be by the same author.
        first_choice = np.where(distinctive & (authors == ANONYMOUS), _ANYONE, authors)
        second_choice = np.where(distinctive, ANONYMOUS, first_choice)
        keys = _author_and_text_keys(texts, np.stack([first_choice, second_choice]))  # [2, reviews]
        # An entry is a key with a fold in its last byte, so it is the first one at or after that key.
        entries = self.trained_texts.take(self.trained_texts.searchsorted(keys), mode="clip")
        first_fold, second_fold = np.where((entries & ~_FOLD_BITS) == keys, entries & _FOLD_BITS, _NO_FOLD)
        return np.where(first_fold != _NO_FOLD, first_fold, second_fold)

    def _is_dealt_by_text(self, authors: Int64Array) -> np.ndarray:
        """Mark the authors whose reviews are dealt by their text: the anonymous, and those who are spread."""
        by_text: np.ndarray = (authors[:, None] == (ANONYMOUS, *self.spread)).any(axis=1)
        return by_text


def _short_keys(reviews: pa.Table) -> NDArray[np.uint32]:
    """Return the low 32 bits of each twin key, which are enough to tell and take half the room."""
    keys: NDArray[np.uint32] = reviews["twin_key"].to_numpy().astype(np.uint32)
    return keys


def _author_and_text_keys(texts: Int64Array, authors: Int64Array | int) -> Int64Array:
    """Return a hash of each text key with its author, whose last byte is left 0 for a fold."""
    # `combined` only adds its last key, so the 0 is there to get the author mixed into the high bits.
    return combined(texts, authors, 0) & ~_FOLD_BITS
