"""The types of arrays, and hashes that are the same in every process."""

from collections.abc import Iterable

import numpy as np
import xxhash
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating]


def stable_hashes(values: Iterable[str], seed: int = 0) -> NDArray[np.int64]:
    """Non-negative 63-bit hashes."""
    digests = np.fromiter((xxhash.xxh3_64_intdigest(value.encode(), seed) for value in values), np.uint64)
    return (digests >> np.uint64(1)).astype(np.int64)


def hash_fractions(hashes: Ints) -> Floats:
    """Hashes spread evenly from 0 to 1."""
    return hashes / 2.0**63
