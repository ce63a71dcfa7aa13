"""Sums over exactly the rows that `History.rows` gives for each review's author, without listing those."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from trainer.history.keys import Keys
from trainer.history.store import History, RowNumbers
from trainer.history.sums import sums_of_others


def author_sums(
    reviews: pa.Table, history: History, values_at: Callable[[RowNumbers], NDArray[Any]], *, earlier_only: bool = False
) -> NDArray[np.float64]:
    """[reviews, width], where `values_at` gives [rows, width] for rows of the history."""
    asked = Keys.of(reviews)
    rows, keys = history.all_of("user_id", asked.user_id)
    return sums_of_others(asked, keys, values_at(rows), by_time=history.by_time, earlier_only=earlier_only)
