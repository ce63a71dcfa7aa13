"""The table of items by aspects, and its weakest cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trainer.data.text import Integers
from trainer.evaluation.metrics import Floats
from trainer.reporting.grid import Grid
from trainer.reporting.ledger import Ledger
from trainer.reporting.mentions import Mentions

ALL = 0
_WEAK_SPOTS = 6
FAINT, _STRONG = 0.04, 0.1  # As shares of the scale's span.


@dataclass(frozen=True)
class ItemTable:
    """Row ALL is every review. The items follow, the most reviewed first."""

    names: list[str]
    reviews: Integers  # [rows]
    means: Floats  # [rows]; NaN for an item that nobody rated
    corrected: Floats | None  # [rows]: had an average reviewer given each rating
    grid: Grid
    review_rows: Integers  # [reviews]: the row of each one's item, or -1
    span: float

    @classmethod
    def of(cls, ledger: Ledger, mentions: Mentions, leniency: Floats | None) -> Self:
        items, scale, aspects = ledger.items, ledger.scale, len(ledger.dataset.aspect_names)
        order = np.argsort(-items.sums(), kind="stable")
        reviews = np.append(len(ledger), items.sums()[order]).astype(np.int64)

        def means(ratings: Floats) -> Floats:
            found: Floats = np.append(np.nanmean(ratings), items.means(ratings)[order])
            return found.clip(scale.values[0], scale.values[-1])

        whole = Grid.of(mentions, np.zeros(len(ledger), np.int64), (1, aspects), scale, shrink=False)
        each = Grid.of(mentions, items.numbers, (len(items), aspects), scale)
        grid = Grid(*(np.concatenate([vars(whole)[name], values[order]]) for name, values in vars(each).items()))
        corrected = None if leniency is None else means(ledger.ratings - leniency)
        review_rows = np.append(np.argsort(order) + 1, -1)[items.numbers]
        names = ["All reviews", *(items.names[number] for number in order)]
        return cls(
            names, reviews, means(ledger.ratings), corrected, grid, review_rows, scale.values[-1] - scale.values[0]
        )

    def __len__(self) -> int:
        return len(self.names)

    def tones(self) -> Integers:
        """[rows, aspects], from -3 to 3. Beyond 1, the interval leaves out the aspect's average."""
        average = self.grid.scores[ALL]
        gaps = np.nan_to_num(self.grid.scores - average) / self.span
        is_clear = (self.grid.highs < average) | (self.grid.lows > average)
        strength = np.where(is_clear, 2 + (np.abs(gaps) > _STRONG), np.abs(gaps) > FAINT)
        tones: Integers = (np.sign(gaps) * strength).astype(np.int64)
        return tones

    def weak_spots(self) -> list[tuple[int, int]]:
        """Rows and aspects, one for an item: those whose whole interval is furthest below the aspect's average."""
        # Among many cells some clear the average by chance, so the gap must also be large enough to act on.
        matters = self.grid.scores < self.grid.scores[ALL] - FAINT * self.span
        gaps = np.where(matters, self.grid.highs - self.grid.lows[ALL], 0)
        rows = np.argsort(gaps.min(axis=1), kind="stable")[:_WEAK_SPOTS]
        return [(int(row), int(gaps[row].argmin())) for row in rows if gaps[row].min() < 0]
