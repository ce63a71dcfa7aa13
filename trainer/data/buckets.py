"""Which reviews share a batch."""

import numpy as np

from schemas.ragged import starts_of
from trainer.data.text import Integers

_BATCHES_IN_A_POOL = 32


def by_length(lengths: Integers, steps: Integers, token_budget: int) -> list[Integers]:
    """Batches of about `token_budget` tokens, of reviews that take a like number of recurrent `steps`."""
    return _cut(np.argsort(steps, kind="stable"), lengths, token_budget)


def shuffled(lengths: Integers, steps: Integers, token_budget: int, random: np.random.Generator) -> list[Integers]:
    """The same, sorted only within random pools and then shuffled, so that no two epochs are alike."""
    order = random.permutation(len(lengths))
    pools = np.cumsum(lengths[order]) // (token_budget * _BATCHES_IN_A_POOL)
    batches = _cut(order[np.lexsort((steps[order], pools))], lengths, token_budget)
    return [batches[index] for index in random.permutation(len(batches))]


def _cut(order: Integers, lengths: Integers, token_budget: int) -> list[Integers]:
    """No review is cut: one that crosses the budget stays whole, in the batch where it starts."""
    starts = starts_of(lengths[order])
    return np.split(order, np.flatnonzero(np.diff(starts // token_budget)) + 1) if len(order) else []
