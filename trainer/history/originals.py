"""Finding a review's original in a history that has no text keys, which no upgrade can give it without the texts.

A review that is recognised takes its original's twin key, and ORIGINAL_USER names who wrote that.
Every other rule then treats it as the training review that it is.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas import twins
from schemas.arrays import BoolArray, Float32Array, Int64Array
from trainer.data.text import Text
from trainer.history.index import Layer
from trainer.history.keys import NO_KEY, ORIGINAL_USER, TEXT_KEY, UNDATED, Keys, is_distinctive
from trainer.history.lookup import DAY
from trainer.history.store import NO_ROW, History

Notes = Callable[[pa.Table], Mapping[str, NDArray[Any]]]

_MOST_CANDIDATES = 2_000  # Of each kind, for one review.
_REVIEWS_AT_ONCE = 256
_SAME, _NEAR, _FAR = 1e-4, 0.05, 0.15  # Gaps between two readings' probabilities.
_SENTENCE_START = re.compile(r"(?:^|[.!?] )\w|\bi\b")


def recognised(reviews: pa.Table, history: History, notes_of: Notes) -> pa.Table:
    stored = history.stored_layer
    if TEXT_KEY in stored.names or stored.table.num_rows == 0 or reviews.num_rows == 0:
        return reviews
    parts = (reviews.slice(start, _REVIEWS_AT_ONCE) for start in range(0, reviews.num_rows, _REVIEWS_AT_ONCE))
    originals = np.concatenate([_originals(part, stored, notes_of) for part in parts])
    return _as_copies_of(reviews, originals, stored) if (originals != NO_ROW).any() else reviews


def _originals(reviews: pa.Table, stored: Layer, notes_of: Notes) -> Int64Array:
    """Each review's row, or NO_ROW. The surest evidence is tried first."""
    keys, originals = Keys.of(reviews), np.full(reviews.num_rows, NO_ROW)
    asked, rows = _candidates(reviews, keys, stored)
    if len(rows) == 0:
        return originals
    ours, theirs = keys.take(asked), stored.keys.take(rows)
    same_author = (ours.user_id == theirs.user_id) & (ours.user_id != NO_KEY)
    same_item = (ours.item_id == theirs.item_id) & (ours.item_id != NO_KEY)
    same_date = (ours.date == theirs.date) & (ours.date != UNDATED)

    def settle(among: BoolArray, test: Callable[[Int64Array], BoolArray] | None = None) -> None:
        if len(pairs := np.flatnonzero(among & (originals[asked] == NO_ROW))):
            pairs = pairs if test is None else pairs[test(pairs)]
            np.maximum.at(originals, asked[pairs], rows[pairs])

    settle(ours.twin_key == theirs.twin_key)
    settle(np.ones(len(rows), np.bool_), lambda at: _hash_alike(reviews, asked[at], stored, rows[at]))
    # An author may review an item twice in a day, but not in one second.
    settle(same_author & same_item & same_date & (ours.date % DAY != 0))
    if "text_probabilities" in stored.names:
        # Letter case and line breaks move the ends of sentences, and so the reading: allow for it where more agrees.
        unsigned = (ours.user_id == NO_KEY) & (theirs.user_id != NO_KEY) & same_item
        no_other_date = same_date | (ours.date == UNDATED) | (theirs.date == UNDATED)
        no_other_item = same_item | (ours.item_id == NO_KEY) | (theirs.item_id == NO_KEY)
        likely = (same_author & no_other_item | unsigned) & same_date | same_author & same_item & no_other_date
        texts = reviews["text"].fill_null("").to_pylist()
        recased = np.array([text in (text.lower(), text.upper(), text.title()) for text in texts])[asked]
        rewrapped = np.array([text.strip() != " ".join(text.split()) for text in texts])[asked]
        kinds = [likely & (recased | rewrapped), likely | unsigned & no_other_date & recased]
        if len(at := np.flatnonzero((same_author | same_item) & (originals[asked] == NO_ROW))):
            gaps = _gaps(reviews, asked[at], stored, rows[at], notes_of)
            close = gaps < np.select(kinds, [_FAR, _NEAR], _SAME)[at]
            at = at[close][np.argsort(gaps[close], kind="stable")]
            numbers, closest = np.unique(asked[at], return_index=True)
            originals[numbers] = rows[at[closest]]
    return originals


