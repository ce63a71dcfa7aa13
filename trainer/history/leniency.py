"""How generously an author rated their other reviews."""

from typing import Any

import numpy as np

from schemas.scale import RatingScale
from trainer.data.text import Floats, Integers
from trainer.history.lookup import MOST_BY_AUTHOR
from trainer.history.store import History


def levels(classes: Any, class_count: int) -> Any:
    """Classes on the head's own scale, from -2 to 2."""
    return classes * (4 / (class_count - 1)) - 2


def leniencies(history: History, scale: RatingScale, folds: Integers) -> Floats:
    """For each stored row, how far above the average its author's other ratings are, shrunk toward zero."""
    above = levels(scale.classes(history.stored["rating"].to_numpy()), len(scale))
    result = np.zeros(len(above), np.float32)
    average = round(above.mean(), 1)  # Coarse, so that no single rating shows in it.
    for row, others in enumerate(history.rows("user_id", history.stored, limit=MOST_BY_AUTHOR)):
        others = others[folds[others] == folds[row]]
        result[row] = (above[others].sum() - len(others) * average) / (len(others) + 3)
    return result
