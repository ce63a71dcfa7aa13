"""Kim's (2014) text encoder: convolutions of several widths, and each filter's maximum over a segment.

The rows are a batch's tokens, end to end. A segment is a run of them: a sentence or a review.
"""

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
        """Return each filter's maximum over each segment, after a ReLU: [segments, outputs].

        `inputs` holds the distinct vectors. Row i of the segments reads inputs[rows[i]], or else inputs[i].
        """
        if rows is None:
            rows = torch.arange(len(inputs), device=inputs.device)
        windows = _windows(rows, segments, max(self.widths), padding=len(inputs))
        padded = nn.functional.pad(inputs, (0, 0, 0, 1))  # A row of zeros, to be read past a segment's end.
        if in_cpu_bf16(padded):
            padded = pad_rows(padded)
        pooled = [_highest_responses(kernel, padded, windows, segments) for kernel in self.kernels]
        return (torch.cat(pooled, dim=1) + self.bias).relu()


def _highest_responses(kernel: Tensor, inputs: Tensor, windows: Tensor, segments: Segments) -> Tensor:
    """Convolve with one kernel, and return each filter's maximum over each segment: [segments, filters].

    kernel   [width, filters, input width]
    inputs   [distinct, input width]: each distinct word's vector
    windows  [rows, at least width]: the rows of `inputs` that the window at each token reads
    """
    width, filters, _ = kernel.shape
    # What each distinct input adds to each filter, at each place in a window: [distinct * width, filters].
    terms = nn.functional.linear(inputs, kernel.flatten(0, 1)).view(-1, filters)
    terms = terms.type_as(kernel)  # In half precision windows would tie, and a common word's gradient stall.
    term_rows = windows[:, :width] * width + torch.arange(width, device=windows.device)  # [windows, width]

    # Find the winning windows outside autograd, and then add up only their terms within it.
    responses = nn.functional.embedding_bag(term_rows, terms.detach(), mode="sum")  # [windows, filters]
    winners = highest_rows(responses, segments)  # [segments, filters]
    term_rows_by_place = term_rows.t().contiguous()  # [width, windows]
    winning_term_rows = term_rows_by_place.index_select(1, winners.view(-1)).view(-1, filters)
    winning_terms = terms.gather(0, winning_term_rows).view(width, -1, filters)  # [width, segments, filters]
    return winning_terms.sum(0)


def _windows(rows: Tensor, segments: Segments, width: int, padding: int) -> Tensor:
    """Return [rows, width]: the `width` values of `rows` from each one on, with `padding` past its segment's end."""
    positions = np.arange(len(rows))[:, None] + np.arange(width)
    ends = np.repeat(segments.starts + segments.lengths, segments.lengths)[:, None]
    rows_then_padding = nn.functional.pad(rows, (0, 1), value=padding)
    positions = np.where(positions < ends, positions, -1)  # -1 reads the padding.
    return rows_then_padding[segments.tensor(positions)]
