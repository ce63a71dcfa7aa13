"""An author's habits as a few weights with a Gaussian prior, fitted to their history inside the forward pass.

Each weight shifts the logits along one learnt direction: toward high ratings, say, or toward the ends of the scale,
or toward the score that the text states. Training learns the directions, and so which habits go together. That is
what lets three or ten reviews say something about ratings that the author has not given yet.

A row is one of the author's other reviews. A class is a rating's index in the scale, and a level is the rating mapped
onto -2 to 2. Claims are what a score that is stated in the text, such as "8/10", says of each class.
"""

import numpy as np
import torch
from torch import Tensor, nn

from schemas.arrays import Float32Array
from trainer.history.leniency import levels
from trainer.models.palate.evidence import Evidence
from trainer.models.palate.features import Features, zero_linear
from trainer.models.palate.sums import summed_moments

_OF_TEXT, _OF_CLAIMS = 3, Features.CLAIMS + 1  # How many inputs a direction depends on. `_directions` lists them.

# These were chosen on dev and out-of-fold training reviews. benchmarks.palate_ablation measures the habits' worth.
_HABITS = 8
_TOWARD_THE_RATING = 0.15  # Curvature is taken part of the way there, so that one step does not overshoot.
_LEAST_PROBABILITY = 1e-3  # Added before a logarithm.
_MOST_VARIANCE = 3  # Of a logit's shift.


class Habits(nn.Module):
    """Rows come last in its arrays: there are thousands, and arithmetic is quickest along the last axis."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        classes = len(features.shares)
        self._levels, self._claims = levels(np.arange(classes, dtype=np.float32), classes), features.claims
        self._prior_precision = torch.eye(_HABITS)
        # At the start, one habit leans high and one toward the ends of the scale. The others are random.
        line = torch.from_numpy(self._levels)[:, None]
        self.of_class = nn.Parameter(torch.cat([0.5 * line, 0.2 * line**2, 0.2 * torch.randn(classes, _HABITS - 2)], 1))
        self.of_text, self.of_claims = zero_linear(_OF_TEXT, _HABITS), zero_linear(_OF_CLAIMS, _HABITS)

    def forward(self, text: Tensor, evidence: Evidence, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Return how far the author's habits shift each logit, and that shift's variance: both [reviews, classes].

        `text` is the probabilities from each review's text alone, [reviews, classes]. `weights`, [rows], says how much
        each row counts. The posterior of the habits is a Laplace approximation.
        """
        texts = np.concatenate([text.numpy(), evidence.text_probabilities]).T.copy()  # [classes, reviews + rows]
        directions = self._directions(texts, np.concatenate([evidence.our_stated, evidence.stated]))
        ours, theirs = directions.split_with_sizes([len(text), len(weights)], dim=2)  # The reviews', the rows'.
        ours = ours.permute(2, 0, 1).contiguous()  # [reviews, classes, habits]
        ours = ours - text.unsqueeze(1).bmm(ours)  # What moves all logits alike moves no probability.
        if len(weights) == 0 and not self.training:  # The prior stands.
            return torch.zeros_like(text), ours.square().sum(2).clamp(max=_MOST_VARIANCE)

        # The history's log likelihood, as for any softmax: its gradient is the directions' sum under the error,
        # [reviews, habits], and its curvature their covariance over the classes, [reviews, habits, habits].
        row_texts = texts[:, len(text) :]
        error = np.subtract(evidence.given.T, row_texts, order="C")  # `given` is each row's rating, one-hot.
        toward_given = row_texts + _TOWARD_THE_RATING * error
        gradient, curvature = summed_moments(theirs, weights, error, toward_given, evidence.counts)

        # One Newton step from no habits: their covariance is the inverse precision, and their mean that times gradient.
        covariance = torch.linalg.inv_ex(self._prior_precision + curvature).inverse  # [reviews, habits, habits]
        gain = ours.bmm(covariance)  # [reviews, classes, habits]
        shift = (gain * gradient.unsqueeze(1)).sum(2)
        variance = (gain * ours).sum(2)
        return shift, variance.clamp(max=_MOST_VARIANCE)

    def _directions(self, text: Float32Array, stated: Float32Array) -> Tensor:
        """Return how far each habit would move each logit: [classes, habits, rows].

        A direction is a learnt constant for each class, plus a linear function of the `text` probabilities, [classes,
        rows], and of the `stated` scores, [rows, kinds].
        """
        level, expected = self._levels[:, None], self._levels @ text  # [classes, 1], [rows]
        inputs = np.zeros((len(text), _OF_TEXT + _OF_CLAIMS, len(stated)), np.float32)
        # The plain factors below only set each input's range.
        # From the text: each class's log probability, its probability, and whether it lies the way that the text leans.
        inputs[:, 0] = np.log(text + _LEAST_PROBABILITY) / 2
        inputs[:, 1] = 2 * text
        inputs[:, 2] = level * (expected / 2)
        stating = np.flatnonzero(~np.isnan(stated).all(axis=1))  # Few reviews state a score.
        if len(stating):
            claims = self._claims(stated[stating])  # [classes, CLAIMS, stating]
            near_fraction = claims[:, :1]  # The first claim: how near each class is to a stated fraction.
            beyond_text = 3 * near_fraction * (level - expected[stating])[:, None]  # How far that is above the words.
            inputs[:, _OF_TEXT:, stating] = np.concatenate([claims, beyond_text], axis=1)
        weight = torch.cat([self.of_text.weight, self.of_claims.weight], dim=1)  # [habits, inputs]
        return torch.baddbmm(self.of_class[:, :, None], weight.expand(len(text), -1, -1), torch.from_numpy(inputs))
