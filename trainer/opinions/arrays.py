"""Types and small array functions that the package shares."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import Float32Array, FloatArray

Files = dict[str, bytes]  # Each file's content, by its name.
ReadFile = Callable[[str], bytes]

_ROWS_IN_CACHE = 512


def unit_length(vectors: FloatArray) -> Float32Array:
    """Scale each vector, along the last axis, to length 1. A vector of zeros is left as it is."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(norms, 1e-12)).astype(np.float32, copy=False)


def pack_arrays(**arrays: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_arrays(data: bytes) -> dict[str, NDArray[Any]]:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return dict(arrays)


def rowwise_product(rows: Float32Array, matrix: Float32Array) -> Float32Array:
    """Return `rows @ matrix`, computed in double precision and then rounded to single.

    In single precision, BLAS rounds a row differently by its place in the batch. A clause's result must not depend on
    the clauses beside it.
    """
    doubles, product = matrix.astype(np.float64), np.empty((len(rows), *matrix.shape[1:]), np.float32)
    for start in range(0, len(rows), _ROWS_IN_CACHE):
        block = slice(start, start + _ROWS_IN_CACHE)
        product[block] = rows[block].astype(np.float64) @ doubles
    return product
