"""What a corpus's words and pairs of words say, learnt by a ridge regression from whole reviews to their ratings.

A review is the sum of its clauses, with no intercept, and low reviews weigh as much as high ones. So one clause's sum
is near 0 where it says nothing, whatever the corpus's mean rating.

Features are hashed into *buckets*. There are several regressions, or *members*, each fitted without one fold of the
reviews, so that no review's tone comes from its own rating.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from schemas.arrays import Float32Array, FloatArray, Int64Array
from schemas.ragged import offsets_of
from trainer.tone.clauses import Clauses
from trainer.tone.words import Words

# Stored weights depend on these.
MEMBERS = 4
_HASH_BITS = 22
_MULTIPLIER = np.uint32(0x9E3779B1)  # That of Fibonacci hashing.
_END_OF_CLAUSE = 2  # It stands for the hash of the word after the last.
_LENGTH_PRIOR = 2  # In words.

# Set by hand. benchmarks.tone measures the result, and benchmarks.tone_tuning must run again after a change.
_LEAST_USES = 3
_PENALTY = 3.0
_ITERATIONS = 15
_TYPICAL_IDF = 6
_HALF_TRUST = 40  # With so many reviews on the rarer side of the scale, the weights count half.


@dataclass(frozen=True)
class WordWeights:
    """A review is read by the member that never learnt from it, nor from any other with the same words."""

    buckets: NDArray[np.int32]  # [features]: their hash values
    weights: Float32Array  # [features, members]

    @classmethod
    def fit(cls, clauses: Clauses, ratings: FloatArray) -> Self:
        """Fit each member to the `ratings`, [reviews], which run from -1 to 1.

        Its weights are scaled so that the clauses' scores have a standard deviation of 1, and then shrunk by its
        *trust*, which is low where one side of the scale has few reviews.
        """
        hashed = _hashed(clauses.words)
        counts = np.bincount(hashed.ravel(), minlength=1 << _HASH_BITS)
        buckets = np.flatnonzero(counts >= _LEAST_USES).astype(np.int32)  # Those that become features.
        idf = (np.log(2 * len(clauses.texts) / counts[buckets]).clip(min=0) / _TYPICAL_IDF).astype(np.float32)
        by_clause = _matrix(clauses.words, _columns(buckets)[hashed], len(buckets))  # [clauses, features]
        by_review = _clause_shares(clauses) @ by_clause @ sparse.diags_array(idf)  # [reviews, features]
        folds = _folds(clauses)

        weights = np.zeros((len(buckets), MEMBERS), np.float32)
        for member in range(MEMBERS):
            is_used = folds != member  # [reviews]
            rarer_count = rarer_side(ratings[is_used])
            if len(buckets) == 0 or rarer_count == 0:  # There is nothing to learn, and its weights stay 0.
                continue
            slopes = _ridge_slopes(by_review[is_used], ratings[is_used]) * idf  # So that scoring needs no IDF.
            spread = (by_clause @ slopes)[is_used[clauses.reviews]].std()
            trust = rarer_count / (rarer_count + _HALF_TRUST)
            weights[:, member] = trust * slopes / max(spread, 1e-3)
        return cls(buckets, weights)

    @classmethod
    def restore(cls, table: pa.Table) -> Self:
        return cls(table["bucket"].to_numpy(), np.column_stack([column.to_numpy() for column in table.columns[1:]]))

    def table(self) -> pa.Table:
        members = {f"member_{number}": weights for number, weights in enumerate(self.weights.T)}
        return pa.table({"bucket": self.buckets} | members)

    def scores(self, clauses: Clauses) -> Float32Array:
        """Return each clause's score, above 0 for praise, by the member that left out its review's fold."""
        features = _matrix(clauses.words, self._columns[_hashed(clauses.words)], len(self.buckets))
        by_member = features @ self.weights  # [clauses, members]
        scores: Float32Array = by_member[np.arange(len(by_member)), _folds(clauses)[clauses.reviews]]
        return scores

    @cached_property
    def _columns(self) -> NDArray[np.int32]:
        return _columns(self.buckets)


def rarer_side(ratings: FloatArray) -> int:
    """Count the ratings below the middle, 0, and those above it, and return the lesser count."""
    return int(min((ratings < 0).sum(), (ratings > 0).sum()))


def _folds(clauses: Clauses) -> Int64Array:
    """Return each review's fold. It is a hash of the words alone, so scoring finds the same one as training did."""
    clause_hashes = clauses.words.sums(clauses.words.hashes >> 16)  # The high halves, whose sums stay exact.
    return np.bincount(clauses.reviews, clause_hashes).astype(np.int64) % MEMBERS


def _hashed(words: Words) -> NDArray[np.uint32]:
    """Return the buckets of each word's two features, [words, 2].

    The first is the word itself, with another hash if it is negated. The second is its pair with the next word, or with
    the end of its clause.
    """
    following = np.roll(words.hashes, -1)
    last_words = words.lengths.cumsum()[words.lengths > 0] - 1
    following[last_words] = _END_OF_CLAUSE
    mixed = words.hashes * _MULTIPLIER
    unigrams, bigrams = np.where(words.is_negated, mixed + 1, mixed), mixed + following
    return (np.column_stack([unigrams, bigrams]) * _MULTIPLIER) >> np.uint32(32 - _HASH_BITS)


def _columns(buckets: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return a look-up table from any bucket to its place among `buckets`, or -1 if it is not there."""
    columns = np.full(1 << _HASH_BITS, -1, np.int32)
    columns[buckets] = np.arange(len(buckets))
    return columns


def _matrix(words: Words, columns: NDArray[np.int32], width: int) -> sparse.csr_array:
    """Return [clauses, `width`] from the `columns` of each word's two features, [words, 2], where -1 is unknown.

    A long clause has more words, and says less with each, so its entries shrink with the root of its length.
    """
    known = columns >= 0
    counts = words.sums(known.sum(axis=1, dtype=np.int8)).astype(np.int64)
    values = ((words.lengths + _LENGTH_PRIOR) ** -0.5).astype(np.float32).repeat(counts)
    return sparse.csr_array((values, columns[known], offsets_of(counts)), (len(counts), width))


def _clause_shares(clauses: Clauses) -> sparse.csr_array:
    """Return [reviews, clauses]: what each clause counts for in its review, 1 over the root of their number."""
    sizes = np.bincount(clauses.reviews)
    shares = (sizes[clauses.reviews] ** -0.5).astype(np.float32)
    return sparse.csr_array((shares, np.arange(len(shares)), offsets_of(sizes)))


def _ridge_slopes(features: sparse.csr_array, ratings: FloatArray) -> Float32Array:
    """Return a ridge regression's coefficients. The low, the middling and the high reviews weigh the same in all."""
    # Slow to import, and labelling does without them.
    from sklearn.linear_model import Ridge
    from sklearn.utils.class_weight import compute_sample_weight

    ridge = Ridge(_PENALTY, fit_intercept=False, solver="lsqr", max_iter=_ITERATIONS, tol=1e-6)
    ridge.fit(features, ratings, sample_weight=compute_sample_weight("balanced", np.sign(ratings)))
    slopes: Float32Array = ridge.coef_.astype(np.float32)
    return slopes
