"""A frozen sentiment model as a text model."""

import numpy as np
import scipy.special

from trainer.data.text import Floats
from trainer.model_folder import Saved
from trainer.models.palate.text.base import FittedTextModel, ReviewTexts
from trainer.tone.classifier import Classifier

_LEAST_PROBABILITY = 1e-3  # Nearer to 0 or 1, a logit says more of the rounding than of the text.


class Pretrained(FittedTextModel):
    columns = ("sentences",)
    verdict_weight = 2

    def __init__(self, classifier: Classifier, thresholds: int) -> None:
        self.classifier, self._thresholds = classifier, thresholds

    def scores(self, texts: ReviewTexts) -> Floats:
        """Each label is an equal stretch of the scale, and a threshold is passed by whatever lies above it."""
        probabilities = self.classifier.probabilities(texts.strings)  # [texts, labels]
        labels = probabilities.shape[1]
        places = labels * np.arange(1, self._thresholds + 1) / (self._thresholds + 1)
        above = probabilities @ (np.arange(1, labels + 1)[:, None] - places).clip(0, 1)  # [texts, thresholds]
        logits: Floats = scipy.special.logit(_LEAST_PROBABILITY + (1 - 2 * _LEAST_PROBABILITY) * above)
        return logits[:, None].astype(np.float32)

    def save(self) -> Saved:
        return Saved()
