"""A fair draw of whole reviews, of bounded size, from any number of them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.ragged import lengths_and_values, owners_of
from trainer.data.drawing import draw_ranks, in_draw_order
from trainer.tone import clauses

COLUMNS = [*clauses.COLUMNS, "sentence_parts", "review_id", "user_id", "twin_key"]
# Of text. The encoder reads about 40% of it, and these bound its time. A month of 600 hotel reviews just fits.
BASELINE_BYTES = 1_500_000
RECENT_BYTES = 600_000
_REVIEW_BYTES = 20  # What a review costs beside its text.


class Draw:
    """Keeps a random sample of the reviews that are added to it, as large as fits in `most_bytes`.

    Each review has a pseudo-random rank, made from hashes, and the sample is those of the lowest ranks. So the order in
    which reviews are added changes nothing.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._cutoff = np.iinfo(np.int64).max  # The rank of the first review that did not fit.
        self._drawn: pa.Table | None = None

    @property
    def reviews(self) -> pa.Table:
        assert self._drawn is not None, "Nothing was added."
        return self._drawn

    def add(self, reviews: pa.Table) -> None:
        """Merge these reviews into the sample, and drop those of the highest ranks until it fits again."""
        reviews = reviews.filter(draw_ranks(reviews) < self._cutoff)
        if self._drawn is not None:
            reviews = pa.concat_tables([self._drawn, reviews])
        reviews = in_draw_order(reviews)  # The lowest rank first.
        fitting = int(np.searchsorted(_sizes(reviews).cumsum(), self._most_bytes, side="right"))  # How many fit.
        ranks = draw_ranks(reviews)
        if fitting < len(reviews):
            self._cutoff = ranks[fitting]
        self._drawn = reviews.filter(ranks < self._cutoff)


def _sizes(reviews: pa.Table) -> np.ndarray:
    """Return the bytes that each review counts for."""
    sentence_counts, sentences = lengths_and_values(reviews["sentences"])
    review_of_sentence, sentence_bytes = owners_of(sentence_counts), pc.binary_length(sentences).to_numpy()
    return _REVIEW_BYTES + np.bincount(review_of_sentence, sentence_bytes, len(reviews))
