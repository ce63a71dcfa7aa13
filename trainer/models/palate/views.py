"""An author's history as sums: how often they gave each rating, beside how often their texts promised it.

Each view weighs the history's rows in its own way, from all of them alike to only those that read like this review.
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
    """`text` is [reviews, classes], as probabilities, and `weights` [rows, views].

    `gap` and `surprise`, [rows], say in levels how far a row's text is above this review's, and its rating above
    its text. `doubt`, [views, 1], is the weight in rows that the text keeps against the history.
    """
    classes = text.shape[1]
    facts = np.column_stack([evidence.given, evidence.text_probabilities, surprise, surprise * gap])
    sums = _sums_by_view(torch.from_numpy(facts), weights, evidence)  # [reviews, views, 2 classes + 2]
    given, promised, surprises = sums.split_with_sizes([classes, classes, 2], dim=2)
    weight = given.sum(2, keepdim=True)  # [reviews, views, 1]
    half_total = weight / 2 + doubt
    trust = weight / half_total / 2
    mean_surprises = surprises / half_total  # [reviews, views, 2]: the surprise, and its trend with the gap
    excess = (given - promised) / half_total  # [reviews, views, classes]
    half_doubt, this_text = doubt / 2, text[:, None] + _LEAST_PROBABILITY
    over_their_texts = ((given + half_doubt) / (promised + half_doubt)).log()
    over_this_text = ((given / this_text + doubt) / (weight + doubt)).log()
    plain = _unweighted(evidence, gap, surprise)
    return AuthorSummary(
        overall=torch.cat([mean_surprises.flatten(1), trust.flatten(1), plain.overall], dim=1),
        by_class=torch.cat([over_their_texts, over_this_text, excess, excess.cumsum(2), plain.by_class], dim=1),
    )


def _unweighted(evidence: Evidence, gap: Float32Array, surprise: Float32Array) -> AuthorSummary:
    """The last two of each part, for which all rows count alike."""
    counts, given = evidence.counts, evidence.given.T
    length = np.log1p(counts) / 3
    noise = sums_by_review(surprise**2, counts) / (counts + _NOISE_PRIOR)
    # [reviews, classes]: the mean gap of the rows that have each rating.
    class_gap = sums_by_review(given * gap, counts) / (sums_by_review(given, counts) + 1)
    overall, by_class = np.array([length, noise], np.float32), np.array([class_gap, np.abs(class_gap)])
    return AuthorSummary(torch.from_numpy(overall.T), torch.from_numpy(by_class.swapaxes(0, 1)))


def _sums_by_view(facts: Tensor, weights: Tensor, evidence: Evidence) -> Tensor:
    """[rows, width] to [reviews, views, width], without the array of [rows, views, width] between them."""
    rows, starts = len(facts), evidence.counts.cumsum() - evidence.counts
    # One bag for each view and review.
    members = torch.from_numpy(np.concatenate([np.arange(rows)] * VIEWS))
    offsets = torch.from_numpy((rows * np.arange(VIEWS)[:, None] + starts).ravel())
    sums = functional.embedding_bag(members, facts, offsets, mode="sum", per_sample_weights=weights.T.flatten())
    return sums.view(VIEWS, len(starts), -1).transpose(0, 1)
