"""Every review of a dataset, without its text."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas import tables
from schemas.arrays import BoolArray, Float64Array
from schemas.scale import RatingScale
from trainer.reporting.analysis.item_names import item_labels
from trainer.reporting.analysis.names import Names
from trainer.reporting.wording import ends

_LEAST_RECURRING_SHARE = 1 / 3  # Of the reviews that have a value, those that share it with another.


@dataclass(frozen=True)
class Ledger:
    """A row for each review, by whose number the whole analysis refers to it.

    The reviews that have a text come first, then the ratings that have none.
    """

    users: Names
    items: Names
    kept: dict[str, Names]  # The further columns that the user asked to --keep, if their values recur.
    ratings: Float64Array  # NaN where there is none.
    dates: NDArray[np.datetime64]  # NaT where there is none.
    scale: RatingScale  # Empty for input with no ratings.
    item_names: dict[str, str] = field(default_factory=dict)  # By id, where the input has one.

    @classmethod
    def of(cls, reviews: pa.Table, scale: RatingScale) -> Self:
        groups = {name: Names.of(reviews[name]) for name in tables.kept_columns(reviews)}
        return cls(
            users=Names.of(reviews["user_id"]),
            items=Names.of(reviews["item_id"]),
            kept={name: values for name, values in groups.items() if _has_recurring_values(values)},
            ratings=reviews["rating"].to_numpy(),
            dates=reviews["date"].to_numpy(),
            scale=scale,
        )

    def __len__(self) -> int:
        return len(self.ratings)

    @cached_property
    def item_labels(self) -> dict[str, str]:
        """By id: how each item is shown."""
        return dict(zip(self.items.names, item_labels(self.items.names, self.item_names), strict=True))

    @cached_property
    def is_rated(self) -> BoolArray:
        return ~np.isnan(self.ratings)

    @property
    def span(self) -> float:
        """From the bottom of the scale to its top."""
        low, high = ends(self.scale)
        return high - low

    @cached_property
    def heights(self) -> Float64Array:
        """[reviews]: each rating, from 0 at the bottom of the scale to 1 at its top."""
        low, high = ends(self.scale)
        return (self.ratings - low) / (high - low)


def _has_recurring_values(column: Names) -> bool:
    """Whether a column is worth grouping by: it has two values or more, and is no id or free text."""
    counts = column.sums()
    return len(column) >= 2 and bool(counts[counts > 1].sum() >= _LEAST_RECURRING_SHARE * counts.sum())
