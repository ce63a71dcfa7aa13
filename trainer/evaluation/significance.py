"""Intervals and paired tests. One user's reviews are not independent, so the bootstrap draws whole users."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import special

from schemas.arrays import Float64Array, Int64Array

DRAWS = 10_000
_CELLS_AT_ONCE = 2_000_000  # Draws times clusters. It bounds memory.
_TIE = 1e-12  # A smaller difference is rounding.


def user_clusters(user_ids: pa.ChunkedArray) -> Int64Array:
    """Each row's cluster, numbered from 0. An anonymous review is a cluster of its own."""
    users = user_ids.combine_chunks().dictionary_encode()
    clusters: Int64Array = users.indices.fill_null(-1).to_numpy().astype(np.int64)
    anonymous = clusters < 0
    clusters[anonymous] = len(users.dictionary) + np.arange(anonymous.sum())
    return clusters


def bootstrap_means(values: Float64Array, clusters: Int64Array) -> Float64Array:
    """Return the means of the columns of `values` in each bootstrap draw of clusters, [DRAWS, columns].

    `values` is [rows, columns], and `clusters` has each row's cluster. A draw picks as many clusters as there are, with
    replacement. The draws depend on the clusters alone, so two models' results on the same rows are paired.
    """
    cluster_sizes = np.bincount(clusters)
    sums = np.column_stack([np.bincount(clusters, weights=column) for column in values.T])  # [clusters, columns]
    random = np.random.default_rng(0)
    draws_at_once = max(_CELLS_AT_ONCE // len(cluster_sizes), 1)
    means = []
    for first in range(0, DRAWS, draws_at_once):
        drawn = random.integers(len(cluster_sizes), size=(min(draws_at_once, DRAWS - first), len(cluster_sizes)))
        times_drawn = np.array([np.bincount(draw, minlength=len(cluster_sizes)) for draw in drawn], np.float64)
        means.append(times_drawn @ sums / (times_drawn @ cluster_sizes)[:, None])
    return np.concatenate(means)


def interval(draws: Float64Array) -> tuple[float, float]:
    """Return the 95% percentile interval of some bootstrap draws."""
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)


def bootstrap_p(differences: Float64Array) -> float:
    """Return the two-sided p-value of two models' difference, from its value in each bootstrap draw.

    It is twice the share of the draws that fall on the rarer side of 0. One draw is added, so that it is never 0.
    """
    on_rarer_side = int(min((differences <= _TIE).sum(), (differences >= -_TIE).sum()))
    return min(1.0, 2 * (on_rarer_side + 1) / (len(differences) + 1))


def paired_t_p(differences: Float64Array) -> float:
    """Return the two-sided p-value of a paired t-test, from two models' difference on each row."""
    if len(differences) < 2 or not differences.any():
        return 1.0
    standard_error = differences.std(ddof=1) / np.sqrt(len(differences))
    if standard_error == 0:
        return 0.0
    t_statistic = abs(differences.mean()) / standard_error
    return float(2 * special.stdtr(len(differences) - 1, -t_statistic))


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, corrected for the number of comparisons by Holm's step-down method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)  # The smallest by n, the next by n - 1, ...
    corrected[order] = np.maximum.accumulate(scaled).clip(max=1)
    return corrected.tolist()