def _candidates(reviews: pa.Table, keys: Keys, stored: Layer) -> tuple[Int64Array, Int64Array]:
    """Pairs of a review and a row that may have its author, and has its length where the history noted that."""

    def pairs(name: str, wanted: NDArray[Any]) -> tuple[Int64Array, Int64Array]:
        groups = stored.groups(name)
        return groups.rows(*groups.spans(wanted, most=_MOST_CANDIDATES))

    found = [pairs("user_id", keys.user_id)]
    if "log_length" not in stored.names:  # Such a model reads nothing but its author's rows.
        return found[0]
    lengths = np.log(Text.of(reviews).review_lengths, dtype=np.float32)
    anonymous, distinctive = keys.user_id == NO_KEY, is_distinctive(keys.text_key)
    found += [pairs("item_id", keys.item_id), pairs("log_length", lengths * (anonymous & distinctive))]
    asked, rows = map(np.concatenate, zip(*found, strict=True))
    alike = np.abs(stored.column("log_length")[rows] - lengths[asked]) < 1e-5
    asked, rows = asked[alike], rows[alike]
    ours, theirs = keys.user_id[asked], stored.keys.user_id[rows]
    possible = (ours == theirs) | ((ours == NO_KEY) | (theirs == NO_KEY)) & distinctive[asked]
    return asked[possible], rows[possible]


def _hash_alike(reviews: pa.Table, asked: Int64Array, stored: Layer, rows: Int64Array) -> BoolArray:
    """Whether the row's author and one of the review's likely spellings give the row's twin key."""
    texts, users = reviews["text"].to_pylist(), stored.column("user_id")[rows].tolist()
    digests = {number: _digests(texts[number] or "") for number in set(asked.tolist())}
    pairs = list(zip(asked.tolist(), users, strict=True))
    keys = {}
    for number, user in set(pairs):
        keys[number, user] = {twins.twin_key(twins.signature(user, digest)) for digest in digests[number]}
    return np.array([key in keys[pair] for pair, key in zip(pairs, stored.keys.twin_key[rows].tolist(), strict=True)])


def _digests(text: str) -> list[str]:
    tidy = " ".join(text.split())
    spellings = {text, tidy, tidy.lower()}
    if tidy.islower() or tidy.isupper():
        spellings.add(_SENTENCE_START.sub(lambda match: match[0].upper(), tidy.lower()))
    return [twins.digest(twins.canonical_text(spelling)) for spelling in spellings]


def _gaps(reviews: pa.Table, asked: Int64Array, stored: Layer, rows: Int64Array, notes_of: Notes) -> Float32Array:
    """Between what the text models of the row's fold make of the review, and what they made of the row."""
    _, firsts, readings = np.unique(asked * 256 + stored.column("fold")[rows], return_index=True, return_inverse=True)
    copies = _as_copies_of(reviews.take(asked[firsts]), rows[firsts], stored)
    found = notes_of(copies.drop_columns("rating") if "rating" in copies.column_names else copies)
    gaps = np.abs(found["text_probabilities"][readings] - stored.column("text_probabilities")[rows])
    widest: Float32Array = gaps.max(axis=1)
    return widest


def _as_copies_of(reviews: pa.Table, rows: Int64Array, stored: Layer) -> pa.Table:
    keys = np.where(rows == NO_ROW, reviews["twin_key"].to_numpy(), stored.keys.twin_key[rows])
    users = np.where(rows == NO_ROW, reviews["user_id"].to_numpy(), stored.column("user_id")[rows])
    reviews = reviews.set_column(reviews.schema.get_field_index("twin_key"), "twin_key", pa.array(keys))
    return reviews.append_column(ORIGINAL_USER, pa.array(users, pa.string()))
