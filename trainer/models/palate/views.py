"""An author's history as sums: how often they gave each rating, beside how often their texts suggested it.

A row is one of the author's other reviews. A view is one way to weigh the rows, from all of them alike to only those
that read like this review. A class is a rating's index in the scale, and a level is the rating mapped onto -2 to 2.

Every ratio is shrunk toward what no history gives, which is 0. Plain factors bring it to about the range of -2 to 2.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from schemas.arrays import Float32Array
from trainer.models.palate.evidence import Evidence
from trainer.models.palate.sums import sums_by_review

VIEWS = 4
# The widths of an AuthorSummary: so many features for each view, and two for which all rows count alike.
OVERALL, BY_CLASS = 3 * VIEWS + 2, 4 * VIEWS + 2
_LEAST_PROBABILITY = 0.02  # Added to the text's, so that one rating which it rules out does not swamp the rest.
_NOISE_PRIOR = 2  # In rows without surprise.


class AuthorSummary(NamedTuple):
    overall: Tensor  # [reviews, OVERALL]
    by_class: Tensor  # [reviews, BY_CLASS, classes]


def no_author(reviews: int, classes: int) -> AuthorSummary:
    return AuthorSummary(torch.zeros(reviews, OVERALL), torch.zeros(reviews, BY_CLASS, classes))


def summarise_author(
    text: Tensor, evidence: Evidence, gap: Float32Array, surprise: Float32Array, weights: Tensor, doubt: Tensor
) -> AuthorSummary:
    """Return the features of each review's author, as each view sees them.

    text      [reviews, classes]: the probabilities from the review's text alone
    gap       [rows]: how many levels the row's text is above the review's
    surprise  [rows]: how many levels the row's rating is above its text
    weights   [rows, views]: how much each row counts in each view
    doubt     [views, 1]: the strength of the shrinkage, in rows
    """
    classes = text.shape[1]
    # Of each row: its rating, one-hot; the probabilities from its text; and two columns for its surprise.
    facts = np.column_stack([evidence.given, evidence.text_probabilities, surprise, surprise * gap])
    sums = _sums_by_view(torch.from_numpy(facts), weights, evidence)  # [reviews, views, 2 classes + 2]
    given, suggested, surprises = sums.split_with_sizes([classes, classes, 2], dim=2)
    weight = given.sum(2, keepdim=True)  # [reviews, views, 1]: how many rows' worth each view sees
    half_total = weight / 2 + doubt  # A sum over this is twice its shrunk mean.
    trust = weight / half_total / 2  # From 0 with no history, toward 1 with a long one.
    mean_surprises = surprises / half_total  # [reviews, views, 2]: the surprise, and its trend with the gap
    excess = (given - suggested) / half_total  # [reviews, views, classes]
    half_doubt, this_text = doubt / 2, text[:, None] + _LEAST_PROBABILITY
    # Log ratios: how much more often each rating was given than the rows' texts suggested, and than this text does.
    over_their_texts = ((given + half_doubt) / (suggested + half_doubt)).log()
    over_this_text = ((given / this_text + doubt) / (weight + doubt)).log()
    plain = _unweighted(evidence, gap, surprise)
    return AuthorSummary(
        overall=torch.cat([mean_surprises.flatten(1), trust.flatten(1), plain.overall], dim=1),
        by_class=torch.cat([over_their_texts, over_this_text, excess, excess.cumsum(2), plain.by_class], dim=1),
    )


def _unweighted(evidence: Evidence, gap: Float32Array, surprise: Float32Array) -> AuthorSummary:
    """Return the features for which all rows count alike.

    Overall they are the history's length and its mean squared surprise. By class they are the mean gap, and its size.
    """
    counts, given = evidence.counts, evidence.given.T
    length = np.log1p(counts) / 3
    noise = sums_by_review(surprise**2, counts) / (counts + _NOISE_PRIOR)
    # [reviews, classes]: the mean gap of the rows that have each rating.
    class_gap = sums_by_review(given * gap, counts) / (sums_by_review(given, counts) + 1)
    overall, by_class = np.array([length, noise], np.float32), np.array([class_gap, np.abs(class_gap)])
    return AuthorSummary(torch.from_numpy(overall.T), torch.from_numpy(by_class.swapaxes(0, 1)))


def _sums_by_view(facts: Tensor, weights: Tensor, evidence: Evidence) -> Tensor:
    """Sum each review's `facts`, [rows, width], under each view's `weights`: [reviews, views, width].

    `embedding_bag` does so without making an array of [rows, views, width].
    """
    rows, starts = len(facts), evidence.counts.cumsum() - evidence.counts
    # One bag for each view and review.
    members = torch.from_numpy(np.concatenate([np.arange(rows)] * VIEWS))
    offsets = torch.from_numpy((rows * np.arange(VIEWS)[:, None] + starts).ravel())
    sums = functional.embedding_bag(members, facts, offsets, mode="sum", per_sample_weights=weights.T.flatten())
    return sums.view(VIEWS, len(starts), -1).transpose(0, 1)
