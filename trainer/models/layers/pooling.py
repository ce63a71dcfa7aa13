"""From the rows of each segment to one vector.

Rows lie end to end, without padding. A segment is a run of them, such as a sentence's tokens. A group is any set of
rows, which `owner` gives by number.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from trainer.data.batch import Segments
from trainer.models.layers.bf16 import in_cpu_bf16, pad_rows
from trainer.training import torch_internals


def softmax_within(scores: Tensor, owner: Tensor, groups: int) -> Tensor:
    """Return the softmax of `scores`, [rows], within each group. `owner` is each row's group.

    A group without rows divides nothing, so it gives no NaN.
    """
    scores = scores.to(torch.promote_types(scores.dtype, torch.float32))
    # Each group's highest score is subtracted, so that exp cannot overflow.
    highest = scores.new_zeros(groups).scatter_reduce(0, owner, scores.detach(), "amax", include_self=False)
    powers = (scores - highest.index_select(0, owner)).exp()
    totals = powers.new_zeros(groups).index_add(0, owner, powers)
    return powers / totals.index_select(0, owner)


def sum_rows(rows: Tensor, owner: Tensor, groups: int, weights: Tensor | None = None) -> Tensor:
    """Add up the rows of each group, outside autograd: [groups, width]. `owner` is each row's group.

    Rows beyond len(owner) are padding, and are left out. Rows in bf16 are added in fp32, and rounded once.
    """
    # embedding_bag sums runs of indices into a table, so the rows' numbers are sorted by group.
    owners, order = owner.sort(stable=True)
    starts = torch.searchsorted(owners, torch.arange(groups, device=owner.device))
    weights = None if weights is None else weights.detach()[order]
    return nn.functional.embedding_bag(order, rows.detach(), starts, mode="sum", per_sample_weights=weights)


def weighted_sum(rows: Tensor, weights: Tensor, owner: Tensor, groups: int) -> Tensor:
    """Add up each group's weighted rows: [groups, width], with zeros for a group without rows."""
    # The sum is in the weights' type, except for bf16 rows on the CPU: converting those would take longer than it does.
    dtype = rows.dtype if rows.is_cpu and rows.dtype == torch.bfloat16 else weights.dtype
    sums: Tensor = _WeightedSum.apply(rows.to(dtype), weights.to(dtype), owner, groups)
    return sums.to(weights.dtype)


class _WeightedSum(torch.autograd.Function):
    """`weighted_sum` with its gradient. Autograd would make five arrays as large as `rows`; this makes two."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weights: Tensor, owner: Tensor, groups: int) -> Tensor:
        ctx.save_for_backward(rows, weights, owner)
        return sum_rows(rows, owner, groups, weights)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, weights, owner = ctx.saved_tensors
        spread = gradient.index_select(0, owner)  # [rows, width]: the gradient of each row's group
        d_weights = torch.linalg.vecdot(spread, rows)
        return spread.mul_(weights[:, None]), d_weights, None, None


def mean_pool(rows: Tensor, segments: Segments) -> Tensor:
    shares = 1 / segments.tensor(segments.lengths).to(torch.promote_types(rows.dtype, torch.float32))
    return weighted_sum(rows, shares[segments.owner], segments.owner, len(segments))


def highest_rows(rows: Tensor, segments: Segments) -> Tensor:
    """Return the row that holds each column's maximum within each segment: [segments, width]."""
    return torch_internals.segment_argmax(rows, segments.tensor(segments.starts))


def max_pool(rows: Tensor, segments: Segments) -> Tensor:
    return rows.gather(0, highest_rows(rows, segments))


class Attention(nn.Module):
    """Scores each row h by v . tanh(W h + Wc c + b), where c, if there is one, is its review's context."""

    def __init__(self, inputs: int, width: int, context: int = 0) -> None:
        super().__init__()
        self.state = nn.Linear(inputs, width)
        self.context = nn.Linear(context, width, bias=False) if context else None
        self.score = nn.Linear(width, 1, bias=False)

    def scores(self, rows: Tensor, context: Tensor | None = None, review: Tensor | None = None) -> Tensor:
        """Return each row's attention logit. `context` is [reviews, context], and `review` is each row's review."""
        # In bf16 on the CPU each new shape compiles a kernel, so the rows are padded to one of a few sizes.
        pad = pad_rows if in_cpu_bf16(rows) else lambda unpadded: unpadded
        hidden = self.state(pad(rows))
        if self.context is not None:
            assert context is not None
            assert review is not None
            hidden += self.context(pad(context)).index_select(0, pad(review))  # Projected once for each review.
        scores: Tensor = self.score(hidden.tanh_())
        return scores.squeeze(1)[: len(rows)]

    def forward(
        self, rows: Tensor, segments: Segments, context: Tensor | None = None, review: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the pooled rows, [segments, inputs], and their weights, [rows].

        `review` is each row's review. It may be left out where the segments are reviews.
        """
        scores = self.scores(rows, context, segments.owner if review is None else review)
        weights = softmax_within(scores, segments.owner, len(segments))
        return weighted_sum(rows, weights, segments.owner, len(segments)), weights
