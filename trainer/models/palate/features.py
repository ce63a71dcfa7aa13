"""Text scores and stated scores as the inputs of the head, which is the small network that makes the prediction.

A text score is one text model's answer for one threshold of the scale. A stated score is one that the writer gives in
the text, as a share of full marks. Its kind is a fraction (8/10), marks (***) or a bare number (8). A class is a
rating's index in the scale, and a level is the rating mapped onto -2 to 2.

Whatever reads something optional (a stated score, a date, an item) starts at zero. If training never shows it that
thing it stays there, and so ignores it in scoring too.
"""

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor, nn
from torch.nn import functional

from schemas.arrays import Float32Array, Int64Array
from trainer.history.leniency import levels
from trainer.models.palate.ensemble import TextScores
from trainer.models.palate.stated.candidates import BARE, BARE_OUT_OF, FRACTION, KINDS
from trainer.models.palate.stated.scores import shares_of_full_marks
from trainer.models.palate.text.base import threshold_count

# The readings of a stated score that may name a rating: a fraction, and a bare number as out of ten or of five.
_READING_KINDS = [FRACTION, BARE, BARE]
_READING_FACTORS = np.array([1, 1, BARE_OUT_OF / 5], np.float32)
_USUAL_SHARE = 0.7  # Of its scale, for a stated score.
_LEAST_SPREAD = 0.02  # Of a text score, so that one which hardly varied in training is not blown up.
_LEAST_PROBABILITY = 0.005
_MIX_PRIOR = 3  # The ridge penalty on the text models' weights in the mix, in reviews.
_MOST_SPREADS = 6  # A standardised score is clipped at so many standard deviations.


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


class Features(nn.Module):
    means: Tensor  # [scores + 1]: of each text score, and last of the log length
    spreads: Tensor  # [scores + 1]: their standard deviations
    shares: Tensor  # [classes]: each rating as a share of full marks
    mix: Tensor  # [scores]: the weights that average the text scores into one

    CLAIMS = len(_READING_KINDS) + KINDS

    def __init__(self, scores: int, ratings: tuple[float, ...]) -> None:
        super().__init__()
        # The widths of the two outputs of `forward`.
        self.scores = scores + 1  # The text scores, and the log length.
        self.stated = 2 * KINDS + len(_READING_KINDS) * len(ratings)  # `is_stated`, `above_usual` and `nearness`.
        self._levels = levels(np.arange(len(ratings), dtype=np.float32), len(ratings))
        self.register_buffer("means", torch.zeros(self.scores))
        self.register_buffer("spreads", torch.ones(self.scores))
        self.register_buffer("mix", torch.full((scores,), 1 / scores))
        self.register_buffer("shares", torch.tensor(shares_of_full_marks(np.array(ratings)), dtype=torch.float32))

    def fit(self, text_scores: TextScores, classes: Int64Array) -> None:
        """Fit the standardisation, and then the mix, by a non-negative ridge regression of the rating on the models."""
        values = torch.from_numpy(_scores_and_length(text_scores))
        self.means, self.spreads = values.mean(0), values.std(0, correction=0).clamp(min=_LEAST_SPREAD)
        # On little data some text models have learnt nothing, and they must not drown those that came with knowledge.
        standardised, _ = self(text_scores)
        without_length = standardised[:, :-1].view(text_scores.scores.shape)  # [reviews, models, thresholds]
        by_model = without_length.mean(2).numpy()
        prior = _MIX_PRIOR**0.5 * np.eye(by_model.shape[1])  # Further rows with a target of 0 make the penalty.
        targets = self._levels[classes] - self._levels[classes].mean()
        weights, _ = nnls(np.vstack([by_model, prior]), np.append(targets, np.zeros(len(prior))))
        # A model's thresholds share its weight. If all weights are 0, the tiny term makes the mix even.
        mix = (weights + 1e-6).repeat(without_length.shape[2])
        self.mix = torch.tensor(mix / mix.sum(), dtype=torch.float32)

    def forward(self, text_scores: TextScores) -> tuple[Tensor, Tensor]:
        """Standardised text scores, [reviews, scores], and what the review states, [reviews, stated]."""
        scores = ((_scores_and_length(text_scores) - self.means.numpy()) / self.spreads.numpy()).clip(
            -_MOST_SPREADS, _MOST_SPREADS
        )
        shares = text_scores.stated  # [reviews, kinds]
        is_stated = ~np.isnan(shares)
        above_usual = np.where(is_stated, 4 * (shares - _USUAL_SHARE), 0)  # In levels, of which a scale spans 4.
        nearness = self._nearness(shares).reshape(-1, len(shares)).T  # [reviews, classes * readings]
        return torch.from_numpy(scores), torch.from_numpy(np.concatenate([is_stated, above_usual, nearness], axis=1))

    def mixed(self, scores: Tensor) -> Tensor:
        """Return the weighted mean of the standardised scores, [reviews, 1]. Their last column is the length."""
        return scores[:, :-1] @ self.mix[:, None]

    def last_models_logits(self, scores: Tensor) -> Tensor:
        """[reviews, classes]: what the last text model would say alone, if its scores are the thresholds' logits."""
        last = slice(-1 - threshold_count(len(self.shares)), -1)  # Its columns stand just before the length's.
        passed = (scores[:, last] * self.spreads[last] + self.means[last]).sigmoid()  # [reviews, thresholds]
        # The whole scale is above its lower end, and none of it above its upper end.
        passed = functional.pad(functional.pad(passed, (1, 0), value=1.0), (0, 1))
        # A long scale has fewer thresholds than classes, so the curve is resampled at each class's edges.
        edges = functional.interpolate(passed[:, None], len(self.shares) + 1, mode="linear", align_corners=True)[:, 0]
        # A class's probability is the curve's fall across it.
        return (_LEAST_PROBABILITY - edges.diff().clamp(max=0)).log()

    def claims(self, shares: Float32Array) -> Float32Array:
        """Turn stated scores, [reviews, kinds], into what they say of each rating: [classes, CLAIMS, reviews].

        The claims are how near each reading is to the rating, and then for each kind the rating's level if one is
        stated.
        """
        is_stated = np.ascontiguousarray(~np.isnan(shares).T, np.float32)  # [kinds, reviews]
        tilt_if_stated = self._levels[:, None, None] * is_stated
        return np.concatenate([self._nearness(shares), tilt_if_stated], axis=1)

    def _nearness(self, shares: Float32Array) -> Float32Array:
        """Return how near each reading of a stated score is to each rating: [classes, readings, reviews].

        It is 2 at the very rating, and falls to 0 about one rating away. It is 0 where no score is stated.
        """
        named = shares.T[_READING_KINDS] * _READING_FACTORS[:, None]  # [readings, reviews]
        distance = np.abs(named - self.shares.numpy()[:, None, None])
        nearness: Float32Array = np.fmax(2 - 2 * len(self._levels) * distance, 0)
        return nearness


def _scores_and_length(text_scores: TextScores) -> Float32Array:
    scores = text_scores.scores.reshape(len(text_scores.folds), -1)
    return np.concatenate([scores, text_scores.log_lengths[:, None]], axis=1)
