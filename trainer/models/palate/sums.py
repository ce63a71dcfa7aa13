"""Sums over each review's rows, which are its author's other reviews. The rows of a batch lie end to end.

A habit is a learnt direction in which an author shifts the logits. The sums that fit the habits are most of the head's
arithmetic. PyTorch's batched product is slow for thousands of small matrices, and autograd's version makes a dozen
arrays as large as the directions. So their gradient is written out. The indices are class c, habits i and j, and row r.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from schemas.arrays import Float32Array, Int64Array


def sums_by_review(values: Float32Array, counts: Int64Array) -> Float32Array:
    """[..., rows] to [reviews, ...]. The reviews have `counts` rows each, and one without any gets zeros."""
    if len(counts) == 1:
        return np.expand_dims(values.sum(axis=-1), 0)
    sums = np.zeros((len(counts), *values.shape[:-1]), values.dtype)
    starts, filled = counts.cumsum() - counts, counts > 0
    reviews_last = np.add.reduceat(values, starts[filled], axis=-1)  # It cannot sum an empty run.
    sums[filled] = reviews_last.transpose(-1, *range(values.ndim - 1))
    return sums


def expected(weights: Float32Array, levels: Float32Array) -> Float32Array:
    """Return each row's sum of the `levels`, [classes], under its `weights`, [rows, classes].

    It avoids `@`, whose kernel for so few columns can warn of a NaN that is not there.
    """
    means: Float32Array = np.einsum("rc,c->r", weights, levels)
    return means


def summed_moments(
    directions: Tensor, weights: Tensor, error: Float32Array, probabilities: Float32Array, counts: Int64Array
) -> tuple[Tensor, Tensor]:
    """The gradient and the curvature for fitting an author's habits, such as leaning high, to their history's rows.

    directions     [classes, habits, rows]: how each habit moves each class's logit
    weights        how much each row counts
    error          [classes, rows]: the given rating, less what the text promised. It sums to 0 over the classes.
    probabilities  [classes, rows]
    counts         [reviews]: how many of the rows are each review's

    Gives two weighted sums over each review's rows: of the directions under the error, [reviews, habits], and of their
    covariance under the probabilities, [reviews, habits, habits].
    """
    sums: tuple[Tensor, Tensor] = _SummedMoments.apply(directions, weights, error, probabilities, counts)
    return sums


class _SummedMoments(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        directions: Tensor,
        weights: Tensor,
        error: Float32Array,
        probabilities: Float32Array,
        counts: Int64Array,
    ) -> tuple[Tensor, Tensor]:
        """See `summed_moments`. Each row's slope is [habits, rows], and its covariance [habits, habits, rows]."""
        values, row_weights = directions.detach().numpy(), weights.detach().numpy()
        centred = values - np.einsum("cr,cir->ir", probabilities, values)  # Less their mean over the classes.
        slope = np.einsum("cr,cir->ir", error, centred)
        covariance = np.einsum("cir,cjr->ijr", probabilities[:, None] * centred, centred)
        ctx.arrays = row_weights, error, probabilities, counts, centred, slope, covariance
        slopes, covariances = (
            sums_by_review(row_weights * slope, counts),
            sums_by_review(row_weights * covariance, counts),
        )
        return torch.from_numpy(slopes), torch.from_numpy(covariances)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_slopes: Tensor, d_covariances: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradients of the directions and the weights. `d_x` is the loss's gradient with respect to x."""
        row_weights, error, probabilities, counts, centred, slope, covariance = ctx.arrays
        d_slope = d_slopes.numpy().T.repeat(counts, axis=1)  # [habits, rows]
        # A covariance has the directions as both factors, so its gradient is added to its transpose. That counts twice
        # for the weights, hence the half.
        d_covariance = (d_covariances + d_covariances.mT).permute(1, 2, 0).numpy().repeat(counts, axis=2)
        d_weights = np.einsum("ir,ir->r", d_slope, slope) + np.einsum("ijr,ijr->r", d_covariance, covariance) / 2
        # Neither moment changes with a small move of the mean, so nothing passes through the centring.
        d_directions = np.einsum("ijr,cjr->cir", d_covariance, centred)
        d_directions *= (row_weights * probabilities)[:, None]
        d_directions += (row_weights * error)[:, None] * d_slope
        return torch.from_numpy(d_directions), torch.from_numpy(d_weights), None, None, None
