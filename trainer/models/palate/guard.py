"""Keeps the head from misreading a history that is unlike any it was trained on.

Few authors rate far from what their words promise, so the head learns little about them, and may even move
the wrong way. Such a history must move a prediction its own way by at least a plain tilt of the scale.
"""

import numpy as np
import torch
from torch import Tensor

from trainer.models.palate.evidence import Evidence
from trainer.models.palate.sums import expected, sums_by_review

_USUAL = 0.4  # On the head's scale of -2 to 2. Up to this mean surprise, the head is left alone.
_DOUBT = 3  # In reviews.
_STEPS, _LONGEST_STEP = 12, 0.5
_LEAST_VARIANCE = 1e-3


def least_tilt(evidence: Evidence, levels: Tensor) -> Tensor:
    """[reviews]: above 0 for a very generous author, below 0 for a very harsh one, else 0."""
    if len(evidence.classes) == 0:
        return torch.zeros(len(evidence.counts))
    surprise = expected(evidence.given - evidence.text_probabilities, levels.numpy())  # [rows]
    mean_surprise = sums_by_review(surprise, evidence.counts) / (evidence.counts + _DOUBT)
    return torch.from_numpy((mean_surprise - mean_surprise.clip(-_USUAL, _USUAL)).astype(np.float32))


def guarded(logits: Tensor, without_author: Tensor, tilt: Tensor, levels: Tensor) -> Tensor:
    """The logits, tilted just enough that they expect what `without_author` does under `tilt`, or go beyond it."""
    goal = (without_author + tilt[:, None] * levels).softmax(1) @ levels  # [reviews]
    falls_short = (goal - logits.softmax(1) @ levels) * tilt > 0
    for _ in range(_STEPS if falls_short.any() else 0):  # Newton's method, in bounded steps.
        probabilities = logits.softmax(1)
        mean = probabilities @ levels
        # The variance is how fast the mean grows with the tilt.
        variance = (probabilities @ levels**2 - mean**2).clamp(min=_LEAST_VARIANCE)
        step = ((goal - mean) / variance).clamp(-_LONGEST_STEP, _LONGEST_STEP)
        logits = logits + (step * falls_short)[:, None] * levels
    return logits
