"""Which reviews share a batch."""

import numpy as np

from schemas.arrays import Int64Array
from schemas.ragged import starts_of

_BATCHES_IN_A_POOL = 32


def by_length(lengths: Int64Array, steps: Int64Array, token_budget: int) -> list[Int64Array]:
    """Batches of about `token_budget` tokens, of reviews that take a like number of recurrent `steps`."""
    return _cut(np.argsort(steps, kind="stable"), lengths, token_budget)


def shuffled(
    lengths: Int64Array, steps: Int64Array, token_budget: int, random: np.random.Generator
) -> list[Int64Array]:
    """The same, sorted only within random pools and then shuffled, so that no two epochs are alike."""
    order = random.permutation(len(lengths))
    pools = np.cumsum(lengths[order]) // (token_budget * _BATCHES_IN_A_POOL)
    batches = _cut(order[np.lexsort((steps[order], pools))], lengths, token_budget)
    return [batches[index] for index in random.permutation(len(batches))]


def _cut(order: Int64Array, lengths: Int64Array, token_budget: int) -> list[Int64Array]:
    """No review is cut: one that crosses the budget stays whole, in the batch where it starts."""
    starts = starts_of(lengths[order])
    return np.split(order, np.flatnonzero(np.diff(starts // token_budget)) + 1) if len(order) else []
