"""Cutting a table of reviews into the batches that the model reads."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from schemas.arrays import Int64Array

_REVIEWS_AT_ONCE = 512


def in_parts(reviews: pa.Table) -> Iterator[tuple[Int64Array, pa.Table]]:
    """Each batch's row numbers, and its rows."""
    for start in range(0, reviews.num_rows, _REVIEWS_AT_ONCE):
        part = reviews.slice(start, _REVIEWS_AT_ONCE)
        yield np.arange(start, start + part.num_rows), part
