"""An author's habits as a few weights with a Gaussian prior, fitted to their history inside the forward pass.

Each weight shifts the logits along one learnt direction: toward high ratings, say, or toward the ends of the scale,
or toward the score that the text states. Training learns the directions, and so which habits go together. That is
what lets three or ten reviews say something about ratings that the author has not given yet.
"""

import numpy as np
import torch
from torch import Tensor, nn

from trainer.data.text import Floats
from trainer.history.leniency import levels
from trainer.models.palate.evidence import Evidence
from trainer.models.palate.features import Features, zero_linear
from trainer.models.palate.outer_products import summed_outer_products

_COUNT = 8
_TOWARD_THE_RATING = 0.15  # Curvature is taken part of the way there, so that one step does not overshoot.
_LEAST_PROBABILITY = 1e-3  # Added before a logarithm.
_MOST_VARIANCE = 3


class Habits(nn.Module):
    """Rows come last in its arrays: there are thousands, and arithmetic is quickest along the last axis."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        classes = len(features.shares)
        self._levels, self._claims = levels(np.arange(classes, dtype=np.float32), classes), features.claims
        self._prior_precision = torch.eye(_COUNT)
        # At the start, one habit leans high and one toward the ends of the scale. The others are random.
        line = torch.from_numpy(self._levels)[:, None]
        self.of_class = nn.Parameter(torch.cat([0.5 * line, 0.2 * line**2, 0.2 * torch.randn(classes, _COUNT - 2)], 1))
        self.of_text, self.of_claims = zero_linear(3, _COUNT), zero_linear(Features.CLAIMS + 1, _COUNT)

    def forward(self, text: Tensor, evidence: Evidence, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The shift of each logit, and its variance: both [reviews, classes].

        `text` is [reviews, classes], as probabilities. `weights`, [rows], says how much each row counts.
        """
        own = self._directions(text.numpy().T, evidence.own_stated)
        own = own.permute(2, 0, 1).contiguous()  # [reviews, classes, habits]
        own = own - text[:, None] @ own  # What moves all logits alike moves no probability.
        if len(weights) == 0 and not self.training:  # The prior stands.
            return torch.zeros_like(text), own.square().sum(2).clamp(max=_MOST_VARIANCE)
        gradient, curvature = self._likelihood(evidence, weights)
        # One Newton step from no habits: their covariance is the inverse precision, and their mean that times gradient.
        covariance = torch.linalg.inv_ex(self._prior_precision + curvature).inverse  # [reviews, habits, habits]
        gain = own @ covariance  # [reviews, classes, habits]
        shift = (gain * gradient[:, None]).sum(2)
        variance = (gain * own).sum(2)
        return shift, variance.clamp(max=_MOST_VARIANCE)

    def _likelihood(self, evidence: Evidence, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The slope and the curvature of the history's log likelihood: [reviews, habits], [reviews, habits, habits]."""
        promised = evidence.text_probabilities.T.contiguous()  # [classes, rows]
        error = evidence.given.T.contiguous() - promised
        nearer = promised + _TOWARD_THE_RATING * error
        directions = self._directions(promised.numpy(), evidence.stated)  # [classes, habits, rows]
        # Neither result changes with a small move of the mean, so no gradient need pass through it.
        centred = directions - (nearer[:, None] * directions.detach()).sum(0)
        slopes = (error[:, None] * centred).sum(0)  # [habits, rows]
        gradient = evidence.sums((weights * slopes).T.contiguous())
        curvature = summed_outer_products(centred, weights * nearer, evidence.counts)
        return gradient, curvature

    def _directions(self, text: Floats, stated: Floats) -> Tensor:
        """[classes, habits, rows]: how far each habit would move each logit. `text` is [classes, rows]."""
        level, expected = self._levels[:, None], self._levels @ text  # [classes, 1], [rows]
        by_text = [np.log(text + _LEAST_PROBABILITY) / 2, 2 * text, level * (expected / 2)]  # [classes, rows] each
        claims = self._claims(stated)  # [classes, CLAIMS, rows]
        beyond_text = 3 * claims[:, 0] * (level - expected)  # How far a stated fraction is from the words' rating.
        inputs = np.concatenate([np.stack(by_text, axis=1), claims, beyond_text[:, None]], axis=1)
        weight = torch.cat([self.of_text.weight, self.of_claims.weight], dim=1)  # [habits, inputs]
        return torch.baddbmm(self.of_class[:, :, None], weight.expand(len(text), -1, -1), torch.from_numpy(inputs))
