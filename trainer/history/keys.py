"""What tells one review from another, as numbers. The rating is no part of it.

A history keeps rated reviews without their text, so it recognises a review by hashes. The twin key is a hash of author
and exact text. The text key is a hash of the text alone, whatever its spacing and letter case. A text is distinctive if
it is too long for two people to have written by chance. Otherwise it is a stock phrase.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from schemas import tables
from schemas.arrays import BoolArray, Int64Array
from schemas.unicode_forms import normalised

NO_KEY = 0  # The hash of a missing id, and the key of a text that is not known.
UNDATED = np.iinfo(np.int64).min  # Undated rows come first, so they are never "later".
TEXT_KEY = "text_key"  # The column that a history keeps in place of `text`. See originals.py.
ORIGINAL_USER = "_original_user_id"  # A column: who wrote the training review that a review was recognised as.

_REVIEW_COLUMNS = frozenset(tables.REVIEWS.names)
_STOCK_PHRASE = 24  # Bytes, blanks aside. Many people write the same four or five words.
_BLANKS = bytes(code for code in range(128) if chr(code).isspace())
_ODD = -7046029254386353131  # 2^64 over the golden ratio, as a signed number.


class Keys(NamedTuple):
    """The numbers by which reviews are matched and ordered. Each is [reviews], and ids are hashes."""

    review_id: Int64Array
    user_id: Int64Array
    item_id: Int64Array
    date: Int64Array  # Milliseconds.
    twin_key: Int64Array
    text_key: Int64Array

    @classmethod
    def of(cls, reviews: pa.Table) -> Self:
        return cls(
            review_id=hashes(reviews["review_id"]),
            user_id=hashes(reviews["user_id"]),
            item_id=hashes(reviews["item_id"]),
            date=reviews["date"].to_numpy().astype("datetime64[ms]", copy=False).view(np.int64),  # NaT is UNDATED.
            twin_key=reviews["twin_key"].to_numpy(),
            text_key=text_keys(reviews),
        )

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Int64Array | slice) -> Self:
        return type(self)(*[column[rows] for column in self])

    def are_copies(self, rows: Int64Array, reviews: Self, review_rows: Int64Array) -> BoolArray:
        """For each i, whether row `rows[i]` of these keys and row `review_rows[i]` of `reviews` are one review.

        They are if they have the same id, or the same author and words. Where one names no author the words alone tell,
        unless they are a stock phrase.
        """
        ids = reviews.review_id[review_rows]
        has_its_id = (self.review_id[rows] == ids) & (ids != NO_KEY)
        copies: BoolArray = has_its_id | (self.twin_key[rows] == reviews.twin_key[review_rows])
        if len(same_text := np.flatnonzero(self.text_key[rows] == reviews.text_key[review_rows])):
            texts = self.text_key[rows[same_text]]
            row_authors, review_authors = self.user_id[rows[same_text]], reviews.user_id[review_rows[same_text]]
            lacks_author = (row_authors == NO_KEY) | (review_authors == NO_KEY)
            may_be_one_author = (row_authors == review_authors) | (lacks_author & is_distinctive(texts))
            copies[same_text] |= (texts != NO_KEY) & may_be_one_author
        return copies


def text_keys(reviews: pa.Table) -> Int64Array:
    """Return each review's text key: the stored one, or else a hash of its text, or else NO_KEY."""
    if _has(reviews, TEXT_KEY) and reviews[TEXT_KEY].type == pa.int64():  # A kept column may have any name.
        keys: Int64Array = reviews[TEXT_KEY].to_numpy()
        return keys
    if _has(reviews, "text"):
        return np.fromiter(map(_text_key, strings_of(reviews["text"])), np.int64, reviews.num_rows)
    return np.full(reviews.num_rows, NO_KEY)


def with_text_keys(reviews: pa.Table) -> pa.Table:
    """Return REVIEWS rows with a column of text keys, so that each is hashed once. Columns of --keep are dropped."""
    plain = reviews.select([name for name in reviews.column_names if name in _REVIEW_COLUMNS])
    return plain.append_column(TEXT_KEY, pa.array(text_keys(plain)))


def is_distinctive(keys: Int64Array) -> BoolArray:
    """Mark the text keys whose text is too long for two people to have written by chance."""
    return (keys & 1).astype(np.bool_)


def original_users(reviews: pa.Table) -> pa.ChunkedArray:
    """Return each review's author, or that of the training review that it was recognised as."""
    return reviews[ORIGINAL_USER if _has(reviews, ORIGINAL_USER) else "user_id"]


def hashes(ids: pa.ChunkedArray) -> Int64Array:
    """Return a 63-bit hash of each id, or NO_KEY where it is missing."""
    found = (NO_KEY if name is None else xxhash.xxh3_64_intdigest(name.encode()) >> 1 for name in strings_of(ids))
    return np.fromiter(found, np.int64, len(ids))


def combined(first: Int64Array, *others: Any) -> Int64Array:
    """Mix several keys into one hash, element by element. The products overflow on purpose."""
    for other in others:
        first = first * _ODD
        first = (first ^ (first >> 32)) * _ODD + other
    return first


def places(ascending: NDArray[Any], keys: NDArray[Any]) -> tuple[Int64Array, BoolArray]:
    """Return where each key first stands in a sorted array, and a mask of the keys that are there at all."""
    at = ascending.searchsorted(keys)
    if len(ascending) == 0:
        return at, np.zeros(len(keys), np.bool_)
    return at, ascending.take(at, mode="clip") == keys


def _has(reviews: pa.Table, name: str) -> bool:
    return bool(reviews.schema.get_field_index(name) >= 0)


def _text_key(text: str | None) -> int:
    """Hash a text without its blanks and its letter case. The lowest bit says whether it is distinctive."""
    if not text:
        return NO_KEY
    if text.isascii():
        letters = text.encode().lower().translate(None, _BLANKS)
    else:  # By way of capitals, since a dotless i and an i have the same one.
        folded = normalised("NFKD", text).upper().casefold()
        letters = folded.encode().translate(None, _BLANKS)
        for blank in "\x85\u1680\u2028\u2029\u200b\ufeff":  # All others have become plain spaces.
            if blank in folded:
                letters = letters.replace(blank.encode(), b"")
    digest = xxhash.xxh3_64_intdigest(letters) >> 2
    return 2 * digest + (1 if len(letters) > _STOCK_PHRASE else 0)


def strings_of(column: pa.ChunkedArray, at_once: int = 10_000) -> Iterable[str | None]:
    """Iterate over a column's strings, a slice at a time: millions of Python strings would fill the memory."""
    if len(column) <= at_once:
        return list(column.to_pylist())
    return (text for start in range(0, len(column), at_once) for text in column.slice(start, at_once).to_pylist())
