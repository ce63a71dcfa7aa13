"""What stands in for a model where no review has a rating. Its folder holds the topics and the tone."""

from typing import Self

import numpy as np
import pyarrow as pa

from schemas.arrays import FloatArray
from trainer.folder.reading import ModelFolder, Saved
from trainer.history.store import History
from trainer.models.base import Fit, Model
from trainer.training.job import Job


class Unrated(Model):
    learns_tone = True

    @classmethod
    def fit(cls, job: Job) -> Fit[Self]:
        return Fit(cls())

    def save(self) -> Saved:
        return Saved()

    @classmethod
    def restore(cls, folder: ModelFolder) -> Self:
        return cls()

    def probabilities(self, reviews: pa.Table, history: History) -> FloatArray:
        return np.zeros((reviews.num_rows, 0))
