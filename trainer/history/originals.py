"""Recognises a training review that is scored again, in the history of an older model, so its rating cannot leak.

The history keeps no text. A newer one has text keys, which are hashes that ignore spacing and letter case. An older one
has only twin keys, which are hashes of author and exact text, so a retyped review must be matched by other evidence.

A review's original is the row of the history that it is a copy of. A review that is recognised takes its original's
twin key, and ORIGINAL_USER names who wrote that. Every other rule then treats it as the training review that it is.

The search works on pairs of a review and a candidate row: pair i is review `review_numbers[i]` and row `rows[i]`. A
reading is the probability of each rating that the model gives a text. The history keeps these among its notes.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas import twins
from schemas.arrays import BoolArray, Float32Array, FloatArray, Int64Array
from trainer.data.text import Text
from trainer.history.index import Layer
from trainer.history.keys import NO_KEY, ORIGINAL_USER, TEXT_KEY, UNDATED, Keys, is_distinctive
from trainer.history.lookup import DAY
from trainer.history.store import NO_ROW, History

Notes = Callable[[pa.Table], Mapping[str, NDArray[Any]]]

_MOST_CANDIDATES = 2_000  # Of each kind, for one review.
_REVIEWS_AT_ONCE = 256
_SAME, _NEAR, _FAR = 1e-4, 0.05, 0.15  # Gaps between two readings' probabilities.
_MOST_FOLDS = 256  # Above any fold's number, so that one integer can hold a review and a fold.
_SENTENCE_START = re.compile(r"(?:^|[.!?] )\w|\bi\b")


def recognised(reviews: pa.Table, history: History, notes_of: Notes) -> pa.Table:
    """Return the reviews, with those that are in an old history marked as copies of their originals there.

    A history that has text keys needs none of this. `notes_of` is the model's `history_notes`.
    """
    stored = history.stored_layer
    if TEXT_KEY in stored.names or stored.table.num_rows == 0 or reviews.num_rows == 0:
        return reviews
    parts = (reviews.slice(start, _REVIEWS_AT_ONCE) for start in range(0, reviews.num_rows, _REVIEWS_AT_ONCE))
    originals = np.concatenate([_originals(part, stored, notes_of) for part in parts])
    return _as_copies_of(reviews, originals, stored) if (originals != NO_ROW).any() else reviews


def _originals(reviews: pa.Table, stored: Layer, notes_of: Notes) -> Int64Array:
    """Return the row of each review's original, or NO_ROW. The surest evidence is tried first."""
    keys, originals = Keys.of(reviews), np.full(reviews.num_rows, NO_ROW)
    review_numbers, rows = _candidates(reviews, keys, stored)  # [pairs], as are the masks below
    if len(rows) == 0:
        return originals
    new, old = keys.take(review_numbers), stored.keys.take(rows)
    same_author, same_item, same_date = _agreements(new, old)

    def unsettled(among: BoolArray | bool = True) -> Int64Array:
        """Return the pairs whose review has no original yet."""
        return np.flatnonzero(among & (originals[review_numbers] == NO_ROW))

    def accept(pairs: Int64Array) -> None:
        """Make each pair's row its review's original. Of several, the last row wins."""
        np.maximum.at(originals, review_numbers[pairs], rows[pairs])

    # The same author and text: exactly, or else once the text's case and spacing are restored.
    accept(unsettled(new.twin_key == old.twin_key))
    if len(pairs := unsettled()):
        accept(pairs[_have_same_twin_key(reviews, review_numbers[pairs], stored, rows[pairs])])
    # An author may review an item twice in a day, but not in one second.
    has_time_of_day = new.date % DAY != 0
    accept(unsettled(same_author & same_item & same_date & has_time_of_day))

    # Last, the row whose text the model read most nearly as it reads this one.
    if "text_probabilities" in stored.names and len(pairs := unsettled(same_author | same_item)):
        gaps = _gaps(reviews, review_numbers[pairs], stored, rows[pairs], notes_of)
        is_close = gaps < _allowed_gaps(reviews, review_numbers, new, old)[pairs]
        pairs = pairs[is_close][np.argsort(gaps[is_close], kind="stable")]
        matched, closest = np.unique(review_numbers[pairs], return_index=True)  # The first pair of each review.
        originals[matched] = rows[pairs[closest]]
    return originals


def _agreements(new: Keys, old: Keys) -> tuple[BoolArray, BoolArray, BoolArray]:
    """Mark the pairs that have the same author, the same item and the same date. A missing one agrees with none."""
    same_author = (new.user_id == old.user_id) & (new.user_id != NO_KEY)
    same_item = (new.item_id == old.item_id) & (new.item_id != NO_KEY)
    same_date = (new.date == old.date) & (new.date != UNDATED)
    return same_author, same_item, same_date


