"""How much lower a review is rated with each complaint, the others being equal."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from schemas.arrays import Float64Array
from trainer.reporting.analysis.names import Names

_LEAST_DEGREES_OF_FREEDOM = 20
_RIDGE = 1e-6  # What the data cannot tell gets a vast variance.


class Penalties(NamedTuple):
    values: Float64Array  # [subjects]
    covariance: Float64Array  # [subjects, subjects]


def rating_penalties(complaints: sparse.csr_array, ratings: Float64Array, users: Names) -> Penalties | None:
    """Regress the ratings on the complaints, and return how much each subject lowers a rating, with the covariance.

    `complaints` is [reviews, subjects], with 1 where a review has that problem or complains of that topic. The result
    is None where the reviews are too few.

    Harsh people both complain more and rate lower, so whoever wrote twice gets a separate level (a fixed effect), and
    is compared only with themselves. All the others share one level. Errors are clustered by author.
    """
    reviews, subjects = complaints.shape
    is_regular, authors = users.spread(users.sums()) >= 2, users.clusters()
    shape = authors.max(initial=0) + 1, reviews
    by_author = sparse.csr_array((np.ones(reviews), (authors, np.arange(reviews))), shape)
    sizes = by_author.sum(axis=1)
    # [authors]: the factor that turns a sum into a mean. It is 0 for those who share a level, so nothing is taken off.
    sum_to_mean = np.where(sizes >= 2, 1 / sizes.clip(min=1), 0)
    degrees_of_freedom = reviews - np.count_nonzero(sum_to_mean) - subjects - 1
    if degrees_of_freedom < _LEAST_DEGREES_OF_FREEDOM:
        return None

    def less_authors_mean(values: Float64Array) -> Float64Array:
        return values - (sum_to_mean * (by_author @ values))[authors]

    # The authors' levels are taken out of the normal equations, so that the design stays sparse.
    shared_level = sparse.csr_array(np.where(is_regular, 0.0, 1.0)[:, None])
    design = sparse.hstack([complaints, shared_level], format="csr")
    author_sums = by_author @ design
    gram = (design.T @ design - author_sums.T @ (author_sums * sum_to_mean[:, None])).toarray()
    inverse = np.linalg.inv(gram + _RIDGE * np.eye(subjects + 1))
    effects = inverse @ (design.T @ less_authors_mean(ratings))

    # The cluster-robust (sandwich) covariance.
    residuals = less_authors_mean(ratings - design @ effects)
    author_scores = by_author @ (design * residuals[:, None])
    small_sample_factor = 1 + (subjects + 1) / degrees_of_freedom
    covariance = inverse @ (author_scores.T @ author_scores).toarray() @ inverse * small_sample_factor
    # A rare complaint's few reviews may agree by chance, which fools the clustered errors.
    unclustered = inverse.diagonal() * max(residuals @ residuals / degrees_of_freedom, 1e-9)
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), unclustered))
    return Penalties(-effects[:subjects], covariance[:subjects, :subjects])
