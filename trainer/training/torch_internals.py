"""Every use of PyTorch that its documentation does not promise.

Any release may change these, so pyproject.toml caps torch at the tested one. Before raising the cap, run
tests/trainer/training/test_torch_internals.py, which compares each with the public way to the same result.
"""

import ctypes
import functools

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence

_MAX_MODE = 2  # embedding_bag's number for mode="max".


def segment_argmax(rows: Tensor, starts: Tensor) -> Tensor:
    """Return the row that holds each column's maximum, [segments, width], in the segments that begin at `starts`.

    A segment is a run of consecutive `rows`, which are [rows, width].
    """
    # embedding_bag is the only segmented maximum in PyTorch that also says where it was found. It does so only for a
    # table that needs a gradient.
    table = rows.detach().requires_grad_()
    every_row = torch.arange(len(rows), device=rows.device)
    _, _, _, argmax = torch.embedding_bag(table, every_row, starts, scale_grad_by_freq=False, mode=_MAX_MODE)
    return argmax


def sigmoid_backward_(output: Tensor, gradient: Tensor) -> None:
    """Overwrite a sigmoid's `output` with the gradient of its input, in one pass over memory."""
    torch.ops.aten.sigmoid_backward.grad_input(gradient, output, grad_input=output)


def tanh_backward_(output: Tensor, gradient: Tensor) -> None:
    """Overwrite a tanh's `output` with the gradient of its input, in one pass over memory."""
    torch.ops.aten.tanh_backward.grad_input(gradient, output, grad_input=output)


def tanh_backward(output: Tensor, gradient: Tensor) -> Tensor:
    """Return the gradient of a tanh's input, from its `output` and that output's gradient."""
    input_gradient: Tensor = torch.ops.aten.tanh_backward.default(gradient, output)
    return input_gradient


def packed_sequence(rows: Tensor, sizes: list[int]) -> PackedSequence:
    """Wrap rows that are already in packed order. `sizes` are how many sequences run at each step.

    The public constructors would pad them first.
    """
    return PackedSequence(rows, torch.tensor(sizes))


class Int8Matrix:
    """A linear layer's weights for oneDNN: int8 `codes`, [outputs, inputs], and a scale for each output."""

    def __init__(self, codes: Tensor, scales: Tensor) -> None:
        self._packed, self._scales = torch.ops.onednn.qlinear_prepack(codes, None), scales
        self._zero_points = torch.zeros(len(codes), dtype=torch.int64)

    def product(self, rows: Tensor) -> Tensor:
        """Return [rows, outputs] in fp32, for rows of uint8."""
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            qx=rows,
            x_scale=1.0,
            x_zero_point=0,
            qw=self._packed,
            w_scale=self._scales,
            w_zero_point=self._zero_points,
            bias=None,
            output_scale=1.0,
            output_zero_point=0,
            output_dtype=torch.float32,
            post_op_name="none",
            post_op_args=[],
            post_op_algorithm="",
        )
        return product


def cpu_has_avx512_bf16() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return bool(torch.cpu._is_avx512_bf16_supported())  # Older releases have no public way to ask.


@functools.cache
def native_libraries() -> ctypes.PyDLL:
    """Return a handle on PyTorch's extension, through which its own OpenMP and MKL functions can be called."""
    return ctypes.PyDLL(torch._C.__file__)
