"""The clauses of an even sample of the reviews, for the findings that need their words.

A sentence row is one clause, with its tone, topics and problems. The ledger is the table of all reviews, and a review
goes by its row there.
"""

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
    """Return n, such that taking every nth review gives a sample of at most _MOST_REVIEWS."""
    return max(math.ceil(reviews / _MOST_REVIEWS), 1)


def sampled_rows(rows: pa.Table, first_review: int, step: int) -> pa.Table:
    """Return the sentence rows of every `step`th review, with a new column `review` for its ledger row.

    `rows` are those of consecutive reviews, of which the first is ledger row `first_review`.
    """
    reviews = first_review + review_numbers(rows)
    return rows.select(ROW_COLUMNS).append_column("review", pa.array(reviews)).filter(reviews % step == 0)


@dataclass(frozen=True)
class ClauseSample:
    rows: pa.Table  # Sentence rows, each with its `review`: a row of the ledger.
    read: int  # The reviews among them whose text could be read.
    is_whole: bool

    @classmethod
    def of(cls, parts: Iterable[pa.Table], step: int, read_rows: np.ndarray) -> Self:
        """Join the `parts` that `sampled_rows` gave. `read_rows` are all the reviews whose text could be read."""
        parts = list(parts) or [sampled_rows(tables.SENTENCES.empty_table(), 0, step)]
        return cls(pa.concat_tables(parts), int(np.count_nonzero(read_rows % step == 0)), is_whole=step == 1)
