"""The TF-IDF weighting of the rating models: a smoothed IDF, sublinear counts, and rows of unit length.

These are the formulas of scikit-learn's `TfidfTransformer`. It needs the whole matrix to fit, and importing it would
slow the start of scoring. Each model numbers its n-grams in its own way, which its stored weights fix.
"""

import numpy as np

from schemas.arrays import Float32Array, IntArray


def inverse_document_frequencies(document_counts: IntArray, documents: int) -> Float32Array:
    """Return each feature's smoothed IDF, given how many of the `documents` have it."""
    idf: Float32Array = (1 + np.log((1 + documents) / (1 + document_counts))).astype(np.float32)
    return idf


def tfidf(counts: IntArray | Float32Array, idf: Float32Array, rows: IntArray) -> Float32Array:
    """Return the TF-IDF values of a sparse matrix's entries, with each row scaled to unit length.

    Each argument is [entries]: the entry's count, its feature's IDF, and its row.
    """
    values: Float32Array = (1 + np.log(counts, dtype=np.float32)) * idf
    row_lengths = np.sqrt(np.bincount(rows, values**2))
    values /= row_lengths.clip(min=1e-6)[rows]
    return values
