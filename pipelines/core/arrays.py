"""Hashes that are the same in every process."""

from collections.abc import Iterable

import numpy as np
import xxhash

from schemas.arrays import FloatArray, Int64Array, IntArray


def stable_hashes(values: Iterable[str], seed: int = 0) -> Int64Array:
    """Return a 63-bit hash of each string. The 64th bit is dropped, so that no hash is negative as an int64."""
    digests = np.fromiter((xxhash.xxh3_64_intdigest(value.encode(), seed) for value in values), np.uint64)
    return (digests >> np.uint64(1)).astype(np.int64)


def hash_fractions(hashes: IntArray) -> FloatArray:
    """Map the results of `stable_hashes` onto numbers that are spread evenly from 0 to 1."""
    return hashes / 2.0**63
