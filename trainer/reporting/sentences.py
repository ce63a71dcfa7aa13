"""Who scores the sentences. It must be a reader that never saw their review's rating, or it would echo it."""

import tempfile
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import torch

from schemas.dataset import Dataset
from trainer.evaluation.metrics import Floats
from trainer.history.folds import Folds
from trainer.inference import TrainedModel
from trainer.models.abilities import ScoresSentences
from trainer.models.palate import text_training
from trainer.models.palate.ensemble import TextEnsemble
from trainer.settings import Settings
from trainer.training.accelerator import Accelerator
from trainer.training.job import Job

SentenceScorer = Callable[[pa.Table], Floats]  # From reviews to the rating that each of their sentences suggests.


def sentence_scorer(trained: TrainedModel, dataset: Dataset) -> SentenceScorer:
    """The model's own scores, if it has them. Any other model has seen every training rating, so a ridge stands in."""
    if isinstance(trained.model, ScoresSentences):
        return trained.model.sentence_scores
    reader = _ridge_reader(dataset)
    return lambda reviews: reader.sentence_scores(reviews, dataset.scale)


def _ridge_reader(dataset: Dataset) -> TextEnsemble:
    with tempfile.TemporaryDirectory(prefix="palate-") as folder:
        job = Job(dataset, Settings(), Accelerator(torch.device("cpu")), folder, folder)
        folds, leniency = Folds.fit(job.history.stored), np.zeros(len(job.history), np.float32)
        text_training.run_tasks(job, ["ridge"], folds, leniency, score_train=False)
        return text_training.fitted_ensemble(job, ["ridge"], folds)
