"""Fitting the text models and scoring the train split out of fold, as tasks that run side by side."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from trainer.data.text import Floats, Integers
from trainer.history.folds import Folds
from trainer.model_folder import Saved
from trainer.models.palate.ensemble import TextEnsemble, TextScores
from trainer.models.palate.text import catalogue
from trainer.models.palate.text.base import TrainingSet, ordinal_targets
from trainer.models.palate.text.cross_fitting import CrossFitted
from trainer.training import tasks
from trainer.training.job import Job
from trainer.training.tasks import Task

MOST_REVIEWS, MOST_TOKENS = 250_000, 30_000_000  # That text models learn from.
_TOKENS_WORTH_WORKERS = 200_000
_REVIEWS_AT_ONCE = 2048
_SCORING_COST = 0.5  # For as much text as is learnt from.


def run_tasks(job: Job, names: Sequence[str], folds: Folds, leniency: Floats, *, score_train: bool) -> list[Task]:
    """This process's share of the work. Returns all of the tasks."""
    models, dataset = [catalogue.find(name) for name in names], job.dataset
    columns = sorted({column for model in models for column in model.columns} | {"tokens"})
    with tempfile.TemporaryDirectory(prefix="palate-") as folder:
        training_set = _training_set(job, folds, leniency, columns, str(Path(folder, "texts.arrow")))
        shared = {task.name: task for model in models for task in model.prerequisites(job.settings)}
        fitting = [task for name in names for task in CrossFitted.tasks(name, training_set, folds.count)]
        cost_of_a_row = _SCORING_COST / len(training_set.folds)
        scoring = [
            Task(task, partial(_score_shard, names, folds, shard), cost_of_a_row * (dataset.files[shard].rows or 0))
            for task, shard in _shards_by_task(job).items()
        ]
        every = [*shared.values(), *fitting, *(scoring if score_train else [])]
        is_long = training_set.tokens > _TOKENS_WORTH_WORKERS
        tasks.run_all(every, job, "fitting the text models", side_by_side=is_long)
    return every


def fitted_ensemble(job: Job, names: Sequence[str], folds: Folds) -> TextEnsemble:
    models = [CrossFitted.from_tasks(name, folds.count, job) for name in names]
    return TextEnsemble(models, folds, job.dataset.vocabulary)


def out_of_fold_scores(job: Job) -> TextScores:
    """Of the whole train split, in its order."""
    return TextScores.joined([TextScores(**tasks.result(job, task).weights) for task in _shards_by_task(job)])


def sample_of_authors(authors: Integers, size: int) -> Integers:
    """So many rows, in order. Authors are kept whole: their habits can be told from their words only so."""
    if size >= len(authors):
        return np.arange(len(authors))
    random = np.random.default_rng(0)
    own, by_author = random.random(len(authors)), random.random(authors.max() + 2)[authors]
    return np.sort(np.lexsort((own, np.where(authors < 0, own, by_author)))[:size])


def _training_set(job: Job, folds: Folds, leniency: Floats, columns: list[str], texts_file: str) -> TrainingSet:
    dataset, train = job.dataset, job.history.stored
    authors = train["user_id"].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy().astype(np.int64)
    tokens_a_review = max(int(dataset.vocabulary["count"].to_numpy().sum()), 1) / len(train)
    rows = sample_of_authors(authors, min(MOST_REVIEWS, int(MOST_TOKENS / tokens_a_review) + 1))
    is_sampled, parts, first = np.isin(np.arange(len(train)), rows), [], 0
    for shard in dataset.reviews("train", columns):
        parts.append(shard.filter(is_sampled[first : first + len(shard)]))
        first += len(shard)
    texts = pa.concat_tables(parts).combine_chunks()
    with pa.ipc.new_file(texts_file, texts.schema) as file:
        file.write_table(texts)
    targets = ordinal_targets(dataset.scale.classes(train["rating"].to_numpy()[rows]), len(dataset.scale))
    tokens = round(tokens_a_review * len(rows))
    return TrainingSet(texts_file, tokens, folds.of(train.take(rows)), targets, authors[rows], leniency[rows])


def _shards_by_task(job: Job) -> dict[str, str]:
    shards = [shard for shard in job.dataset.shards("train") if job.dataset.files[shard].rows]
    return {f"scores-{number}": shard for number, shard in enumerate(shards)}


def _score_shard(names: Sequence[str], folds: Folds, shard: str, job: Job) -> Saved:
    ensemble, reviews = fitted_ensemble(job, names, folds), job.dataset.read_table(shard).drop_columns("rating")
    parts = (reviews.slice(start, _REVIEWS_AT_ONCE) for start in range(0, len(reviews), _REVIEWS_AT_ONCE))
    return Saved(weights=vars(TextScores.joined([ensemble.read(part, own_fold_only=True) for part in parts])))
