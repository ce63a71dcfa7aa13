"""Fitting the text models and scoring the train split out of fold, as tasks that run side by side."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.arrays import Float32Array, Int64Array
from trainer.folder.reading import Saved
from trainer.history.folds import Folds
from trainer.models.palate.ensemble import TextEnsemble, TextModels, TextScores
from trainer.models.palate.stated.training import fitted_judge, judge_task
from trainer.models.palate.text import catalogue
from trainer.models.palate.text.base import TrainingSet, ordinal_targets
from trainer.models.palate.text.cross_fitting import CrossFitted, give_classifier
from trainer.models.palate.text.pretrained import MOST_PROBED, Pretrained
from trainer.tone import pretrained
from trainer.training import tasks
from trainer.training.job import Job
from trainer.training.tasks import Task

MOST_REVIEWS, MOST_TOKENS = 250_000, 30_000_000  # That text models learn from.
_TOKENS_WORTH_WORKERS = 200_000
_REVIEWS_AT_ONCE, _FOR_PRETRAINED = 2048, 256
_MOST_SCORING_TASKS = 64  # Each first restores the text models.
_SCORING_COST = 0.5  # For as much text as is learnt from.


def run_tasks(job: Job, names: Sequence[str], folds: Folds, leniency: Float32Array) -> list[Task]:
    """This process's share of the work. Returns all of the tasks."""
    models, numbers = [catalogue.find(name) for name in names], folds.of(job.history.stored)
    columns = sorted({column for model in models for column in model.columns} | {"tokens"})
    with tempfile.TemporaryDirectory(prefix="palate-") as folder:
        training_set = _training_set(job, numbers, leniency, columns, str(Path(folder, "texts.arrow")))
        shared = {task.name: task for model in models for task in model.prerequisites(job.settings)}
        fitting = [task for name in names for task in CrossFitted.tasks(name, training_set, folds.count)]
        scoring = _scoring_tasks(job, names, folds.count, numbers, len(training_set.folds))
        every = [*shared.values(), *fitting, judge_task(numbers, folds.count), *scoring]
        is_long = training_set.tokens > _TOKENS_WORTH_WORKERS and not job.pretrained  # One copy of it uses every core.
        tasks.run_all(every, job, "fitting the text models", side_by_side=is_long)
    return every


def fitted_ensemble(job: Job, names: Sequence[str], folds: Folds) -> TextEnsemble:
    return TextEnsemble(_fitted_models(job, names, folds.count), fitted_judge(job), folds, job.dataset.vocabulary)


def out_of_fold_scores(job: Job) -> TextScores:
    """Of the whole train split, in its order."""
    return TextScores.joined([TextScores(**tasks.result(job, task).weights) for task in _shards_by_task(job)])


def sample_of_authors(authors: Int64Array, size: int) -> Int64Array:
    """So many rows, in order. Authors are kept whole: their habits can be told from their words only so."""
    if size >= len(authors):
        return np.arange(len(authors))
    random = np.random.default_rng(0)
    own, by_author = random.random(len(authors)), random.random(authors.max() + 2)[authors]
    return np.sort(np.lexsort((own, np.where(authors < 0, own, by_author)))[:size])


def _fitted_models(job: Job, names: Sequence[str], folds: int) -> list[CrossFitted]:
    models = [CrossFitted.from_tasks(name, folds, job) for name in names]
    if job.pretrained:
        give_classifier(models, pretrained.fetch(job.pretrained, job.settings))
    return models


def _training_set(
    job: Job, folds: Int64Array, leniency: Float32Array, columns: list[str], texts_file: str
) -> TrainingSet:
    dataset, train = job.dataset, job.history.stored
    authors = train["user_id"].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy().astype(np.int64)
    tokens_a_review = max(int(dataset.vocabulary["count"].to_numpy().sum()), 1) / len(train)
    rows = sample_of_authors(authors, min(MOST_REVIEWS, int(MOST_TOKENS / tokens_a_review) + 1))
    is_sampled, parts, first = np.isin(np.arange(len(train)), rows), [], 0
    for shard in dataset.scan(dataset.shards("train"), columns, "drawing reviews to learn from"):
        parts.append(shard.filter(is_sampled[first : first + len(shard)]))
        first += len(shard)
    texts = pa.concat_tables(parts).combine_chunks()
    with pa.ipc.new_file(texts_file, texts.schema) as file:
        file.write_table(texts)
    targets = ordinal_targets(dataset.scale.classes(train["rating"].to_numpy()[rows]), len(dataset.scale))
    tokens = round(tokens_a_review * len(rows))
    return TrainingSet(texts_file, tokens, folds[rows], targets, authors[rows], leniency[rows])


def _shards_by_task(job: Job) -> dict[str, list[str]]:
    shards = [shard for shard in job.dataset.shards("train") if job.dataset.files[shard].rows]
    runs = np.array_split(shards, min(len(shards), _MOST_SCORING_TASKS))
    return {f"scores-{number}": run.tolist() for number, run in enumerate(runs)}


def _scoring_tasks(job: Job, names: Sequence[str], count: int, folds: Int64Array, sampled: int) -> Iterator[Task]:
    first, cost = 0, Pretrained.cost if job.pretrained and len(folds) > MOST_PROBED else _SCORING_COST
    for name, shards in _shards_by_task(job).items():
        rows = sum(job.dataset.files[shard].rows or 0 for shard in shards)
        score = partial(_score_shards, names, count, shards, folds[first : first + rows])
        yield Task(name, score, cost * rows / sampled)
        first += rows


def _score_shards(names: Sequence[str], count: int, shards: list[str], folds: Int64Array, job: Job) -> Saved:
    models = TextModels(_fitted_models(job, names, count), fitted_judge(job), job.dataset.vocabulary)
    found, first, size = [], 0, _FOR_PRETRAINED if job.pretrained else _REVIEWS_AT_ONCE
    for shard in shards:
        for batch in job.dataset.read_table(shard, ["tokens", "sentences", "language"]).to_batches(size):
            own = folds[first : first + len(batch)]
            found.append(models.read_in_folds(pa.table(batch), own, is_new=np.zeros(len(own), np.bool_)))
            first += len(batch)
            if job.on_progress:
                job.on_progress(first / len(folds))
    return Saved(weights=vars(TextScores.joined(found)))
