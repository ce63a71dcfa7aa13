"""Sums of many small outer products, which PyTorch's batched matrix product is several times slower at."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from trainer.data.text import Integers


def summed_outer_products(vectors: Tensor, weights: Tensor, counts: Integers) -> Tensor:
    """[groups, width, width]: the sum of w v v' over the classes and each group's rows; zeros if it has none.

    `vectors` is [classes, width, rows] and `weights` [classes, rows]. The groups lie end to end, `counts` rows each.
    """
    sums: Tensor = _SummedOuterProducts.apply(vectors, weights, counts)
    return sums


class _SummedOuterProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, weights: Tensor, counts: Integers) -> Tensor:
        ctx.save_for_backward(vectors, weights)
        ctx.counts = counts
        v, w = vectors.detach().numpy(), weights.detach().numpy()
        of_rows = np.einsum("cir,cjr->ijr", w[:, None] * v, v)
        sums, filled = np.zeros((len(counts), *of_rows.shape[:2]), v.dtype), counts > 0
        starts = counts.cumsum() - counts
        sums[filled] = np.add.reduceat(of_rows, starts[filled], axis=2).transpose(2, 0, 1)
        return torch.from_numpy(sums)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        v, w = (saved.detach().numpy() for saved in ctx.saved_tensors)
        symmetric = (gradient + gradient.mT).permute(1, 2, 0).numpy().repeat(ctx.counts, axis=2)  # [width, width, rows]
        d_vectors = np.einsum("ijr,cjr->cir", symmetric, v)
        d_weights = np.einsum("cir,cir->cr", d_vectors, v) / 2
        d_vectors *= w[:, None]
        return torch.from_numpy(d_vectors), torch.from_numpy(d_weights), None
