"""Which reviews share a batch."""

import numpy as np

from schemas.arrays import Int64Array
from schemas.ragged import starts_of

_BATCHES_IN_A_POOL = 32


def by_length(lengths: Int64Array, steps: Int64Array, token_budget: int) -> list[Int64Array]:
    """Split the reviews into batches of about `token_budget` tokens, and return each batch's rows.

    `lengths` is each review's number of tokens, and `steps` the time steps that a recurrent layer needs for it. Reviews
    with like `steps` share a batch, since a batch takes as many as its longest.
    """
    return _cut(np.argsort(steps, kind="stable"), lengths, token_budget)


def shuffled(
    lengths: Int64Array, steps: Int64Array, token_budget: int, random: np.random.Generator
) -> list[Int64Array]:
    """Return batches as `by_length` does, but sorted only within random pools, so that no two epochs are alike."""
    order = random.permutation(len(lengths))
    pools = np.cumsum(lengths[order]) // (token_budget * _BATCHES_IN_A_POOL)
    by_pool_then_steps = order[np.lexsort((steps[order], pools))]
    batches = _cut(by_pool_then_steps, lengths, token_budget)
    return [batches[index] for index in random.permutation(len(batches))]


def _cut(order: Int64Array, lengths: Int64Array, token_budget: int) -> list[Int64Array]:
    """Split `order` after every `token_budget` tokens. A review stays whole, in the batch where it starts."""
    if len(order) == 0:
        return []
    batch_numbers = starts_of(lengths[order]) // token_budget
    return np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1)