def _allowed_gaps(reviews: pa.Table, review_numbers: Int64Array, new: Keys, old: Keys) -> FloatArray:
    """Return how far each pair's two readings may differ, for the two to be one review.

    Letter case and line breaks move the ends of sentences, and so the reading. The more else agrees, the more is
    allowed for that.
    """
    same_author, same_item, same_date = _agreements(new, old)
    lost_its_author = (new.user_id == NO_KEY) & (old.user_id != NO_KEY) & same_item
    no_other_date = same_date | (new.date == UNDATED) | (old.date == UNDATED)
    no_other_item = same_item | (new.item_id == NO_KEY) | (old.item_id == NO_KEY)
    # A pair is likely if two of author, item and date agree, and the third is the same or is missing. An author
    # may be missing only from the review.
    likely_by_date = same_date & ((same_author & no_other_item) | lost_its_author)
    likely = likely_by_date | (same_author & same_item & no_other_date)

    texts = reviews["text"].fill_null("").to_pylist()
    recased = np.array([text in (text.lower(), text.upper(), text.title()) for text in texts])[review_numbers]
    rewrapped = np.array([text.strip() != " ".join(text.split()) for text in texts])[review_numbers]
    may_be_far = likely & (recased | rewrapped)
    may_be_near = likely | (lost_its_author & no_other_date & recased)
    return np.select([may_be_far, may_be_near], [_FAR, _NEAR], _SAME)


def _candidates(reviews: pa.Table, keys: Keys, stored: Layer) -> tuple[Int64Array, Int64Array]:
    """Return the pairs to check, as (review numbers, rows).

    A review's candidates are the rows of its author or its item. An anonymous review with a long text also gets all
    rows of its length. Of those, the rows stay that have its length and may have its author.
    """

    def pairs(name: str, wanted: NDArray[Any]) -> tuple[Int64Array, Int64Array]:
        groups = stored.groups(name)
        starts, ends = groups.spans(wanted, most=_MOST_CANDIDATES)
        return groups.rows(starts, ends)

    by_author = pairs("user_id", keys.user_id)
    if "log_length" not in stored.names:  # Such a model reads nothing but its author's rows.
        return by_author
    lengths = np.log(Text.of(reviews).review_lengths, dtype=np.float32)
    anonymous, distinctive = keys.user_id == NO_KEY, is_distinctive(keys.text_key)
    by_item = pairs("item_id", keys.item_id)
    by_length = pairs("log_length", np.where(anonymous & distinctive, lengths, NO_KEY))
    review_numbers, rows = map(np.concatenate, zip(by_author, by_item, by_length, strict=True))

    same_length = np.abs(stored.column("log_length")[rows] - lengths[review_numbers]) < 1e-5
    review_numbers, rows = review_numbers[same_length], rows[same_length]
    review_authors, row_authors = keys.user_id[review_numbers], stored.keys.user_id[rows]
    lacks_author = (review_authors == NO_KEY) | (row_authors == NO_KEY)
    possible = (review_authors == row_authors) | (lacks_author & distinctive[review_numbers])
    return review_numbers[possible], rows[possible]


def _have_same_twin_key(reviews: pa.Table, review_numbers: Int64Array, stored: Layer, rows: Int64Array) -> BoolArray:
    """For each pair, whether the row's author and one of the review's likely spellings give the row's twin key."""
    texts, users = reviews["text"].to_pylist(), stored.column("user_id")[rows].tolist()
    digests = {number: _digests(texts[number] or "") for number in set(review_numbers.tolist())}
    reviews_and_users = list(zip(review_numbers.tolist(), users, strict=True))
    possible_keys = {}
    for number, user in set(reviews_and_users):
        possible_keys[number, user] = {twins.twin_key(twins.signature(user, digest)) for digest in digests[number]}
    row_keys = stored.keys.twin_key[rows].tolist()
    return np.array([key in possible_keys[pair] for pair, key in zip(reviews_and_users, row_keys, strict=True)])


def _digests(text: str) -> list[str]:
    """Return the digests of the spellings that a text may have had before it was recased or rewrapped."""
    tidy = " ".join(text.split())
    spellings = {text, tidy, tidy.lower()}
    if tidy.islower() or tidy.isupper():
        spellings.add(_SENTENCE_START.sub(lambda match: match[0].upper(), tidy.lower()))
    return [twins.digest(twins.canonical_text(spelling)) for spelling in spellings]


def _gaps(
    reviews: pa.Table, review_numbers: Int64Array, stored: Layer, rows: Int64Array, notes_of: Notes
) -> Float32Array:
    """For each pair, return the widest gap between the review's text probabilities and those noted for the row.

    Both come from the text models of the row's fold. A review is read only once for each fold.
    """
    review_and_fold = review_numbers * _MOST_FOLDS + stored.column("fold")[rows]
    _, firsts, reading_of_pair = np.unique(review_and_fold, return_index=True, return_inverse=True)
    copies = _as_copies_of(reviews.take(review_numbers[firsts]), rows[firsts], stored)
    notes = notes_of(copies.drop_columns("rating") if "rating" in copies.column_names else copies)
    gaps = np.abs(notes["text_probabilities"][reading_of_pair] - stored.column("text_probabilities")[rows])
    widest: Float32Array = gaps.max(axis=1)
    return widest


def _as_copies_of(reviews: pa.Table, rows: Int64Array, stored: Layer) -> pa.Table:
    """Give each review the twin key and the author of its row in `rows`, unless that is NO_ROW."""
    keys = np.where(rows == NO_ROW, reviews["twin_key"].to_numpy(), stored.keys.twin_key[rows])
    users = np.where(rows == NO_ROW, reviews["user_id"].to_numpy(), stored.column("user_id")[rows])
    reviews = reviews.set_column(reviews.schema.get_field_index("twin_key"), "twin_key", pa.array(keys))
    return reviews.append_column(ORIGINAL_USER, pa.array(users, pa.string()))
