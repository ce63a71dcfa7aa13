"""Which reviews the page holds, where it has no room for all.

A cell is a set of reviews that a reader may open, such as those with one problem at one item. The reviews are shuffled
once, and every cell takes its first members in that order. So each cell's sample is a simple random one, and cells
share as many reviews as they can. A cell's part grows as the root of its size.

This is done by giving each review a cost in each of its cells. The reviews with the lowest cost in any get room first.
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
        """Put `count` reviews in the order in which they deserve room.

        subjects   for each problem, topic or the like, the reviews that have it
        groupings  for each way to group the reviews, such as by item or by month, the group of every review
        leading    for each of the main findings, the reviews that it rests on

        Each subject is a cell, and so is its part in each group. The same goes for all reviews together. Whole subjects
        and the `leading` cells get more room than the parts.
        """
        places, costs = np.random.default_rng(0).permutation(count), np.full(count, np.inf)

        def add_cells(members: Int64Array, groupings: Sequence[Int64Array]) -> None:
            """Make cells of these reviews, whole and by group, and lower each one's cost to its least in any."""
            members = members[np.argsort(places[members])]
            in_groups = [_costs(grouping[members]) for grouping in groupings]
            in_whole = _costs(np.zeros(len(members), np.int64)) / _LEADING_WEIGHT
            costs[members] = np.minimum.reduce([costs[members], *in_groups, in_whole])

        add_cells(np.arange(count), groupings)
        for members in subjects:
            add_cells(members, groupings)
        for members in leading:
            add_cells(members, [])
        return cls(places, np.lexsort((places, costs)))


def _costs(cells: Int64Array) -> Float64Array:
    """Return each review's cost: its rank in its cell, over the root of the cell's size.

    `cells` has the cell of each review, and the reviews are in shuffled order.
    """
    order = np.argsort(cells, kind="stable")
    _, starts, sizes = np.unique(cells[order], return_index=True, return_counts=True)
    costs = np.empty(len(cells))
    ranks = np.arange(len(cells)) - np.repeat(starts, sizes)
    costs[order] = (ranks + _FIRST_MEMBER) / np.sqrt(np.repeat(sizes, sizes))
    return costs
