"""An LSTM's time steps on the CPU, forward and backward, with no padding.

PyTorch's packed LSTM misses oneDNN and spends most of its time on gradients of slices. Its dense one pays for
padding, and multiplies every token by the input weights. Here the caller does that once for each distinct
word, both directions share each elementwise operation, and the weights' gradient is one product at the end.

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

_aten = torch.ops.aten
_FEW_ROWS = 128


class LstmSteps(torch.autograd.Function):
    """Equations 1-6 of the HUAN paper, with PyTorch's order of gates: input, forget, candidate, output."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, rows: Tensor, packing: Packing, weights: Tensor) -> Tensor:
        """From W x + b as [distinct, directions, 4 * width], and the one that each of [rows] reads, to states.

        `weights` holds each direction's U, [directions, 4 * width, width]. The result is [rows, directions * width].
        """
        directions, width, sizes = len(weights), weights.shape[2], packing.sizes
        exact = torch.promote_types(inputs.dtype, torch.float32)
        reads = (rows[packing.rows] * directions + torch.arange(directions)).view(-1)
        table, step_reads = inputs.view(-1, 4 * width), reads.split([size * directions for size in sizes])
        previous = pad_rows(packing.previous) if inputs.dtype == torch.bfloat16 else packing.previous
        gates = inputs.new_empty(sizes[0] + len(previous), directions, 4 * width)
        gates[len(rows) :] = 0  # So that the padding adds nothing to the weights' gradient.
        states = inputs.new_empty(len(rows), directions, width)
        cells, squashed = inputs.new_empty(2, *states.shape, dtype=exact)
        c, tanh_c, h = cells.split(sizes), squashed.split(sizes), states.split(sizes)
        transposed, minus_one = weights.mT, cells.new_tensor(-1)
        for t, (size, stored) in enumerate(zip(sizes, gates[: len(rows)].split(sizes), strict=True)):
            torch.index_select(table, 0, step_reads[t], out=stored.view(-1, 4 * width))  # Here, it stays in cache.
            if t:
                _add_products(stored, h[t - 1][:size], transposed)
            step = stored.to(exact)  # In fp32 these are one array, and neither this nor the way back copies.
            i, f, g, o = step.chunk(4, dim=2)
            # tanh(x) = 2 sigmoid(2x) - 1, and PyTorch's sigmoid takes under a third of the time.
            g.add_(g)
            step.sigmoid_()
            torch.add(minus_one, g, alpha=2, out=g)
            torch.mul(i, g, out=c[t])
            if t:
                c[t].addcmul_(f, c[t - 1][:size])
            torch.add(minus_one, torch.add(c[t], c[t], out=tanh_c[t]).sigmoid_(), alpha=2, out=tanh_c[t])
            torch.mul(o, tanh_c[t], out=h[t])
            stored.copy_(step)
        ctx.save_for_backward(gates, cells, squashed, states, reads, previous, weights)
        ctx.packing, ctx.input_shape = packing, inputs.shape
        return states.view(-1, width).index_select(0, packing.slots).view(len(rows), -1)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """The gates' gradients take the gates' place in memory, so this can run only once."""
        gates, cells, squashed, states, reads, previous, weights = ctx.saved_tensors
        packing, (rows, directions, width) = ctx.packing, states.shape
        sizes = packing.sizes
        sources = (packing.rows * directions + torch.arange(directions)).view(-1)
        d_states = gradient.reshape(-1, width).index_select(0, sources).view_as(states).split(sizes)
        stored, c, tanh_c = gates[:rows].split(sizes), cells.split(sizes), squashed.split(sizes)
        carried = None  # What the next step's cell passes back to this one's.
        for t in reversed(range(len(sizes))):
            step, d_h = stored[t].to(cells.dtype), d_states[t].to(cells.dtype)
            i, f, g, o = step.chunk(4, dim=2)
            d_c = _aten.tanh_backward.default(d_h * o, tanh_c[t])
            if carried is not None:
                d_c[: len(carried)].add_(carried)
            carried, d_i, d_g = d_c * f, d_c * g, d_c * i
            _aten.sigmoid_backward.grad_input(d_h.mul_(tanh_c[t]), o, grad_input=o)
            _aten.sigmoid_backward.grad_input(d_i, i, grad_input=i)
            _aten.tanh_backward.grad_input(d_g, g, grad_input=g)
            _aten.sigmoid_backward.grad_input(d_c.mul_(c[t - 1][: sizes[t]] if t else 0), f, grad_input=f)
            stored[t].copy_(step)
            if t:
                _add_products(d_states[t - 1][: sizes[t]], stored[t], weights)
        before = states.index_select(0, previous)  # [rows after the first step, directions, width]
        # Only a two-dimensional product reads them in place, and it is quicker with the narrow one transposed.
        d_weights = torch.stack([before[:, side].T @ gates[sizes[0] :, side] for side in range(directions)]).mT
        d_inputs = sum_rows(gates.view(-1, 4 * width), reads, ctx.input_shape[0] * directions)
        return d_inputs.view(ctx.input_shape), None, None, d_weights


def _add_products(into: Tensor, rows: Tensor, weights: Tensor) -> None:
    """Add each direction's rows times its weights. `into` and `rows` are [rows, directions, any]."""
    count, directions, width = rows.shape
    if rows.dtype == torch.bfloat16:
        padded = rows.new_empty(directions, round_up(count), width)
        padded[:, :count], padded[:, count:] = rows.transpose(0, 1), 0
        into.add_(torch.bmm(padded, weights)[:, :count].transpose(0, 1))
    elif count < _FEW_ROWS:  # Too little to share out within one product, so each direction gets a thread.
        into.add_(torch.bmm(rows.transpose(0, 1), weights).transpose(0, 1))
    else:
        into.transpose(0, 1).baddbmm_(rows.transpose(0, 1), weights)
