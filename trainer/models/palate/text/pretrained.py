"""A frozen sentiment model as a text model. A linear probe of its hidden states corrects it for these reviews.

Its scores are logits that the rating passes each threshold of the scale. A member is one fit of the probe, which leaves
out a cross-validation fold.
"""

from typing import Self

import numpy as np
import scipy.special
import torch
from torch import Tensor
from torch.nn import functional

from schemas.arrays import BoolArray, Float32Array, Int64Array
from trainer.folder.reading import Saved
from trainer.models.palate.text.base import ReviewTexts, TextModel, TrainingSet
from trainer.models.palate.text.numerals import Numerals
from trainer.tone import pretrained
from trainer.tone.classifier import Classifier
from trainer.training.job import Job

MOST_PROBED = 40_000  # Reviews. The classifier remembers more than these, so scoring them reads none again.
_LEAST_PROBABILITY = 1e-3  # Nearer to 0 or 1, a logit says more of the rounding than of the text.
_LEAST_SPREAD = 0.05  # The same for a number of the state that hardly varies.
_FEW_REVIEWS = 200  # From fewer, a probe learns as much noise as sense.
_REVIEWS_AT_ONCE, _ITERATIONS = 256, 60


class Pretrained(TextModel):
    columns = ("language", "sentences")
    fits_members_together = True
    cost, contradiction_weight = 50, 2
    classifier: Classifier  # Set by whoever restores it: a MODEL folder keeps it in files of its own.

    def __init__(self, centre: Float32Array, weights: Float32Array) -> None:
        self.centre, self.weights = centre, weights  # [width], [members, width, thresholds]

    @classmethod
    def fit(cls, training_set: TrainingSet, used: BoolArray, job: Job) -> Self:
        """Read a sample of the reviews once, and fit each member's probe on those that `used` allows it."""
        rows = np.sort(sample_to_read(len(used), job.settings.pretrained_reviews)[:MOST_PROBED])
        probabilities, states = _read_as_in_scoring(training_set.texts(), rows, job)
        centre = states.mean(axis=0)
        # With the root of the width, a standardised state has a length of about 1.
        spread = states.std(axis=0).clip(min=_LEAST_SPREAD) * np.float32(states.shape[1] ** 0.5)
        standardised = torch.from_numpy((states - centre) / spread)
        targets = torch.from_numpy(training_set.targets[rows])
        logits = torch.from_numpy(_threshold_logits(probabilities, targets.shape[1]))
        used_by_member = torch.from_numpy(used[rows].T)  # [members, rows]
        members = [_probe(standardised[seen], logits[seen], targets[seen]) for seen in used_by_member]
        # Dividing the weights by the spread lets scoring do without it.
        return cls(centre, torch.stack(members).numpy() / spread[:, None])

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls(saved.weights["centre"], saved.weights["weights"])

    def save(self) -> Saved:
        return Saved(weights={"centre": self.centre, "weights": self.weights})

    def scores(self, texts: ReviewTexts) -> Float32Array:
        probabilities, states = self.classifier.read(texts.strings)
        by_member = (states - self.centre) @ self.weights
        corrections: Float32Array = by_member.swapaxes(0, 1)  # [texts, members, thresholds]
        return _threshold_logits(probabilities, corrections.shape[2])[:, None] + corrections


def sample_to_read(count: int, size: int | None) -> Int64Array:
    """Rows of a training set of `count` reviews, in a fixed random order. With no `size`, they are all there."""
    return np.random.default_rng(0).permutation(count)[:size]


def _read_as_in_scoring(texts: ReviewTexts, rows: Int64Array, job: Job) -> tuple[Float32Array, Float32Array]:
    """Return the classifier's probabilities and states for these rows, with false scores such as dates hidden."""
    classifier, numerals = pretrained.fetch(job.pretrained or "", job.settings), Numerals(job.dataset.vocabulary)
    parts = []
    for first in range(0, len(rows), _REVIEWS_AT_ONCE):
        part = numerals.read(texts.table.take(rows[first : first + _REVIEWS_AT_ONCE]), ["tokens", "sentences"])
        parts.append(classifier.read(part.strings))
        if job.on_progress:
            job.on_progress((first + len(part)) / len(rows))
    probabilities, states = map(np.concatenate, zip(*parts, strict=True))
    return probabilities, states


def _threshold_logits(probabilities: Float32Array, thresholds: int) -> Float32Array:
    """Turn the classifier's probabilities, [texts, labels], into logits of passing each threshold.

    Each label covers an equal part of the scale. A threshold is passed by the share of each label that lies above it.
    """
    labels = probabilities.shape[1]
    places = labels * np.arange(1, thresholds + 1) / (thresholds + 1)  # On a scale from 0 to `labels`.
    share_above = (np.arange(1, labels + 1)[:, None] - places).clip(0, 1)  # [labels, thresholds]
    above = probabilities @ share_above  # [texts, thresholds]
    bounded = _LEAST_PROBABILITY + (1 - 2 * _LEAST_PROBABILITY) * above
    logits: Float32Array = scipy.special.logit(bounded).astype(np.float32)
    return logits


def _probe(states: Tensor, logits: Tensor, targets: Tensor) -> Tensor:
    """[width, thresholds]: a logistic regression on top of `logits`, with a Gaussian prior.

    Each threshold has one direction that all share, and one of its own.
    """
    shared, separate = (torch.zeros(states.shape[1], count, requires_grad=True) for count in (1, targets.shape[1]))
    precision = 1 + _FEW_REVIEWS / max(len(states), 1)
    optimizer = torch.optim.LBFGS([shared, separate], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = functional.binary_cross_entropy_with_logits(
            logits + states @ (shared + separate), targets, reduction="sum"
        )
        total = total + precision * (shared.square().sum() + separate.square().sum()) / 2
        total.backward()
        return total.detach()

    optimizer.step(loss)
    return (shared + separate).detach()
