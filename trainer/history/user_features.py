"""The user features of Seyler, Shen, Xiao, Wang and Zhai (2020): rating statistics, and a language model."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import BoolArray, Float32Array, Float64Array, Int64Array
from schemas.ragged import lengths_and_values, owners_of
from schemas.scale import RatingScale
from trainer.data.text import Text
from trainer.history.keys import Keys
from trainer.history.store import History, RowNumbers, append_notes
from trainer.history.sums import sums_of_others

COMPONENTS = 100
LEXICON_NOTE = "lexicon_sums"


def author_sums(
    reviews: pa.Table, history: History, values_at: Callable[[RowNumbers], NDArray[Any]], *, earlier_only: bool = False
) -> Float64Array:
    """For each review, sum the values of its author's other rows in the history: [reviews, width].

    `values_at` takes row numbers to their values, [rows, width]. `earlier_only` (by date, else in hash order) is for
    training rows: a model that can tell who the user is could otherwise work out a row's rating from the rest.
    """
    review_keys = Keys.of(reviews)
    rows, keys = history.all_of("user_id", review_keys.user_id)
    return sums_of_others(review_keys, keys, values_at(rows), by_time=history.by_time, earlier_only=earlier_only)


def rating_features(reviews: pa.Table, history: History, scale: RatingScale, *, earlier_only: bool) -> Float32Array:
    """The statistics of each author's other ratings, [reviews, 4 + classes]."""

    def one_hot(rows: RowNumbers) -> BoolArray:
        return np.eye(len(scale), dtype=np.bool_)[scale.classes(history.take("rating", rows))]

    return rating_statistics(author_sums(reviews, history, one_hot, earlier_only=earlier_only).astype(np.int64))


def rating_statistics(counts: Int64Array) -> Float32Array:
    """From counts of ratings, [users, classes], return each user's maximum, minimum, mean, deviation and histogram.

    A user with no rating gets zeros. The scale is taken to run from -1 to 1, so that all scales learn alike.
    """
    points, total = np.linspace(-1, 1, counts.shape[1]), counts.sum(axis=1, keepdims=True)
    histogram = counts / total.clip(min=1)
    highest, lowest = np.where(counts, points, -1).max(axis=1), np.where(counts, points, 1).min(axis=1)
    mean = histogram @ points
    deviation = np.sqrt((histogram * (points - mean[:, None]) ** 2).sum(axis=1))
    return (np.column_stack([highest, lowest, mean, deviation, histogram]) * (total > 0)).astype(np.float32)


class LanguageModels:
    """Each user's unigram model over the sentiment lexicon, compressed by a truncated SVD.

    The projection is linear, so a user is kept as projected counts and their total, and a new review just adds to both.
    """

    def __init__(self, projection: Float32Array, tokens: Int64Array, users: pa.Table | None) -> None:
        self.projection, self._tokens = projection, tokens  # [lexicon, components]; [lexicon], ascending
        self.users = users  # user_id, and LEXICON_NOTE as `sums` gives it.
        names = [] if users is None else users["user_id"].to_pylist()
        self._numbers = {name: number for number, name in enumerate(names)}
        flat = np.zeros(0, np.float32) if users is None else users[LEXICON_NOTE].combine_chunks().flatten().to_numpy()
        self._sums = flat.reshape(-1, COMPONENTS + 1)

    @classmethod
    def fit(cls, users: pa.Table, lexicon_tokens: Int64Array) -> Self:
        """Fit the SVD on USERS rows, which hold each user's counts of the lexicon's words.

        Components beyond the rank, as with fewer users than components, are zero.
        """
        from scipy import sparse
        from sklearn.utils.extmath import randomized_svd  # Slow to import, and scoring does without it.

        lengths, tokens = lengths_and_values(users["lexicon_tokens"])
        values = lengths_and_values(users["lexicon_counts"])[1].to_numpy().astype(np.float64)
        columns, starts = np.searchsorted(lexicon_tokens, tokens.to_numpy()), np.append(0, np.cumsum(lengths))
        counts = sparse.csr_array((values, columns, starts), shape=(users.num_rows, len(lexicon_tokens)))
        totals = counts.sum(axis=1)  # [users]
        projection = np.zeros((len(lexicon_tokens), COMPONENTS), np.float32)
        if counts.nnz:
            models = sparse.diags_array(1 / totals.clip(min=1)) @ counts  # [users, lexicon]: probabilities
            _, singular_values, directions = randomized_svd(models, min(COMPONENTS, *models.shape), random_state=0)
            directions = directions[singular_values > singular_values[0] * 1e-6]
            # Probabilities are tiny beside the text's features. This gives a typical user's vector a length of 1.
            projection[:, : len(directions)] = directions.T / np.sqrt((singular_values**2).sum() / (totals > 0).sum())
        sums = np.column_stack([counts @ projection, totals]).astype(np.float32)
        users_with_sums = append_notes(pa.table({"user_id": users["user_id"]}), {LEXICON_NOTE: sums})
        return cls(projection, lexicon_tokens, users_with_sums)

    def sums(self, reviews: pa.Table) -> Float32Array:
        """[reviews, components + 1]: the projected counts of each review's sentiment words, and their total."""
        text = Text.of(reviews)
        hits = np.isin(text.tokens, self._tokens)
        review = owners_of(text.review_lengths)[hits]
        sums = np.zeros((reviews.num_rows, COMPONENTS + 1), np.float32)
        np.add.at(sums[:, :-1], review, self.projection[np.searchsorted(self._tokens, text.tokens[hits])])
        sums[:, -1] = np.bincount(review, minlength=reviews.num_rows)
        return sums

    def features(self, reviews: pa.Table, history: History) -> Float32Array:
        """Each author's vector, [reviews, components], from the train split and any added history; else zeros."""
        sums = np.zeros((reviews.num_rows, COMPONENTS + 1), np.float32)
        numbers = np.array([self._numbers.get(name, -1) for name in reviews["user_id"].to_pylist()])
        sums[numbers >= 0] = self._sums[numbers[numbers >= 0]]
        stored = history.stored.num_rows  # Train's rows come first, and any others were added.
        if len(history) > stored:

            def added_notes(rows: RowNumbers) -> Float32Array:
                """The stored rows are in `self._sums` already."""
                return np.where((rows >= stored)[:, None], history.take(LEXICON_NOTE, rows), 0)

            sums += author_sums(reviews, history, added_notes)
        projected_counts, totals = sums[:, :-1], sums[:, -1:]
        return projected_counts / totals.clip(min=1)
