"""How generously an author rated their other reviews."""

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
    """Map rating classes evenly onto the head's scale, from -2 to 2."""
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
    """For each row, how far above the average its author's other ratings in its fold are, shrunk toward zero."""
    rows = rows._replace(user_id=within(rows.user_id, folds))
    order = np.argsort(rows.user_id)
    authors, result = rows.user_id[order], np.zeros(len(order), np.float32)
    cuts = np.unique(authors.searchsorted(authors[_ROWS_AT_ONCE::_ROWS_AT_ONCE]))  # No author's rows are parted.
    for part in with_progress(np.split(order, cuts), "weighing the authors' leniency"):
        # Whole numbers, so that taking a row's own rating from its author's total leaves no trace of it.
        keys, values = rows.take(part), np.column_stack([classes[part], np.ones(len(part))])
        totals, counts = sums_of_others(keys, keys, values, by_time=by_time).T
        result[part] = (levels(totals / counts.clip(min=1), class_count) - average) * counts / (counts + _PRIOR_RATINGS)
    return result
