"""Recurrent layers over segments. PyTorch's modules hold the weights, and on a GPU cuDNN runs them."""

from abc import abstractmethod

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from trainer.data.batch import Segments
from trainer.models.layers.bf16 import in_cpu_bf16, pad_rows
from trainer.models.layers.lstm_kernel import LstmSteps
from trainer.models.layers.packing import Packing

_LEAST_BF16_WIDTH = 96  # A narrower LSTM spends on conversions what it saves on products.


class Recurrent(nn.Module):
    gains_by_bf16 = False  # On the CPU.

    def __init__(self, stock: nn.RNNBase) -> None:
        super().__init__()
        self.stock = stock
        self.sides = ["l0", "l0_reverse"] if stock.bidirectional else ["l0"]

    def forward(self, inputs: Tensor, segments: Segments, rows: Tensor | None = None) -> Tensor:
        """The states, [rows, directions * width]. Row i reads inputs[rows[i]], or else inputs[i]."""
        rows = torch.arange(len(inputs), device=inputs.device) if rows is None else rows
        if inputs.device.type != "cpu":
            return self.run_stock(inputs, segments, rows)
        dtype = torch.bfloat16 if self.gains_by_bf16 and in_cpu_bf16(inputs) else self._each("weight_ih")[0].dtype
        with torch.autocast("cpu", enabled=False):
            return self._run_on_cpu(inputs.to(dtype), rows, Packing(segments, len(self.sides)))

    def run_stock(self, inputs: Tensor, segments: Segments, rows: Tensor) -> Tensor:
        packing = Packing(segments, directions=1)
        packed = PackedSequence(inputs.index_select(0, rows[packing.rows[:, 0]]), torch.tensor(packing.sizes))
        # Autocast runs cuDNN in fp16 even when asked for bf16, and only a run in fp16 scales its loss. Unscaled,
        # small gradients would become zeros, so any other run stays in the weights' own type.
        device = inputs.device.type
        in_fp16 = torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) == torch.float16
        with torch.autocast(device, enabled=in_fp16):
            states: Tensor = self.stock(packed if in_fp16 else packed.to(self._each("weight_ih")[0].dtype))[0].data
        return states.index_select(0, packing.slots)

    def _each(self, name: str) -> list[Tensor]:
        return [getattr(self.stock, f"{name}_{side}") for side in self.sides]

    @abstractmethod
    def _run_on_cpu(self, inputs: Tensor, rows: Tensor, packing: Packing) -> Tensor: ...


class Lstm(Recurrent):
    def __init__(self, inputs: int, width: int, *, bidirectional: bool) -> None:
        super().__init__(nn.LSTM(inputs, width, bidirectional=bidirectional))
        self.gains_by_bf16 = width >= _LEAST_BF16_WIDTH

    def _run_on_cpu(self, inputs: Tensor, rows: Tensor, packing: Packing) -> Tensor:
        bias = torch.cat(self._each("bias_ih")) + torch.cat(self._each("bias_hh"))
        of_input, of_state = torch.cat(self._each("weight_ih")), torch.stack(self._each("weight_hh"))
        inputs = pad_rows(inputs) if inputs.dtype == torch.bfloat16 else inputs
        projected = nn.functional.linear(inputs, of_input.type_as(inputs), bias.type_as(inputs))
        by_side = projected.view(len(inputs), len(self.sides), -1)  # [distinct, directions, 4 * width]
        states: Tensor = LstmSteps.apply(by_side, rows, packing, of_state.type_as(inputs))
        return states


class BiGru(Recurrent):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(nn.GRU(inputs, width, bidirectional=True))

    def _run_on_cpu(self, inputs: Tensor, rows: Tensor, packing: Packing) -> Tensor:
        width = self.stock.hidden_size
        projected = nn.functional.linear(inputs, torch.cat(self._each("weight_ih")), torch.cat(self._each("bias_ih")))
        reads = (rows[packing.rows] * 2 + torch.arange(2)).view(-1)
        steps = projected.view(-1, 3 * width).index_select(0, reads).view(-1, 2, 3 * width).split(packing.sizes)
        weight, bias = torch.stack(self._each("weight_hh")).mT, torch.stack(self._each("bias_hh"))[:, None]
        state, states = inputs.new_zeros(2, packing.sizes[0], width), []
        for step in steps:
            state = state[:, : len(step)]  # [2, running, width]
            gates_x, new_x = step.transpose(0, 1).split([2 * width, width], dim=2)
            gates_h, new_h = torch.baddbmm(bias, state, weight).split([2 * width, width], dim=2)
            reset, update = (gates_h + gates_x).sigmoid().chunk(2, dim=2)
            state = torch.lerp(torch.addcmul(new_x, reset, new_h).tanh(), state, update)
            states.append(state.transpose(0, 1))
        return torch.cat(states).view(-1, width).index_select(0, packing.slots).view(-1, 2 * width)
