"""The text scores of dev and test, as tasks that run side by side.

They are most of a prediction's cost, and need no history, of which each worker would have to hold a copy.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from trainer.folder.reading import Saved
from trainer.history.folds import Folds
from trainer.history.keys import with_text_keys
from trainer.models.palate import text_training
from trainer.models.palate.ensemble import TextScores
from trainer.models.palate.parts import in_parts
from trainer.training import tasks
from trainer.training.job import Job
from trainer.training.tasks import Task

_REVIEWS_A_TASK = 20_000  # So many repay a worker's start, and its restoring of the text models.


def run_tasks(job: Job, names: Sequence[str], folds: Folds) -> None:
    """Do this process's share of the scoring. `names` are those of the text models."""
    work = [Task(task, partial(_score_shards, names, folds, shards)) for task, shards in _shards_by_task(job).items()]
    # One copy of a pretrained model uses every core.
    tasks.run_all(work, job, "reading dev and test", side_by_side=not job.pretrained)


def scores_by_shard(job: Job) -> dict[str, TextScores]:
    """Collect the finished tasks' scores, and cut them back into their shards."""
    by_shard = {}
    for task, shards in _shards_by_task(job).items():
        text_scores, first = TextScores(**tasks.result(job, task).weights), 0
        for shard in shards:
            count = job.dataset.files[shard].rows or 0
            by_shard[shard] = text_scores.take(np.arange(first, first + count))
            first += count
    return by_shard


def _shards_by_task(job: Job) -> dict[str, list[str]]:
    """Group the shards of dev and test into named tasks of about _REVIEWS_A_TASK reviews."""
    by_task: dict[str, list[str]] = {}
    reviews_before = 0
    for shard in [*job.dataset.shards("dev"), *job.dataset.shards("test")]:
        if count := job.dataset.files[shard].rows:
            by_task.setdefault(f"held-out-{reviews_before // _REVIEWS_A_TASK}", []).append(shard)
            reviews_before += count
    return by_task


def _score_shards(names: Sequence[str], folds: Folds, shards: list[str], job: Job) -> Saved:
    """One task: return the text scores of these shards, end to end, as arrays to be saved."""
    ensemble, found = text_training.fitted_ensemble(job, names, folds), []
    with job.progress("") as show:
        for number, shard in enumerate(shards):
            reviews = with_text_keys(job.dataset.read_table(shard)).drop_columns("rating")
            for rows, part in in_parts(reviews):
                found.append(ensemble.read(part))
                show((number + (rows[-1] + 1) / len(reviews)) / len(shards))
    return Saved(weights=vars(TextScores.joined(found)))
