"""Recurrent layers over segments. PyTorch's modules hold the weights, and on a GPU cuDNN runs them.

The rows, such as a batch's tokens, lie end to end. A segment is one sequence of them: a sentence, or a review. A
Packing orders them step by step, longest segment first, and its `slots` put them back.
"""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from trainer.data.batch import Segments
from trainer.models.layers.bf16 import in_cpu_bf16, pad_rows
from trainer.models.layers.lstm_kernel import LstmSteps
from trainer.models.layers.packing import Packing
from trainer.training.torch_internals import packed_sequence

_LEAST_BF16_WIDTH = 96  # A narrower LSTM spends on conversions what it saves on products.


class Recurrent(nn.Module):
    gains_by_bf16 = False  # On the CPU.

    def __init__(self, stock: nn.RNNBase) -> None:
        """`stock` is PyTorch's own layer, whose weights the faster code for the CPU shares."""
        super().__init__()
        self.stock = stock
        self.directions = ["l0", "l0_reverse"] if stock.bidirectional else ["l0"]  # As its parameters' names end.

    def forward(self, inputs: Tensor, segments: Segments, rows: Tensor | None = None) -> Tensor:
        """Return the hidden states, [rows, directions * width]. Row i reads inputs[rows[i]], or else inputs[i]."""
        if rows is None:
            rows = torch.arange(len(inputs), device=inputs.device)
        if inputs.device.type != "cpu":
            return self.run_stock(inputs, segments, rows)
        dtype = torch.bfloat16 if self.gains_by_bf16 and in_cpu_bf16(inputs) else self._weight_type
        with torch.autocast("cpu", enabled=False):
            return self._run_on_cpu(inputs.to(dtype), rows, Packing(segments, len(self.directions)))

    def run_stock(self, inputs: Tensor, segments: Segments, rows: Tensor) -> Tensor:
        """Return what `forward` does, by PyTorch's own layer."""
        packing = Packing(segments, directions=1)
        packed = packed_sequence(inputs.index_select(0, rows[packing.rows[:, 0]]), packing.sizes)
        # Autocast runs cuDNN in fp16 even when asked for bf16, and only a run in fp16 scales its loss. Unscaled,
        # small gradients would become zeros, so any other run stays in the weights' own type.
        device = inputs.device.type
        in_fp16 = torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) == torch.float16
        with torch.autocast(device, enabled=in_fp16):
            packed_states, _ = self.stock(packed if in_fp16 else packed.to(self._weight_type))
        states: Tensor = packed_states.data
        return states.index_select(0, packing.slots)

    @property
    def _weight_type(self) -> torch.dtype:
        return next(self.stock.parameters()).dtype

    def _parameters_named(self, name: str) -> list[Tensor]:
        """Return the stock layer's parameter of this name, such as "weight_ih", for each direction."""
        return [getattr(self.stock, f"{name}_{direction}") for direction in self.directions]

    @abstractmethod
    def _run_on_cpu(self, inputs: Tensor, rows: Tensor, packing: Packing) -> Tensor: ...


class Lstm(Recurrent):
    def __init__(self, inputs: int, width: int, *, bidirectional: bool) -> None:
        super().__init__(nn.LSTM(inputs, width, bidirectional=bidirectional))
        self.gains_by_bf16 = width >= _LEAST_BF16_WIDTH

    def _run_on_cpu(self, inputs: Tensor, rows: Tensor, packing: Packing) -> Tensor:
        """Multiply each distinct input by the input weights once, and leave the time steps to `LstmSteps`."""
        bias = torch.cat(self._parameters_named("bias_ih")) + torch.cat(self._parameters_named("bias_hh"))
        input_weights = torch.cat(self._parameters_named("weight_ih"))
        state_weights = torch.stack(self._parameters_named("weight_hh"))
        if inputs.dtype == torch.bfloat16:
            inputs = pad_rows(inputs)
        projected = nn.functional.linear(inputs, input_weights.type_as(inputs), bias.type_as(inputs))
        by_direction = projected.view(len(inputs), len(self.directions), -1)  # [distinct, directions, 4 * width]
        states: Tensor = LstmSteps.apply(by_direction, rows, packing, state_weights.type_as(inputs))
        return states


class BiGru(Recurrent):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(nn.GRU(inputs, width, bidirectional=True))

    def _run_on_cpu(self, inputs: Tensor, rows: Tensor, packing: Packing) -> Tensor:
        """Follow nn.GRU's equations, with both directions at once and each distinct input multiplied only once."""
        width = self.stock.hidden_size
        input_weights = torch.cat(self._parameters_named("weight_ih"))
        input_bias = torch.cat(self._parameters_named("bias_ih"))
        state_weights = torch.stack(self._parameters_named("weight_hh")).mT
        state_bias = torch.stack(self._parameters_named("bias_hh"))[:, None]

        projected = nn.functional.linear(inputs, input_weights, input_bias).view(-1, 3 * width)
        # `projected` has a row for each distinct input and direction. Each step is [segments, 2, 3 * width].
        input_rows = (rows[packing.rows] * 2 + torch.arange(2)).view(-1)
        steps = projected.index_select(0, input_rows).view(-1, 2, 3 * width).split(packing.sizes)

        state = inputs.new_zeros(2, packing.sizes[0], width)
        states = []
        for step in steps:
            state = state[:, : len(step)]  # [2, segments still running, width]
            input_gates, input_candidate = step.transpose(0, 1).split([2 * width, width], dim=2)
            from_state = torch.baddbmm(state_bias, state, state_weights)
            state_gates, state_candidate = from_state.split([2 * width, width], dim=2)
            reset, update = (state_gates + input_gates).sigmoid().chunk(2, dim=2)
            candidate = torch.addcmul(input_candidate, reset, state_candidate).tanh()
            state = torch.lerp(candidate, state, update)
            states.append(state.transpose(0, 1))
        return torch.cat(states).view(-1, width).index_select(0, packing.slots).view(-1, 2 * width)
