"""What a neural text model learns: whether a review's rating passes each threshold of the scale."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from schemas.arrays import Int64Array
from trainer.data.text import Text
from trainer.models.palate.text.base import TrainingSet
from trainer.training.job import Job
from trainer.training.loop import Objective

_WEIGHT_DECAY = 0.05


def linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
    """Return `layer(inputs)`, also where the layer holds the stacked weights of several networks.

    The result is then [networks, rows, outputs].
    """
    weight, bias = layer.weight, layer.bias
    if weight.dim() == 2:
        return inputs @ weight.mT if bias is None else inputs @ weight.mT + bias
    inputs = inputs.expand(len(weight), -1, -1)
    return inputs.bmm(weight.mT) if bias is None else bias.unsqueeze(1).baddbmm(inputs, weight.mT)


class OrdinalOutput(nn.Module):
    """From [reviews, width] to logits, [reviews, thresholds].

    Each is the sum of one number that all of the review's thresholds share, and one for that threshold alone.
    """

    def __init__(self, width: int, thresholds: int) -> None:
        super().__init__()
        self.level, self.thresholds = nn.Linear(width, 1), nn.Linear(width, thresholds)
        self.thresholds.weight.data *= 0.1  # They start out moving together.

    def forward(self, hidden: Tensor) -> Tensor:
        return linear(self.level, hidden) + linear(self.thresholds, hidden)

    def start_at_base_rates(self, targets: np.ndarray) -> None:
        """Set each threshold's bias from how often `targets`, [reviews, thresholds], pass it."""
        smoothed_rates = (targets.sum(axis=0) + 0.5) / (len(targets) + 1)
        self.thresholds.bias.data.copy_(torch.from_numpy(smoothed_rates).logit())


class _WithLeniency(nn.Module):
    """Adds the author's leniency, which is how generously they rated other reviews, to the logits in training.

    It explains a part of each rating, which the words then need not. Scoring leaves it out.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.leniency_weight = nn.Parameter(torch.ones(()))

    def forward(self, text: Text, leniency: Tensor) -> Tensor:
        logits: Tensor = self.network(text).float() + self.leniency_weight * leniency[:, None]
        return logits


class OrdinalRegression(Objective):
    def __init__(
        self,
        network: nn.Module,
        groups: list[dict[str, Any]],
        text_of: Callable[[Int64Array, np.random.Generator], Text],
        *,
        training_set: TrainingSet,
        rows: Int64Array,
        job: Job,
        epochs: int,
        batch_size: int,
    ) -> None:
        """`network` takes a Text to logits. Each of `groups` has some of its parameters, and their peak rate.

        `text_of` gives the text of a batch's rows, and `rows` are those of `training_set` that it may learn from.
        """
        device = job.accelerator.device
        self.name, self.epochs, self.batch_size = job.name, epochs, batch_size
        self.network = _WithLeniency(network).to(device)
        # The leniency's weight learns at the rate of the last group, which holds the output layer.
        self._groups = [*groups, {"params": [self.network.leniency_weight], "lr": groups[-1]["lr"]}]
        self._text_of, self._rows = text_of, rows
        self._targets = torch.tensor(training_set.targets, device=device)
        self._leniency = torch.tensor(training_set.leniency, device=device)

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.AdamW(self._groups, weight_decay=_WEIGHT_DECAY, fused=True)]

    def batches(self, random: np.random.Generator) -> list[Int64Array]:
        return np.array_split(random.permutation(self._rows), math.ceil(len(self._rows) / self.batch_size))

    def measure(self, network: nn.Module, rows: Int64Array, random: np.random.Generator) -> dict[str, Tensor]:
        logits = network(self._text_of(rows, random), self._leniency[rows])
        return {"loss": functional.binary_cross_entropy_with_logits(logits, self._targets[rows]) * len(rows)}
