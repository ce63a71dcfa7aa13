"""Ridge regression on n-grams. Every fold and every threshold of the scale is solved at once, from blocks on disk.

scikit-learn's `Ridge` cannot stand in: it needs the whole matrix in memory, and has one penalty for all columns.

A target says whether the rating passes a threshold of the scale. A member is one fit, which leaves out a fold. An
n-gram's lean is how far the ratings of its reviews are from the average. Its spread is the standard deviation of its
weight's prior.
"""

import tempfile
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, NamedTuple, Self

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from schemas.arrays import BoolArray, Float32Array
from trainer.folder.reading import Saved
from trainer.models.palate.text.base import ReviewTexts, TextModel, TrainingSet
from trainer.models.palate.text.ngrams import Ngrams, SparseRows
from trainer.training.job import Job

# These were chosen by the out-of-fold log loss on the corpora of docs/results.md.
_PENALTY = 1.6
_AUTHOR_PENALTY = 4.0  # An author's offset is shrunk as if by this many more reviews with none.
_ITERATIONS = 14
_FEW_USES = 0.3  # A sum of TF-IDF values: about five reviews'.
_LEAST_LEAN, _LEAN_POWER = 0.3, 1.5  # They turn an n-gram's lean into the variance of its prior.

_TOKENS_IN_A_PART = 250_000
_ENTRIES_IN_A_BLOCK = 4_000_000


class Ridge(TextModel):
    fits_members_together = True
    gives_logits = False
    contradiction_weight = 2

    def __init__(self, ngrams: Ngrams, weights: Tensor, intercepts: Tensor) -> None:
        self.ngrams = ngrams
        self.weights = weights.half().float()  # [columns, members * thresholds], as they are stored
        self.intercepts = intercepts  # [members, thresholds]

    @classmethod
    def fit(cls, training_set: TrainingSet, used: BoolArray, job: Job) -> Self:
        texts = training_set.texts()
        ngrams = Ngrams.fit((part.text for part in texts.parts(_TOKENS_IN_A_PART)), training_set.tokens)
        with tempfile.TemporaryFile(prefix="palate-") as file:
            matrix = DiskMatrix((ngrams.rows(part.text) for part in texts.parts(_TOKENS_IN_A_PART)), len(ngrams), file)
            targets, authors = torch.tensor(training_set.targets), torch.tensor(training_set.authors)
            weights, intercepts = solve(matrix, targets, torch.from_numpy(used), authors)
        return cls(ngrams, weights, intercepts)

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        weights = saved.weights
        ngrams = Ngrams(saved.config["bits"], weights["buckets"], weights["idf"])
        return cls(ngrams, torch.tensor(weights["weights"]), torch.tensor(weights["intercepts"]))

    def save(self) -> Saved:
        weights = {"weights": self.weights.half().numpy(), "intercepts": self.intercepts.numpy()}
        config = {"bits": self.ngrams.bits, "penalty": _PENALTY, "author_penalty": _AUTHOR_PENALTY}
        return Saved(config, {**weights, "buckets": self.ngrams.buckets, "idf": self.ngrams.idf})

    def scores(self, texts: ReviewTexts) -> Float32Array:
        """Return each text's TF-IDF row times the weights. `embedding_bag` serves as the sparse product."""
        rows = self.ngrams.rows(texts.text)
        columns, starts, values = map(torch.from_numpy, (rows.columns, rows.starts[:-1], rows.values))
        sums = torch.nn.functional.embedding_bag(columns, self.weights, starts, mode="sum", per_sample_weights=values)
        return (sums.view(-1, *self.intercepts.shape) + self.intercepts).numpy()


class _Block(NamedTuple):
    rows: slice  # Of the matrix.
    at: int  # Where it starts in the file.
    transpose_at: int


class DiskMatrix:
    """A sparse matrix and its transpose, of which one block of rows is in memory at a time."""

    def __init__(self, parts: Iterable[SparseRows], width: int, file: IO[bytes]) -> None:
        self.height, self.width, self._file = 0, width, file
        self._blocks: list[_Block] = []
        waiting: list[scipy.sparse.csr_array] = []
        for part in parts:
            waiting.append(
                scipy.sparse.csr_array((part.values, part.columns, part.starts), (len(part.starts) - 1, width))
            )
            if sum(rows.nnz for rows in waiting) >= _ENTRIES_IN_A_BLOCK:
                self._append(waiting)
                waiting = []
        if waiting:
            self._append(waiting)

    def times(self, right: Tensor) -> Tensor:
        """Return the matrix times `right`, [width, k]: [height, k]."""
        return torch.cat([self._read(block.at, self.width) @ right for block in self._blocks])

    def add_transposed_times(self, right: Tensor, total: Tensor) -> Tensor:
        """Add the transpose times `right`, [height, k], to `total`, [width, k], in place, and return that."""
        for block in self._blocks:
            transpose = self._read(block.transpose_at, block.rows.stop - block.rows.start)
            torch.addmm(total, transpose, right[block.rows], out=total)
        return total

    def _append(self, parts: list[scipy.sparse.csr_array]) -> None:
        block = scipy.sparse.vstack(parts, format="csr")
        block.sum_duplicates()  # Two kinds of n-gram may hash to one column.
        rows = slice(self.height, self.height + block.shape[0])
        self._blocks.append(_Block(rows, at=self._write(block), transpose_at=self._write(block.T.tocsr())))
        self.height = rows.stop

    def _write(self, block: scipy.sparse.csr_array) -> int:
        """Append a block to the file, and return where it starts."""
        at = self._file.tell()
        for values in (block.indptr.astype(np.int32), block.indices.astype(np.int32), block.data):
            np.save(self._file, values)
        return at

    def _read(self, at: int, width: int) -> Tensor:
        self._file.seek(at)
        starts, columns, values = (torch.from_numpy(np.load(self._file)) for _ in range(3))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Sparse tensors are "in beta".
            return torch.sparse_csr_tensor(starts, columns, values, (len(starts) - 1, width), check_invariants=False)


