"""Which reviews the page holds, where it has no room for all.

The reviews are shuffled once, and every cell takes its first members in that order. So each cell's sample is a simple
random one, and cells share as many reviews as they can. A cell's part grows as the root of its size.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from schemas.arrays import Float64Array, Int64Array

_FIRST_MEMBER = 0.25  # It costs so much of what each later one does: a cell with nothing to show is the worst.
_LEADING_WEIGHT = 5


@dataclass(frozen=True)
class Draw:
    places: Int64Array  # [reviews]: each one's place in the shuffle
    wanted: Int64Array  # All the reviews, in the order in which they deserve room.

    @classmethod
    def of(
        cls, count: int, subjects: Iterable[Int64Array], groupings: Sequence[Int64Array], leading: Iterable[Int64Array]
    ) -> Self:
        """A cell is all reviews or one subject's, whole or in one group. `groupings` has each review's groups.

        The `leading` cells, which the findings rest on, get more, as does each subject as a whole.
        """
        places, costs = np.random.default_rng(0).permutation(count), np.full(count, np.inf)

        def offer(members: Int64Array, groupings: Sequence[Int64Array]) -> None:
            """Lowers each member's cost to the least that one of its cells here asks."""
            members = members[np.argsort(places[members])]
            offers = [_costs(grouping[members]) for grouping in groupings]
            offers.append(_costs(np.zeros(len(members), np.int64)) / _LEADING_WEIGHT)
            costs[members] = np.minimum.reduce([costs[members], *offers])

        offer(np.arange(count), groupings)
        for members in subjects:
            offer(members, groupings)
        for members in leading:
            offer(members, [])
        return cls(places, np.lexsort((places, costs)))


def _costs(cells: Int64Array) -> Float64Array:
    """For reviews in shuffled order: each one's rank in its cell, over the root of the cell's size."""
    order = np.argsort(cells, kind="stable")
    _, starts, sizes = np.unique(cells[order], return_index=True, return_counts=True)
    costs = np.empty(len(cells))
    ranks = np.arange(len(cells)) - np.repeat(starts, sizes)
    costs[order] = (ranks + _FIRST_MEMBER) / np.sqrt(np.repeat(sizes, sizes))
    return costs
