"""Intervals and paired tests. One user's reviews are not independent, so the bootstrap draws whole users."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import special

from schemas.arrays import Float64Array, Int64Array

DRAWS = 10_000
_CELLS_AT_ONCE = 2_000_000


def user_clusters(user_ids: pa.ChunkedArray) -> Int64Array:
    """Each row's cluster, numbered from 0. An anonymous review is a cluster of its own."""
    users = user_ids.combine_chunks().dictionary_encode()
    clusters: Int64Array = users.indices.fill_null(-1).to_numpy().astype(np.int64)
    anonymous = clusters < 0
    clusters[anonymous] = len(users.dictionary) + np.arange(anonymous.sum())
    return clusters


def bootstrap_means(values: Float64Array, clusters: Int64Array) -> Float64Array:
    """From [rows, columns] to the columns' means in each draw, [DRAWS, columns].

    The draws depend on the clusters alone, so two models' results on the same rows are paired.
    """
    sizes = np.bincount(clusters)
    sums = np.column_stack([np.bincount(clusters, weights=column) for column in values.T])
    random, step, means = np.random.default_rng(0), max(_CELLS_AT_ONCE // len(sizes), 1), []
    for first in range(0, DRAWS, step):
        drawn = random.integers(len(sizes), size=(min(step, DRAWS - first), len(sizes)))
        times = np.array([np.bincount(draw, minlength=len(sizes)) for draw in drawn], np.float64)
        means.append(times @ sums / (times @ sizes)[:, None])
    return np.concatenate(means)


def interval(draws: Float64Array) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)


def bootstrap_p(differences: Float64Array) -> float:
    """Two-sided, from each draw's difference between two models."""
    rarer = min((differences <= 1e-12).sum(), (differences >= -1e-12).sum())
    return min(1.0, 2 * (int(rarer) + 1) / (len(differences) + 1))


def paired_t_p(differences: Float64Array) -> float:
    """Two-sided, from each row's difference between two models."""
    if len(differences) < 2 or not differences.any():
        return 1.0
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    return float(2 * special.stdtr(len(differences) - 1, -abs(differences.mean()) / error)) if error else 0.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, corrected for the number of comparisons by Holm's step-down method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected.tolist()
