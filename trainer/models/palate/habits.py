"""An author's habits as a few weights with a Gaussian prior, fitted to their history inside the forward pass.

Each weight shifts the logits along one learnt direction: toward high ratings, say, or toward the ends of the scale,
or toward the score that the text states. Training learns the directions, and so which habits go together. That is
what lets three or ten reviews say something about ratings that the author has not given yet.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.history.leniency import levels
from trainer.models.palate.evidence import Evidence
from trainer.models.palate.features import Features, zero_linear

_COUNT = 8
_TOWARD_THE_RATING = 0.15  # Curvature is taken part of the way there, so that one step does not overshoot.


class Habits(nn.Module):
    def __init__(self, features: Features) -> None:
        super().__init__()
        classes = len(features.shares)
        self.levels, self._claims = levels(torch.arange(classes), classes), features.claims
        line = self.levels[:, None]
        self.of_class = nn.Parameter(torch.cat([0.5 * line, 0.2 * line**2, 0.2 * torch.randn(classes, _COUNT - 2)], 1))
        self.of_text, self.of_claims = zero_linear(3, _COUNT), zero_linear(Features.CLAIMS + 1, _COUNT)

    def forward(self, text: Tensor, evidence: Evidence, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The shift of each logit, and how unsure it still is: both [reviews, classes].

        `text` is [reviews, classes], as probabilities. `weights`, [reviews, history], says how much each counts.
        """
        owner, place = evidence.present.nonzero().unbind(1)
        theirs = evidence.text_probabilities[owner, place]  # [rows, classes]
        stated = torch.cat([evidence.own_stated, evidence.stated[owner, place]])
        directions = self._directions(torch.cat([text, theirs]), stated)
        ours, directions = directions.split([len(text), len(theirs)])  # [reviews or rows, classes, habits]
        error = functional.one_hot(evidence.classes[owner, place], len(self.levels)) - theirs
        nearer = (theirs + _TOWARD_THE_RATING * error)[:, :, None]
        centred = directions - (nearer * directions).sum(1, keepdim=True)
        # One Newton step from no habits. The first column is the likelihood's gradient, and the rest its curvature.
        terms = centred.mT @ torch.cat([error[:, :, None], nearer * centred], dim=2)  # [rows, habits, 1 + habits]
        sums = text.new_zeros(len(text), _COUNT, 1 + _COUNT).index_add(
            0, owner, terms * weights[owner, place, None, None]
        )
        ours = (ours - text[:, None] @ ours).mT  # [reviews, habits, classes]
        solved = torch.linalg.solve(sums[:, :, 1:] + torch.eye(_COUNT), ours)
        return (sums[:, :, :1] * solved).sum(1), (ours * solved).sum(1).clamp(max=3)

    def _directions(self, text: Tensor, stated: Tensor) -> Tensor:
        """[rows, classes, habits]: how far each habit would move each logit of these reviews."""
        expected, claims = (text @ self.levels)[:, None], self._claims(stated.numpy())
        by_text = torch.stack([(text + 1e-3).log() / 2, 2 * text, self.levels * expected / 2], dim=2)
        beyond_text = 3 * claims[:, :, :1] * (self.levels - expected)[:, :, None]
        directions: Tensor = self.of_class + self.of_text(by_text) + self.of_claims(torch.cat([claims, beyond_text], 2))
        return directions
