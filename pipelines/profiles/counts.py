"""Profiles of users and items: how often each gave each rating, and used each sentiment word.

A table of counts holds a sparse matrix. Each row has an `owner`, who is a user or an item, a list of `features`, and
their `counts`. A feature below the scale's length is a rating class. The others are tokens, shifted by that length.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from schemas import tables
from schemas.arrays import IntArray
from schemas.ragged import nest, offsets_of
from schemas.scale import RatingScale


def count_users(reviews: pa.Table, scale: RatingScale, lexicon_tokens: IntArray) -> pa.Table:
    """Return a table of counts of each user's ratings and sentiment words, which are the `lexicon_tokens`."""
    nested = reviews["tokens"].combine_chunks()  # Lists by review, and within those by sentence.
    sentences = nested.flatten()
    tokens = sentences.flatten().to_numpy()
    sentence_offsets = offsets_of(sentences.value_lengths())
    review_offsets = sentence_offsets[offsets_of(nested.value_lengths())]  # Where each review starts in `tokens`.

    # A CSR matrix of [reviews, vocabulary], with an entry of 1 for each use of a sentiment word.
    uses = np.flatnonzero(np.isin(tokens, lexicon_tokens, kind="table"))  # Their places in `tokens`.
    uses_before_review = np.searchsorted(uses, review_offsets)
    word_counts = _matrix(offsets=uses_before_review, columns=tokens[uses], values=np.ones(len(uses), np.int64))
    return _by_owner(reviews["user_id"], sparse.hstack([_ratings(reviews, scale), word_counts], format="csr"))


def count_items(reviews: pa.Table, scale: RatingScale) -> pa.Table:
    return _by_owner(reviews["item_id"], _ratings(reviews, scale))


def add_counts(parts: list[pa.Table]) -> pa.Table:
    """Add up tables of counts, to one row for each owner."""
    counts = pa.concat_tables(parts)
    return _by_owner(counts["owner"], _as_matrix(counts))


def total(counts: pa.Table) -> int:
    """Return the sum of all the counts in a table of counts."""
    return int(pc.list_flatten(counts["counts"]).to_numpy().sum())


def user_profiles(counts: pa.Table, scale: RatingScale) -> pa.Table:
    """Turn finished counts into USERS rows, with the ratings and the words in columns of their own."""
    counts = counts.sort_by("owner")
    classes = len(scale)
    matrix = _as_matrix(counts, width=classes)
    ratings = matrix[:, :classes].toarray()
    words = matrix[:, classes:].sorted_indices()
    columns = {  # `nest` cuts flat values into a list for each owner, at the given offsets.
        "user_id": counts["owner"],
        "rating_counts": nest(np.arange(len(counts) + 1) * classes, ratings.ravel()),
        "lexicon_tokens": nest(words.indptr, words.indices),
        "lexicon_counts": nest(words.indptr, words.data),
    }
    return pa.table(columns, schema=tables.USERS)


def item_profiles(counts: pa.Table, scale: RatingScale) -> pa.Table:
    """Turn finished counts into ITEMS rows, which are like a user's without the words."""
    return user_profiles(counts, scale).select(["user_id", "rating_counts"]).rename_columns(tables.ITEMS.names)


def _ratings(reviews: pa.Table, scale: RatingScale) -> sparse.csr_array:
    """Return each review's rating class, one-hot: [reviews, classes]."""
    ones = np.ones(len(reviews), np.int64)
    return _matrix(offsets=offsets_of(ones), columns=scale.classes(reviews["rating"]), values=ones, width=len(scale))


def _by_owner(ids: pa.ChunkedArray, rows: sparse.csr_array) -> pa.Table:
    """Add up the `rows` of each id, as a table of counts. `ids` has one for each row, and a null one is left out."""
    encoded = ids.combine_chunks().dictionary_encode()
    owned_rows = np.flatnonzero(encoded.is_valid())  # Those with an id.
    owners = encoded.indices.drop_null().to_numpy()  # The number of each one's id.
    shape = (len(encoded.dictionary), len(ids))
    membership = sparse.csr_array((np.ones_like(owned_rows), (owners, owned_rows)), shape)
    sums = membership @ rows  # [owners, rows] @ [rows, features]
    features = nest(sums.indptr, sums.indices.astype(np.int32))
    return pa.table({"owner": encoded.dictionary, "features": features, "counts": nest(sums.indptr, sums.data)})


def _as_matrix(counts: pa.Table, width: int = 0) -> sparse.csr_array:
    """Return a table of counts as a sparse matrix, [owners, features], at least `width` wide."""
    features, values = (pc.list_flatten(counts[name]).to_numpy() for name in ("features", "counts"))
    return _matrix(offsets_of(pc.list_value_length(counts["features"])), features, values, width)


def _matrix(offsets: IntArray, columns: IntArray, values: IntArray, width: int = 0) -> sparse.csr_array:
    """Return a CSR matrix that is wide enough for its columns, and at least `width` wide."""
    return sparse.csr_array((values, columns, offsets), (len(offsets) - 1, max(width, columns.max(initial=0) + 1)))
