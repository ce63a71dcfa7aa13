"""What a corpus's own words and pairs of words say, learnt by a ridge regression from whole reviews.

A review is the sum of its clauses, with no intercept, and low reviews weigh as much as high ones. So a clause's own
sum is near 0 where it says nothing, whatever the corpus's mean rating.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from schemas.arrays import Float32Array, FloatArray, Int64Array
from schemas.ragged import offsets_of
from trainer.tone.clauses import Clauses
from trainer.tone.words import Words

MEMBERS = 4
_BITS, _ODD = 22, np.uint32(0x9E3779B1)
_LEAST_USES = 3
_PENALTY, _ITERATIONS = 3, 15
_HALF_TRUST = 40  # With so many reviews on the rarer side of the scale, the weights count half.


@dataclass(frozen=True)
class WordWeights:
    """A review is read by the member that never learnt from it, nor from any other with the same words."""

    buckets: NDArray[np.int32]  # [features]: their hash values
    weights: Float32Array  # [features, members]

    @classmethod
    def fit(cls, clauses: Clauses, verdicts: FloatArray) -> Self:
        """`verdicts`, [reviews], run from -1 to 1. A typical clause then scores about -1 to 1, times the trust."""
        hashed = _hashed(clauses.words)
        counts = np.bincount(hashed.ravel(), minlength=1 << _BITS)
        buckets = np.flatnonzero(counts >= _LEAST_USES).astype(np.int32)
        rarity = (np.log(2 * len(clauses.texts) / counts[buckets]).clip(min=0) / 6).astype(np.float32)
        by_clause = _matrix(clauses.words, _columns(buckets)[hashed], len(buckets))
        sizes = np.bincount(clauses.reviews)
        sums = (sizes[clauses.reviews] ** -0.5).astype(np.float32), np.arange(len(clauses.texts)), offsets_of(sizes)
        by_review, folds = sparse.csr_array(sums) @ by_clause @ sparse.diags_array(rarity), _folds(clauses)
        weights = np.zeros((len(buckets), MEMBERS), np.float32)
        for member in range(MEMBERS):
            used = np.flatnonzero(folds != member)
            if len(buckets) and (rarer := rarer_side(verdicts[used])):
                own = _solve(by_review[used], verdicts[used]) * rarity
                spread = (by_clause @ own)[folds[clauses.reviews] != member].std()
                weights[:, member] = own / max(spread, 1e-3) * rarer / (rarer + _HALF_TRUST)
        return cls(buckets, weights)

    @classmethod
    def restore(cls, table: pa.Table) -> Self:
        return cls(table["bucket"].to_numpy(), np.column_stack([column.to_numpy() for column in table.columns[1:]]))

    def table(self) -> pa.Table:
        return pa.table(
            {"bucket": self.buckets} | {f"member_{number}": own for number, own in enumerate(self.weights.T)}
        )

    def scores(self, clauses: Clauses) -> Float32Array:
        """[clauses]."""
        by_all = _matrix(clauses.words, self._columns[_hashed(clauses.words)], len(self.buckets)) @ self.weights
        scores: Float32Array = by_all[np.arange(len(by_all)), _folds(clauses)[clauses.reviews]]
        return scores

    @cached_property
    def _columns(self) -> NDArray[np.int32]:
        return _columns(self.buckets)


def rarer_side(verdicts: FloatArray) -> int:
    return int(min((verdicts < 0).sum(), (verdicts > 0).sum()))


def _folds(clauses: Clauses) -> Int64Array:
    """[reviews], by their words alone."""
    return np.bincount(clauses.reviews, clauses.words.sums(clauses.words.hashes >> 16)).astype(np.int64) % MEMBERS


def _hashed(words: Words) -> NDArray[np.uint32]:
    """[words, 2]: each word, as negated or not; and with the next, or with the end of its clause."""
    following = np.roll(words.hashes, -1)
    following[words.lengths.cumsum()[words.lengths > 0] - 1] = 2
    own = words.hashes * _ODD
    return np.stack([own + (words.negators >= 0), own + following], axis=1) * _ODD >> np.uint32(32 - _BITS)


def _columns(buckets: NDArray[np.int32]) -> NDArray[np.int32]:
    columns = np.full(1 << _BITS, -1, np.int32)
    columns[buckets] = np.arange(len(buckets))
    return columns


def _matrix(words: Words, columns: NDArray[np.int32], width: int) -> sparse.csr_array:
    """[clauses, features]. A long clause has more words, and says less with each."""
    known = columns >= 0
    counts = words.sums(known.sum(axis=1, dtype=np.int8)).astype(np.int64)
    values = ((words.lengths + 2) ** -0.5).astype(np.float32).repeat(counts)
    return sparse.csr_array((values, columns[known], offsets_of(counts)), (len(counts), width))


def _solve(rows: sparse.csr_array, verdicts: FloatArray) -> Float32Array:
    """The low reviews together, the middling ones and the high ones weigh the same."""
    _, sides, counts = np.unique(np.sign(verdicts), return_inverse=True, return_counts=True)
    roots = np.sqrt(len(sides) / len(counts) / counts[sides]).astype(np.float32)
    weighted = LinearOperator(
        rows.shape,
        lambda own: roots * (rows @ own.astype(np.float32)),
        lambda own: rows.T @ (roots * own).astype(np.float32),
    )
    weights: Float32Array = lsqr(weighted, verdicts * roots, _PENALTY**0.5, iter_lim=_ITERATIONS)[0].astype(np.float32)
    return weights