def solve(matrix: DiskMatrix, targets: Tensor, used: Tensor, authors: Tensor) -> tuple[Tensor, Tensor]:
    """Weights [columns, members * thresholds] and intercepts [members, thresholds], by conjugate gradients.

    `targets` is [reviews, thresholds], and `used`, [reviews, members], says which rows each member learns from. Each
    author gets an offset, which is then thrown away: a harsh author's pet words should not count as harsh words.
    """
    offsets = _Offsets(used[:, :, None].float(), authors + 1)  # Anonymous was -1, and becomes 0.
    targets = targets[:, None].expand(-1, used.shape[1], -1)  # [reviews, members, thresholds]
    weights = torch.zeros(matrix.width, targets[0].numel())
    # The normal equations are (X'X + penalty) w = X'y. At w = 0, their residual is X'y.
    residual = matrix.add_transposed_times(offsets.remove(targets).flatten(1), torch.zeros_like(weights))
    # `uses`, [columns, members], sums each n-gram's values over the member's reviews.
    uses = matrix.add_transposed_times(used.float(), torch.zeros(matrix.width, used.shape[1]))
    spreads = prior_spreads(residual.view(*uses.shape, -1), uses)

    def scale(values: Tensor) -> Tensor:
        """In place. The solver works in units of each weight's spread, where the penalty is the same for all."""
        values.view(*uses.shape, -1).mul_(spreads[:, :, None])
        return values

    direction = scale(residual).clone()
    product = torch.empty_like(weights)  # The Hessian times the direction. It is reused, as each copy is large.
    squared_norm = _dot(residual, residual)
    for _ in range(_ITERATIONS):
        # product = (X'X + penalty) direction, in those units, and with the offsets taken out of X.
        scale(product.copy_(direction))
        fitted = offsets.remove(matrix.times(product).view(targets.shape)).flatten(1)
        matrix.add_transposed_times(fitted, product.zero_())
        scale(product).add_(direction, alpha=_PENALTY)

        # The usual update of conjugate gradients, for each member and threshold at once.
        step = squared_norm / _dot(direction, product)
        weights.addcmul_(direction, step)
        residual.addcmul_(product, -step)
        previous_norm, squared_norm = squared_norm, _dot(residual, residual)
        torch.addcmul(residual, direction, squared_norm / previous_norm, out=direction)
    scale(weights)
    intercepts = offsets.mean(targets - matrix.times(weights).view(targets.shape))
    return weights, intercepts


def prior_spreads(target_sums: Tensor, uses: Tensor) -> Tensor:
    """[columns, members]. An n-gram whose reviews lean one way may weigh more, as in NBSVM (Wang and Manning 2012).

    `target_sums`, [columns, members, thresholds], sums its reviews' centred targets, and `uses` sums its values.
    """

    def relative(values: Tensor) -> Tensor:
        """Divided by their mean over the columns, in which each counts by its uses."""
        return values / ((values * uses).sum(0) / uses.sum(0).clamp(min=1e-9)).clamp(min=1e-9)

    lean = relative(target_sums.norm(dim=2) / (uses + _FEW_USES))
    return relative((lean + _LEAST_LEAN) ** _LEAN_POWER).sqrt()


def _dot(left: Tensor, right: Tensor) -> Tensor:
    """Return the dot product of each pair of columns. It is summed in slices, to spare a full-size copy.

    It is never 0, even for a threshold that no review passes, so that it can be divided by.
    """
    sums = [(a * b).sum(0) for a, b in zip(left.split(4096), right.split(4096), strict=True)]
    return torch.stack(sums).sum(0) + 1e-12


@dataclass(frozen=True)
class _Offsets:
    """The intercept and the authors' offsets, which have a closed form and so need no columns."""

    used: Tensor  # [reviews, members, 1]
    authors: Tensor  # [reviews]; 0 is anonymous, and has no offset

    def mean(self, values: Tensor) -> Tensor:
        return (values * self.used).sum(0) / self.used.sum(0).clamp(min=1)

    def remove(self, values: Tensor) -> Tensor:
        """Return `values`, [reviews, members, thresholds], less their mean and less each author's shrunk mean.

        The rows that a member may not use become zeros.
        """
        values = (values - self.mean(values)) * self.used
        offsets = self._by_author(values) / (self._by_author(self.used) + _AUTHOR_PENALTY)
        offsets[0] = 0
        values -= offsets[self.authors]
        return (values - self.mean(values)) * self.used

    def _by_author(self, values: Tensor) -> Tensor:
        return values.new_zeros(int(self.authors.max()) + 1, *values.shape[1:]).index_add_(0, self.authors, values)
