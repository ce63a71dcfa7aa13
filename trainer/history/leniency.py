"""Leniency: how generously an author rated their other reviews.

It is measured in levels, which are ratings mapped onto a scale from -2 to 2. A class is a rating's index in the user's
scale. A layer is one table of the history.
"""

from typing import Any

import numpy as np

from schemas.arrays import Float32Array, Int64Array
from schemas.progress import with_progress
from schemas.scale import RatingScale
from trainer.history.index import Layer, within
from trainer.history.keys import Keys
from trainer.history.sums import sums_of_others

_ROWS_AT_ONCE = 50_000
_PRIOR_RATINGS = 3  # A leniency is shrunk as if its author had given so many more, all of them average.


def levels(classes: Any, class_count: int) -> Any:
    """Map rating classes evenly onto levels, from -2 to 2."""
    return classes * (4 / (class_count - 1)) - 2


def average_level(layer: Layer, scale: RatingScale) -> float:
    """Return the mean level of a layer's ratings, rounded so that no single rating shows in it."""
    ratings, counts = layer.rating_counts
    return round(float(np.average(levels(scale.classes(ratings), len(scale)), weights=counts)), 1)


def leniencies(stored: Layer, scale: RatingScale, folds: Int64Array, *, by_time: bool) -> Float32Array:
    """Return the leniency of each of a history's stored rows, as `leniencies_of` defines it."""
    classes, average = scale.classes(stored.column("rating")), average_level(stored, scale)
    return leniencies_of(stored.keys, classes, folds, len(scale), average, by_time=by_time)


def leniencies_of(
    rows: Keys, classes: Int64Array, folds: Int64Array, class_count: int, average: float, *, by_time: bool
) -> Float32Array:
    """For each row, return how far above `average` its author's other ratings in its fold are, shrunk toward zero.

    `classes` and `folds` have one entry for each row. With `by_time`, later ratings do not count.
    """
    rows = rows._replace(user_id=within(rows.user_id, folds))  # An author counts as another in each fold.
    order = np.argsort(rows.user_id)
    authors, result = rows.user_id[order], np.zeros(len(order), np.float32)
    # Work in parts, to bound the memory. Each cut moves back to an author's first row, so their rows stay together.
    cuts = np.unique(authors.searchsorted(authors[_ROWS_AT_ONCE::_ROWS_AT_ONCE]))
    for part in with_progress(np.split(order, cuts), "weighing the authors' leniency"):
        # Whole numbers, so that taking a row's own rating from its author's total leaves no trace of it.
        keys, values = rows.take(part), np.column_stack([classes[part], np.ones(len(part))])
        totals, counts = sums_of_others(keys, keys, values, by_time=by_time).T
        mean_levels = levels(totals / counts.clip(min=1), class_count)
        result[part] = (mean_levels - average) * counts / (counts + _PRIOR_RATINGS)
    return result
