"""A vector for each user or item."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from schemas.arrays import Int64Array
from trainer.history.store import Side

UNKNOWN = 0
UNKNOWN_SHARE = 0.05  # Of training rows, which stand in for the users and items that are yet to come.


class Ids:
    """The users or the items of the train split, numbered from 1."""

    def __init__(self, side: Side, names: list[str]) -> None:
        self.side, self.names = side, names
        self._numbers = {name: number for number, name in enumerate(names, start=1)}

    def __contains__(self, name: str | None) -> bool:
        return name in self._numbers

    def numbers(self, reviews: pa.Table) -> Int64Array:
        """Return the number of each review's user or item, or UNKNOWN."""
        return np.array([self._numbers.get(name, UNKNOWN) for name in reviews[self.side].to_pylist()], np.int64)


class IdEmbedding(nn.Embedding):
    def __init__(self, ids: Ids, width: int) -> None:
        super().__init__(len(ids.names) + 1, width)
        self.ids = ids
        nn.init.uniform_(self.weight, -0.01, 0.01)  # Small, so that a rare id stays close to no id.

    def forward(self, numbers: Tensor) -> Tensor:
        """Look the vectors up. In training a few ids are hidden, so that UNKNOWN's vector is learnt too."""
        if self.training:
            numbers = numbers.masked_fill(torch.rand(len(numbers), device=numbers.device) < UNKNOWN_SHARE, UNKNOWN)
        return super().forward(numbers)
