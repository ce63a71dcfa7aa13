"""A fair draw of whole reviews, of bounded size, from any number of them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.ragged import lengths_and_values, owners_of
from trainer.tone import clauses

COLUMNS = [*clauses.COLUMNS, "review_id", "user_id", "twin_key"]
_REVIEW_BYTES = 20  # What a review costs beside its text.


class Draw:
    """The reviews with the lowest hashes, as many as fit. The order in which they are offered changes nothing."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._cutoff = np.iinfo(np.int64).max  # The hash of the first review that did not fit.
        self.parts: list[pa.Table] = []  # One table, once any was offered.

    def offer(self, reviews: pa.Table) -> None:
        reviews = reviews.filter(reviews["twin_key"].to_numpy() < self._cutoff)
        reviews = in_order(pa.concat_tables([*self.parts, reviews]))
        counts, sentences = lengths_and_values(reviews["sentences"])
        sizes = _REVIEW_BYTES + np.bincount(owners_of(counts), pc.binary_length(sentences).to_numpy(), len(reviews))
        fitting = int(np.searchsorted(sizes.cumsum(), self._most_bytes, side="right"))
        if fitting < len(reviews):
            self._cutoff = reviews["twin_key"][fitting].as_py()
        self.parts = [reviews.filter(reviews["twin_key"].to_numpy() < self._cutoff)]


def in_order(reviews: pa.Table) -> pa.Table:
    return reviews.sort_by([("twin_key", "ascending"), ("review_id", "ascending")])
