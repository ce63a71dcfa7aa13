"""Whether an input's reviews are mostly those of an earlier one, judged by a small sketch of each.

A review's twin key is a hash of its user and its text.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from schemas.arrays import Int64Array
from schemas.dataset import Dataset

Sketch = list[int]  # The smallest twin keys, ascending. They are hashes, so that is a fair sample: a bottom-k sketch.

SKETCH_SIZE = 1_000
_LEAST_SHARED = 0.5


def sketch_of(parts: Iterable[Int64Array | Sequence[int]]) -> Sketch:
    """Return the SKETCH_SIZE smallest distinct keys of the parts, which are arrays of twin keys or other sketches."""
    smallest = np.zeros(0, np.int64)
    for keys in parts:
        smallest = np.union1d(smallest, np.asarray(keys, np.int64))[:SKETCH_SIZE]
    return list(smallest.tolist())


def sketch_dataset(dataset: Dataset) -> Sketch:
    shards = dataset.scan(dataset.names("reviews"), ["twin_key"], "sketching the reviews")
    return sketch_of(shard["twin_key"].to_numpy() for shard in shards)


def is_mostly_earlier(new: Sketch, earlier: Sketch) -> bool:
    """Whether at least half of the new reviews are among the earlier ones, as far as the sketches show."""
    # A full sketch says nothing of the keys above its last.
    comparable = [key for key in new if len(earlier) < SKETCH_SIZE or key <= earlier[-1]]
    return bool(comparable) and len(set(comparable) & set(earlier)) >= _LEAST_SHARED * len(comparable)
