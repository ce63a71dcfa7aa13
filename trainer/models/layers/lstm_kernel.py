"""An LSTM's time steps on the CPU, forward and backward, with no padding.

PyTorch's packed LSTM misses oneDNN and spends most of its time on gradients of slices. Its dense one pays for
padding, and multiplies every token by the input weights. Here the caller does that once for each distinct
word, both directions share each elementwise operation, and the weights' gradient is one product at the end.

A segment is one sequence: a sentence or a review. Its tokens are packed step by step, longest segment first, so the
segments that run at step t are the first `sizes[t]`. `x_at[t]` is the part of x for that step, and `d_x` its gradient.

In bf16, only the products and the arrays that wait for the backward pass are rounded. The gates' arithmetic, the
cell and its gradient, which add up over time, stay in fp32.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from trainer.models.layers.bf16 import pad_rows, round_up
from trainer.models.layers.packing import Packing
from trainer.models.layers.pooling import sum_rows
from trainer.training.torch_internals import sigmoid_backward_, tanh_backward, tanh_backward_

_FEW_ROWS = 128  # Too little work to share out among threads within one product.


class LstmSteps(torch.autograd.Function):
    """Equations 1-6 of the HUAN paper, with PyTorch's order of gates: input, forget, candidate, output."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, rows: Tensor, packing: Packing, weights: Tensor) -> Tensor:
        """Run the LSTM, and return the hidden state of each token: [tokens, directions * width].

        `inputs` is W x + b of each distinct word, [distinct, directions, 4 * width], and `rows` is each token's word.
        `weights` holds each direction's recurrent matrix U, [directions, 4 * width, width].
        """
        directions, _, width = weights.shape
        tokens, sizes = len(rows), packing.sizes
        cell_type = torch.promote_types(inputs.dtype, torch.float32)
        input_table = inputs.view(-1, 4 * width)  # A row for each distinct word and direction.
        packed_words = rows[packing.rows]  # [tokens, directions]: the word that each direction reads, step by step
        input_rows = (packed_words * directions + torch.arange(directions)).view(-1)  # Their rows of `input_table`.
        # For each packed token after the first step, the one before it in its segment.
        previous = pad_rows(packing.previous) if inputs.dtype == torch.bfloat16 else packing.previous

        # These hold every token in the packing's order, and are kept for the backward pass.
        gates = inputs.new_empty(sizes[0] + len(previous), directions, 4 * width)  # In bf16, with rows of padding.
        gates[tokens:] = 0  # So that the padding adds nothing to the weights' gradient.
        states = inputs.new_empty(tokens, directions, width)
        cells, tanh_cells = inputs.new_empty(2, *states.shape, dtype=cell_type)

        input_rows_at = input_rows.split([size * directions for size in sizes])
        gates_at, states_at = gates[:tokens].split(sizes), states.split(sizes)
        cells_at, tanh_cells_at = cells.split(sizes), tanh_cells.split(sizes)
        transposed, minus_one = weights.mT, cells.new_tensor(-1)
        for t, size in enumerate(sizes):
            # Looked up step by step, the inputs stay in the processor's cache.
            torch.index_select(input_table, 0, input_rows_at[t], out=gates_at[t].view(-1, 4 * width))
            if t > 0:
                _add_products(gates_at[t], states_at[t - 1][:size], transposed)
            previous_cell = cells_at[t - 1][:size] if t > 0 else None
            _cell_forward(gates_at[t], previous_cell, cells_at[t], tanh_cells_at[t], states_at[t], minus_one)

        ctx.save_for_backward(gates, cells, tanh_cells, states, input_rows, previous, weights)
        ctx.packing, ctx.input_shape = packing, inputs.shape
        return states.view(-1, width).index_select(0, packing.slots).view(tokens, -1)  # In the text's order again.

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Backpropagate through time, and return the gradients of `inputs` and `weights`.

        The gates' gradients overwrite the gates, so this can run only once.
        """
        gates, cells, tanh_cells, states, input_rows, previous, weights = ctx.saved_tensors
        tokens, directions, width = states.shape
        sizes = ctx.packing.sizes
        # `gradient` is in the text's order, with a row for each token and direction. It is packed as the states are.
        packed_order = (ctx.packing.rows * directions + torch.arange(directions)).view(-1)
        d_states_at = gradient.reshape(-1, width).index_select(0, packed_order).view_as(states).split(sizes)
        gates_at, cells_at, tanh_cells_at = gates[:tokens].split(sizes), cells.split(sizes), tanh_cells.split(sizes)

        d_from_next_cell = None
        for t in reversed(range(len(sizes))):
            previous_cell = cells_at[t - 1][: sizes[t]] if t > 0 else None
            d_from_next_cell = _cell_backward(
                gates_at[t], previous_cell, tanh_cells_at[t], d_states_at[t], d_from_next_cell
            )
            if t > 0:  # The gates also read the previous step's states.
                _add_products(d_states_at[t - 1][: sizes[t]], gates_at[t], weights)

        d_gates = gates
        previous_states = states.index_select(0, previous)  # [tokens after the first step, directions, width]
        # Only a two-dimensional product reads them in place, and it is quicker with the narrow one transposed.
        d_weights = [
            previous_states[:, direction].T @ d_gates[sizes[0] :, direction] for direction in range(directions)
        ]
        # A distinct word's gradient is the sum over its uses.
        d_inputs = sum_rows(d_gates.view(-1, 4 * width), input_rows, ctx.input_shape[0] * directions)
        return d_inputs.view(ctx.input_shape), None, None, torch.stack(d_weights).mT


def _cell_forward(
    gates: Tensor, previous_cell: Tensor | None, cell: Tensor, tanh_cell: Tensor, state: Tensor, minus_one: Tensor
) -> None:
    """Take one step, in place: activate `gates`, and fill `cell`, `tanh_cell` and the hidden `state`.

    `gates` is [segments, directions, 4 * width], and the others are [segments, directions, width].
    Each tanh(x) is computed as 2 sigmoid(2x) - 1, since PyTorch's sigmoid takes under a third of the time.
    """
    activated = gates.to(cell.dtype)  # In fp32 these are one array, and neither this nor the way back copies.
    input_gate, forget_gate, candidate, output_gate = activated.chunk(4, dim=2)
    candidate.add_(candidate)  # Doubled, so that one sigmoid over all four gates serves for its tanh too.
    activated.sigmoid_()
    torch.add(minus_one, candidate, alpha=2, out=candidate)

    torch.mul(input_gate, candidate, out=cell)
    if previous_cell is not None:
        cell.addcmul_(forget_gate, previous_cell)
    torch.add(cell, cell, out=tanh_cell).sigmoid_()
    torch.add(minus_one, tanh_cell, alpha=2, out=tanh_cell)
    torch.mul(output_gate, tanh_cell, out=state)
    gates.copy_(activated)


def _cell_backward(
    gates: Tensor, previous_cell: Tensor | None, tanh_cell: Tensor, d_state: Tensor, d_from_next_cell: Tensor | None
) -> Tensor:
    """Backpropagate one step, and return the gradient that passes to the previous cell.

    The activated `gates` are overwritten with their logits' gradients. `d_state` is the gradient of this step's hidden
    state. `d_from_next_cell` is what this function returned for the next step, and is None at the last.
    """
    activated, d_state = gates.to(tanh_cell.dtype), d_state.to(tanh_cell.dtype)
    input_gate, forget_gate, candidate, output_gate = activated.chunk(4, dim=2)
    d_cell = tanh_backward(tanh_cell, d_state * output_gate)
    if d_from_next_cell is not None:
        d_cell[: len(d_from_next_cell)].add_(d_from_next_cell)  # Only the segments that went on to that step.
    d_previous_cell = d_cell * forget_gate
    d_input_gate, d_candidate = d_cell * candidate, d_cell * input_gate

    sigmoid_backward_(output_gate, d_state.mul_(tanh_cell))
    sigmoid_backward_(input_gate, d_input_gate)
    tanh_backward_(candidate, d_candidate)
    sigmoid_backward_(forget_gate, d_cell.mul_(0 if previous_cell is None else previous_cell))
    gates.copy_(activated)
    return d_previous_cell


def _add_products(into: Tensor, rows: Tensor, weights: Tensor) -> None:
    """Add rows @ weights to `into`, in place, for each direction apart, by the quickest way for their type and number.

    `rows` is [rows, directions, m], `weights` [directions, m, n], and `into` [rows, directions, n].
    """
    count, directions, width = rows.shape
    if rows.dtype == torch.bfloat16:  # oneDNN compiles a kernel for each shape, so the rows are padded to a few sizes.
        padded = rows.new_empty(directions, round_up(count), width)
        padded[:, :count], padded[:, count:] = rows.transpose(0, 1), 0
        into.add_(torch.bmm(padded, weights)[:, :count].transpose(0, 1))
    elif count < _FEW_ROWS:  # Each direction gets a thread.
        into.add_(torch.bmm(rows.transpose(0, 1), weights).transpose(0, 1))
    else:
        into.transpose(0, 1).baddbmm_(rows.transpose(0, 1), weights)
