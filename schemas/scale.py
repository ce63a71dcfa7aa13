"""The ratings that a dataset allows, and their class numbers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from schemas.arrays import BoolArray, Int64Array

UNRATED = -1


@dataclass(frozen=True)
class RatingScale:
    values: tuple[float, ...]  # Ascending. Class i is values[i]. Empty where no review has a rating.

    def __len__(self) -> int:
        return len(self.values)

    def __str__(self) -> str:
        if not self.values:
            return "none"
        step = self.values[1] - self.values[0]
        steps = "" if step == 1 else f" in steps of {step:g}"
        return f"{self.values[0]:g} to {self.values[-1]:g}{steps}"

    def holds(self, ratings: ArrayLike) -> BoolArray:
        """Whether each rating lies on the scale, at a step or between two."""
        given = np.asarray(ratings, dtype=np.float64)
        return (min(self.values, default=np.inf) <= given) & (given <= max(self.values, default=-np.inf))

    def classes(self, ratings: ArrayLike) -> Int64Array:
        """Return each rating's class: that of its nearest step, the higher of two as near, or UNRATED if missing."""
        given, values = np.asarray(ratings, dtype=np.float64), np.array(self.values)
        tolerance = 1e-5  # A float32 column holds 4.1 as 4.0999999.
        midpoints = (values[1:] + values[:-1]) / 2
        nearest = np.searchsorted(midpoints, given + tolerance)
        return np.where(np.isnan(given), UNRATED, nearest)
