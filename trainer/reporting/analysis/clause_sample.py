"""The clauses of an even sample of the reviews, for the findings that need their words."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from schemas import tables
from trainer.labelling.rows import review_numbers
from trainer.reporting.analysis.mentions import ROW_COLUMNS

_MOST_REVIEWS = 12_000  # A phrase in one review of a hundred is then counted to within a fifth.


def sampling_step(reviews: int) -> int:
    """One review in so many is taken."""
    return max(math.ceil(reviews / _MOST_REVIEWS), 1)


def sampled_rows(rows: pa.Table, first_review: int, step: int) -> pa.Table:
    """Picks from the sentence rows of reviews that follow each other in the ledger, and adds each one's `review`."""
    reviews = first_review + review_numbers(rows)
    return rows.select(ROW_COLUMNS).append_column("review", pa.array(reviews)).filter(reviews % step == 0)


@dataclass(frozen=True)
class ClauseSample:
    rows: pa.Table  # Sentence rows, each with its `review`: a row of the ledger.
    read: int  # The reviews among them whose text could be read.
    is_whole: bool

    @classmethod
    def of(cls, parts: Iterable[pa.Table], step: int, read_rows: np.ndarray) -> Self:
        """`parts` come from `sampled_rows`, and `read_rows` are all the reviews whose text could be read."""
        parts = list(parts) or [sampled_rows(tables.SENTENCES.empty_table(), 0, step)]
        return cls(pa.concat_tables(parts), int(np.count_nonzero(read_rows % step == 0)), is_whole=step == 1)
