"""Kim's (2014) text encoder: convolutions of several widths, and each filter's maximum over a segment."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from trainer.data.batch import Segments
from trainer.models.layers.bf16 import in_cpu_bf16, pad_rows
from trainer.models.layers.pooling import highest_rows


class MaxConvolution(nn.Module):
    """A window starts at every row, and reads zeros past its segment's end.

    A window's response is a sum of one term for each of its words, so the terms are computed once for each
    distinct word and then looked up. Only the winning windows enter the autograd graph.
    """

    def __init__(self, inputs: int, filters: int, widths: Sequence[int] = (3, 4, 5)) -> None:
        super().__init__()
        self.widths, self.outputs = tuple(widths), filters * len(widths)
        # Each is [place in the window, filters, inputs], drawn as nn.Conv1d draws its own.
        self.kernels = nn.ParameterList(
            torch.empty(width, filters, inputs).uniform_(-1, 1) / (width * inputs) ** 0.5 for width in widths
        )
        self.bias = nn.Parameter(torch.zeros(self.outputs))

    def forward(self, inputs: Tensor, segments: Segments, rows: Tensor | None = None) -> Tensor:
        """[segments, outputs], after a ReLU. Row i reads inputs[rows[i]], or else inputs[i]."""
        rows = torch.arange(len(inputs), device=inputs.device) if rows is None else rows
        windows = _windows(rows, segments, max(self.widths), padding=len(inputs))  # [rows, widest]
        padded = nn.functional.pad(inputs, (0, 0, 0, 1))
        padded = pad_rows(padded) if in_cpu_bf16(padded) else padded
        pooled = []
        for kernel in self.kernels:
            width, filters, _ = kernel.shape
            terms = nn.functional.linear(padded, kernel.flatten(0, 1)).view(-1, filters)  # [distinct * width, filters]
            terms = terms.type_as(kernel)  # In half precision windows would tie, and a common word's gradient stall.
            reads = windows[:, :width] * width + torch.arange(width, device=rows.device)  # [rows, width]
            responses = nn.functional.embedding_bag(reads, terms.detach(), mode="sum")  # [rows, filters]
            winners = highest_rows(responses, segments)  # [segments, filters]
            won = reads.t().contiguous().index_select(1, winners.view(-1)).view(-1, filters)
            pooled.append(terms.gather(0, won).view(width, -1, filters).sum(0))
        return (torch.cat(pooled, dim=1) + self.bias).relu()


def _windows(rows: Tensor, segments: Segments, width: int, padding: int) -> Tensor:
    positions = np.arange(len(rows))[:, None] + np.arange(width)
    ends = np.repeat(segments.starts + segments.lengths, segments.lengths)[:, None]
    return nn.functional.pad(rows, (0, 1), value=padding)[segments.tensor(np.where(positions < ends, positions, -1))]
