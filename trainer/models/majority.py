"""The commonest rating, whatever the review says."""

from typing import Self

import numpy as np
import pyarrow as pa

from schemas.arrays import Float64Array, FloatArray
from trainer.folder.reading import ModelFolder, Saved
from trainer.history.store import History
from trainer.models.base import Fit, Model
from trainer.training.job import Job


class Majority(Model):
    def __init__(self, shares: Float64Array) -> None:
        self.shares = shares

    @classmethod
    def fit(cls, job: Job) -> Fit[Self]:
        # Add-one smoothing, so that no rating gets a probability of 0.
        counts = np.bincount(job.classes("train"), minlength=len(job.dataset.scale)) + 1
        return Fit(cls(counts / counts.sum()))

    def save(self) -> Saved:
        return Saved(weights={"shares": self.shares})

    @classmethod
    def restore(cls, folder: ModelFolder) -> Self:
        return cls(folder.weights()["shares"])

    def probabilities(self, reviews: pa.Table, history: History) -> FloatArray:
        return np.tile(self.shares, (reviews.num_rows, 1))
