"""Matrix products in bf16 on the CPU.

oneDNN compiles and keeps a kernel for each new shape, which can take longer than the product does. Rows of text
come in every number, so they are padded to a few: eight in each doubling.
"""

import math

import torch
from torch import Tensor

_MOST_PADDING = 256  # In rows. More would cost more than another kernel.


def in_cpu_bf16(values: Tensor) -> bool:
    """Whether autocast would multiply `values` in bf16 on the CPU."""
    autocast = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    return autocast and values.is_cpu and values.dtype != torch.float64


def round_up(rows: int) -> int:
    """Round a number of rows up to one of eight sizes between two powers of two: 16, 18, ... 32, 36, ..."""
    power_of_two_above: int = 2 ** rows.bit_length()
    step = max(power_of_two_above // 16, 1)  # The doubling that holds `rows` spans half of that, in eight steps.
    step = min(step, _MOST_PADDING)
    return math.ceil(rows / step) * step


def pad_rows(rows: Tensor) -> Tensor:
    """`rows`, and then rows of zeros up to a round number."""
    extra = round_up(len(rows)) - len(rows)
    return torch.cat([rows, rows.new_zeros(extra, *rows.shape[1:])]) if extra else rows
