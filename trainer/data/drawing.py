"""Drawing a sample of reviews by their hash, so that neither their order nor their files change the draw.

The hash is the `twin_key` column, of user and text. Some of its bits put each review in one of many buckets, and a draw
takes the lowest buckets.
"""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import Int64Array
from schemas.dataset import Dataset

_KEY_BITS = 63  # From the lowest up, a twin key has the skipped bits, then its bucket's, then the tie bits.
_SKIPPED_BITS = 8
_BUCKETS = 2**20
_TIE_BITS = 35  # They order the reviews within a bucket.


def drawn_reviews(dataset: Dataset, shards: Sequence[str], columns: Sequence[str], share: float) -> pa.Table:
    """Return these columns of about that share of the shards' reviews, without those pasted from another."""
    parts = []
    for shard in dataset.scan(shards, list(dict.fromkeys([*columns, "twin_key", "copy_of"])), "drawing a sample"):
        is_drawn = _buckets(shard) < share * _BUCKETS
        is_original = shard["copy_of"].is_null().to_numpy()
        parts.append(shard.filter(is_drawn & is_original))
    return pa.concat_tables(parts)


def draw_ranks(reviews: pa.Table) -> Int64Array:
    """Return [reviews]: a key that sorts them by bucket, then within it. Draws take the lowest, so they are nested."""
    ties = reviews["twin_key"].to_numpy() >> (_KEY_BITS - _TIE_BITS)
    ranks: Int64Array = (_buckets(reviews) << _TIE_BITS) + ties
    return ranks


def in_draw_order(reviews: pa.Table) -> pa.Table:
    """Sort the reviews so that any first few are a fair sample."""
    keys = pa.table({"rank": draw_ranks(reviews), "review_id": reviews["review_id"]})
    return reviews.take(pc.sort_indices(keys, [("rank", "ascending"), ("review_id", "ascending")]))


def _buckets(reviews: pa.Table) -> Int64Array:
    buckets: Int64Array = (reviews["twin_key"].to_numpy() >> _SKIPPED_BITS) % _BUCKETS
    return buckets
