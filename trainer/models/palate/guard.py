"""Keeps the head, which is the network that makes the prediction, from misreading an unusual author's history.

Few authors rate far from what their words suggest, so the head learns little about them, and may even move the wrong
way. Such a history must move a prediction in its own direction by at least a plain tilt.

A level is a rating mapped onto -2 to 2, and `levels` has each class's. To tilt logits by t is to add t times its level
to each. A surprise is how far a rating is above what its text suggested, in levels.
"""

import numpy as np
import torch
from torch import Tensor

from trainer.models.palate.evidence import Evidence
from trainer.models.palate.sums import expected, sums_by_review

# Without the guard, twenty 1-star reviews were read as generosity on small data, and as nothing on film reviews. These
# two numbers were set to mend that. No comparison with other values is on record.
_USUAL_SURPRISE = 0.4  # Up to this mean surprise, the head is left alone.
_PRIOR_REVIEWS = 3  # A mean surprise is shrunk as if there were so many more reviews with none.
_STEPS, _LONGEST_STEP = 12, 0.5  # Of Newton's method, in `guarded`.
_LEAST_VARIANCE = 1e-3


def least_tilt(evidence: Evidence, levels: Tensor) -> Tensor:
    """Return the part of each author's mean surprise that is beyond the usual: [reviews], and 0 for most."""
    if len(evidence.classes) == 0:  # No review of the batch has a history.
        return torch.zeros(len(evidence.counts))
    # A row is one of an author's other reviews. `given` is its rating, one-hot.
    surprise = expected(evidence.given - evidence.text_probabilities, levels.numpy())  # [rows]
    mean_surprise = sums_by_review(surprise, evidence.counts) / (evidence.counts + _PRIOR_REVIEWS)
    beyond_usual = mean_surprise - mean_surprise.clip(-_USUAL_SURPRISE, _USUAL_SURPRISE)
    return torch.from_numpy(beyond_usual.astype(np.float32))


def guarded(logits: Tensor, without_author: Tensor, tilt: Tensor, levels: Tensor) -> Tensor:
    """Return the logits, tilted where the author's history moved them less than `tilt` would have.

    `logits` and `without_author` are the head's answers with and without that history, [reviews, classes]. The goal is
    the expected level of `without_author` under `tilt`, [reviews]. Logits that already reach it stay as they are.
    """
    goal = (without_author + tilt[:, None] * levels).softmax(1) @ levels  # [reviews]
    falls_short = (goal - logits.softmax(1) @ levels) * tilt > 0  # The goal lies further in the tilt's direction.
    if not falls_short.any():
        return logits
    for _ in range(_STEPS):  # Newton's method, in bounded steps.
        probabilities = logits.softmax(1)
        mean = probabilities @ levels
        # The variance is how fast the mean grows with the tilt.
        variance = (probabilities @ levels**2 - mean**2).clamp(min=_LEAST_VARIANCE)
        step = ((goal - mean) / variance).clamp(-_LONGEST_STEP, _LONGEST_STEP)
        logits = logits + (step * falls_short)[:, None] * levels
    return logits
