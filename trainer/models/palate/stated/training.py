"""Fits the judge on a job's train split, as one of its tasks.

The judge decides whether a candidate, which is anything shaped like a score, is the writer's own score.
"""

from functools import partial

import numpy as np

from schemas.arrays import Int64Array
from trainer.folder.reading import Saved
from trainer.models.palate.stated.candidates import Candidate, find_candidates
from trainer.models.palate.stated.fitting import RatedCandidates, fit_judge
from trainer.models.palate.stated.judge import Judge
from trainer.models.palate.stated.scores import shares_of_full_marks
from trainer.training import tasks
from trainer.training.job import Job
from trainer.training.tasks import Task

_TASK_NAME, _COST = "stated-scores", 0.1
_MOST_CANDIDATES, _MOST_REVIEWS = 30_000, 250_000  # They bound the time and the memory.


def judge_task(folds: Int64Array, fold_count: int) -> Task:
    """Return the task that fits the judge. `folds` has each training review's fold."""
    return Task(_TASK_NAME, partial(_fit, folds, fold_count), _COST)


def fitted_judge(job: Job) -> Judge:
    return Judge.restore(tasks.result(job, _TASK_NAME).weights)


def _fit(folds: Int64Array, fold_count: int, job: Job) -> Saved:
    """Collect the candidates of train's first reviews, with those reviews' ratings, and fit the judge on them."""
    candidates: list[Candidate] = []
    rows, first_row = [], 0  # `rows` has each candidate's review, as a row of train.
    for shard in job.dataset.reviews("train", ["sentences", "language"]):
        found = find_candidates(shard["sentences"].combine_chunks(), shard["language"])
        found = [candidate for candidate in found if candidate.is_on_a_scale][: _MOST_CANDIDATES - len(candidates)]
        candidates += found
        rows += [first_row + candidate.review for candidate in found]
        first_row += len(shard)
        if len(candidates) == _MOST_CANDIDATES or first_row >= _MOST_REVIEWS:
            break
    scale = job.dataset.scale
    classes = scale.classes(job.history.stored["rating"].to_numpy()[rows])
    rated = RatedCandidates(candidates, shares_of_full_marks(np.array(scale.values))[classes], folds[rows])
    return Saved(weights=fit_judge(rated, fold_count).arrays)
