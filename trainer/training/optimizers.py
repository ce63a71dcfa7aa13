"""Updating a network's weights."""

from typing import Any

import torch
from torch import Tensor, nn

from trainer.training.accelerator import Accelerator

_MAX_GRADIENT_NORM = 5.0


class RowAdam(torch.optim.Optimizer):
    """Adam for embeddings, on only the rows that a batch used.

    It has no momentum, which would reach a rare row only at its next use, and one second moment for a whole row.
    """

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {"beta": 0.99})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for table in group["params"]:
                self._update_used_rows(table, group["lr"], group["beta"])

    def _update_used_rows(self, table: Any, learning_rate: float, beta: float) -> None:
        """Take one step on the rows of an embedding table that have a gradient. `beta` decays the second moment."""
        state = self.state[table]
        if not state:  # For each row: Adam's second moment, and how many steps have used the row.
            state.update(squares=table.new_zeros(len(table)), uses=table.new_zeros(len(table)))
        sparse = table.grad.coalesce() if table.grad.is_sparse else table.grad.to_sparse(1)
        rows, gradient = sparse.indices()[0], sparse.values()  # [used], [used, width]
        uses = state["uses"][rows] + 1
        squares = state["squares"][rows].lerp_(gradient.square().mean(1), 1 - beta)
        state["uses"][rows], state["squares"][rows] = uses, squares
        bias_corrected = squares / (1 - beta**uses)  # By each row's own number of steps.
        step_sizes = -learning_rate / bias_corrected.sqrt_().add_(1e-8)
        table.index_add_(0, rows, gradient * step_sizes[:, None])


class Optimizers:
    """Steps some optimisers together, with loss scaling for fp16, and with the dense layers' gradient clipped."""

    def __init__(self, optimizers: list[torch.optim.Optimizer], network: nn.Module, accelerator: Accelerator) -> None:
        tables = {layer.weight for layer in network.modules() if isinstance(layer, nn.Embedding)}
        self._all, self._dense = optimizers, [weight for weight in network.parameters() if weight not in tables]
        self._scaler = torch.GradScaler(accelerator.device.type, enabled=accelerator.mixed_type == torch.float16)
        for group in (group for optimizer in optimizers for group in optimizer.param_groups):
            group["peak_lr"] = group["lr"]  # Kept in the group, so that it outlasts `load`.

    def step(self, loss: Tensor, learning_rate_scale: float) -> None:
        """Backpropagate the loss, and update the weights at this share of each peak learning rate."""
        self._scaler.scale(loss).backward()
        for optimizer in self._all:
            self._scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(self._dense, _MAX_GRADIENT_NORM, foreach=True)
        for optimizer in self._all:
            for group in optimizer.param_groups:
                group["lr"] = group["peak_lr"] * learning_rate_scale
            self._scaler.step(optimizer)
            optimizer.zero_grad()
        self._scaler.update()

    def tensors(self) -> dict[str, Tensor]:
        """Return the state of the optimisers and of the loss scaler as one flat dict, for a checkpoint.

        Its keys are "scaler/NAME", and "NUMBER/INDEX/NAME" by the optimiser's number and its parameter's index.
        """
        scaler = {
            f"scaler/{name}": torch.tensor(value, dtype=torch.float64)
            for name, value in self._scaler.state_dict().items()
        }
        return scaler | {
            f"{number}/{index}/{name}": values
            for number, optimizer in enumerate(self._all)
            for index, state in optimizer.state_dict()["state"].items()
            for name, values in state.items()
        }

    def load(self, tensors: dict[str, Tensor]) -> None:
        """Restore the state that `tensors` returned."""
        states: list[dict[int, dict[str, Tensor]]] = [{} for _ in self._all]
        scaler = self._scaler.state_dict()
        for key, values in tensors.items():
            match key.split("/"):
                case ["scaler", name] if scaler:  # It has no state unless this run is in fp16.
                    scaler[name] = type(scaler[name])(values.item())  # Back to an int or a float.
                case [number, index, name]:
                    states[int(number)].setdefault(int(index), {})[name] = values
        self._scaler.load_state_dict(scaler)
        for optimizer, state in zip(self._all, states, strict=True):
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
