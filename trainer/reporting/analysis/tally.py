"""Which reviews have each subject. A subject is a problem, or a topic that is complained of or praised."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from schemas.arrays import Float64Array, Int64Array
from trainer.reporting.analysis.names import Names


@dataclass(frozen=True)
class Tally:
    names: list[str]
    clauses: sparse.csc_array  # [texts, subjects]: how many of a review's clauses have each. No zero is stored.

    def __len__(self) -> int:
        return len(self.names)

    def reviews_with(self, subject: int) -> Int64Array:
        """Return the ledger rows of the reviews that have the subject."""
        first, end = self.clauses.indptr[subject : subject + 2]
        rows: Int64Array = self.clauses.indices[first:end].astype(np.int64)
        return rows

    def clauses_of(self, subject: int) -> Float64Array:
        """Return, for each review with a text, how many of its clauses have the subject."""
        counts: Float64Array = self.clauses[:, [subject]].toarray().ravel().astype(np.float64)
        return counts

    def has(self, rows: Int64Array) -> sparse.csr_array:
        """[rows, subjects]: 1 where the review has the subject."""
        return self.clauses.tocsr()[rows].sign().astype(np.float64)

    def counts(self, groups: Names) -> Int64Array:
        """[groups, subjects]: the reviews of each group that have each."""
        counts = np.zeros((len(groups), len(self)), np.int64)
        for subject in range(len(self)):
            counts[:, subject] = groups.at(self.reviews_with(subject)).sums()
        return counts
