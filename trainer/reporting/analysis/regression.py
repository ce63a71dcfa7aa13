"""How much lower a review is rated with each complaint, the others being equal."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from schemas.arrays import Float64Array
from trainer.reporting.analysis.ledger import Names

_LEAST_FREEDOM = 20
_RIDGE = 1e-6  # What the data cannot tell gets a vast variance.


class Penalties(NamedTuple):
    values: Float64Array  # [subjects]
    covariance: Float64Array


def rating_penalties(complaints: sparse.csr_array, ratings: Float64Array, users: Names) -> Penalties | None:
    """Least squares on the [reviews, subjects] complaints. None where the reviews are too few.

    Harsh people both complain more and rate lower, so whoever wrote twice gets a separate level (a fixed effect), and
    is compared only with themselves. All the others share one level. Errors are clustered by author.
    """
    reviews, subjects = complaints.shape
    is_regular, authors = users.spread(users.sums()) >= 2, users.clusters()
    shape = authors.max(initial=0) + 1, reviews
    by_author = sparse.csr_array((np.ones(reviews), (authors, np.arange(reviews))), shape)
    sizes = by_author.sum(axis=1)
    sum_to_mean = np.where(sizes >= 2, 1 / sizes.clip(min=1), 0)  # 0 for those who share a level.
    freedom = reviews - np.count_nonzero(sum_to_mean) - subjects - 1
    if freedom < _LEAST_FREEDOM:
        return None

    def less_authors_mean(values: Float64Array) -> Float64Array:
        return values - (sum_to_mean * (by_author @ values))[authors]

    design = sparse.hstack([complaints, sparse.csr_array(1.0 * ~is_regular[:, None])], format="csr")
    author_sums = by_author @ design
    gram = (design.T @ design - author_sums.T @ (author_sums * sum_to_mean[:, None])).toarray()
    inverse = np.linalg.inv(gram + _RIDGE * np.eye(subjects + 1))
    effects = inverse @ (design.T @ less_authors_mean(ratings))

    residuals = less_authors_mean(ratings - design @ effects)
    author_scores = by_author @ (design * residuals[:, None])
    covariance = inverse @ (author_scores.T @ author_scores).toarray() @ inverse * (1 + (subjects + 1) / freedom)
    # A rare complaint's few reviews may agree by chance, which fools the clustered errors.
    unclustered = inverse.diagonal() * max(residuals @ residuals / freedom, 1e-9)
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), unclustered))
    return Penalties(-effects[:subjects], covariance[:subjects, :subjects])
