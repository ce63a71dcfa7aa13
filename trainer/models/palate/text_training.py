"""Fits the text models and scores the train split out of fold, as tasks that run side by side.

`names` are those of the text models. The judge is the classifier that tells a score which a writer states, such as
"8/10", from a date. A leniency is how generously an author rated their other reviews.
"""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from schemas.arrays import BoolArray, Float32Array, Int64Array
from trainer.folder.reading import Saved
from trainer.history.folds import Folds
from trainer.models.palate.ensemble import TextEnsemble, TextModels, TextScores
from trainer.models.palate.imputation import impute_unread, read_sample
from trainer.models.palate.stated.training import fitted_judge, judge_task
from trainer.models.palate.text import catalogue
from trainer.models.palate.text.base import TrainingSet, ordinal_targets
from trainer.models.palate.text.cross_fitting import CrossFitted, give_classifier
from trainer.models.palate.text.pretrained import MOST_PROBED, Pretrained, sample_to_read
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
    """Do this process's share of the work, and return all of the tasks.

    In order, they make what the models share, fit each model's members and the judge, and score train.
    """
    models, review_folds = [catalogue.find(name) for name in names], folds.of(job.history.stored)
    columns = sorted({column for model in models for column in model.columns} | {"tokens"})
    with tempfile.TemporaryDirectory(prefix="palate-") as folder:
        training_set = _training_set(job, review_folds, leniency, columns, str(Path(folder, "texts.arrow")))
        shared = {task.name: task for model in models for task in model.prerequisites(job.settings)}
        fitting = [task for name in names for task in CrossFitted.tasks(name, training_set, folds.count)]
        scoring = list(_scoring_tasks(job, names, folds.count, review_folds, training_set))
        all_tasks = [*shared.values(), *fitting, judge_task(review_folds, folds.count), *scoring]
        _run_all(all_tasks, job, is_worth_workers=training_set.tokens > _TOKENS_WORTH_WORKERS)
    return all_tasks


def _run_all(all_tasks: list[Task], job: Job, *, is_worth_workers: bool) -> None:
    """Run the tasks, side by side where that pays.

    One copy of a pretrained model uses every core, so with one the tasks stay in this process. With --quality best,
    those before its own task may still go to workers.
    """
    if not job.pretrained:
        tasks.run_all(all_tasks, job, "fitting the text models", side_by_side=is_worth_workers)
    elif job.settings.quality == "best":
        first_pretrained = [task.name for task in all_tasks].index("pretrained")
        tasks.run_all(all_tasks[:first_pretrained], job, "fitting the text models", side_by_side=is_worth_workers)
        tasks.run_all(all_tasks[first_pretrained:], job, "reading with the pretrained model", side_by_side=False)
    else:
        tasks.run_all(all_tasks, job, "fitting the text models", side_by_side=False)


def fitted_ensemble(job: Job, names: Sequence[str], folds: Folds) -> TextEnsemble:
    return TextEnsemble(_fitted_models(job, names, folds.count), fitted_judge(job), folds, job.dataset.vocabulary)


def out_of_fold_scores(job: Job) -> TextScores:
    """Collect the finished tasks' scores of the whole train split, in its order."""
    text_scores = TextScores.joined([TextScores(**tasks.result(job, task).weights) for task in _shards_by_task(job)])
    impute_unread(text_scores)
    return text_scores


def sample_of_authors(authors: Int64Array, size: int) -> Int64Array:
    """Draw `size` rows, and return them in order. `authors` has each row's author as a number, or -1 if anonymous.

    Authors are drawn whole, since only then can their habits be told from their words.
    """
    if size >= len(authors):
        return np.arange(len(authors))
    random = np.random.default_rng(0)
    by_review = random.random(len(authors))
    by_author = random.random(authors.max() + 2)[authors]  # The extra draw is the one that -1 reads.
    priorities = np.where(authors < 0, by_review, by_author)  # Anonymous reviews are drawn one by one.
    return np.sort(np.lexsort((by_review, priorities))[:size])


def _fitted_models(job: Job, names: Sequence[str], folds: int) -> list[CrossFitted]:
    models = [CrossFitted.from_tasks(name, folds, job) for name in names]
    if job.pretrained:
        give_classifier(models, pretrained.fetch(job.pretrained, job.settings))
    return models


def _training_set(
    job: Job, folds: Int64Array, leniency: Float32Array, columns: list[str], texts_file: str
) -> TrainingSet:
    """Draw the reviews that the text models learn from, and write their `columns` to `texts_file` for the workers."""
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
    return TrainingSet(
        texts_file=texts_file,
        tokens=round(tokens_a_review * len(rows)),
        folds=folds[rows],
        targets=targets,
        authors=authors[rows],
        leniency=leniency[rows],
        rows=rows,
    )


def _shards_by_task(job: Job) -> dict[str, list[str]]:
    """Divide train's shards, in order, among the scoring tasks, by the tasks' names."""
    shards = [shard for shard in job.dataset.shards("train") if job.dataset.files[shard].rows]
    runs = np.array_split(shards, min(len(shards), _MOST_SCORING_TASKS))
    return {f"scores-{number}": run.tolist() for number, run in enumerate(runs)}


def _scoring_tasks(
    job: Job, names: Sequence[str], fold_count: int, folds: Int64Array, training_set: TrainingSet
) -> Iterator[Task]:
    """Yield a task for each run of train's shards. Its cost, for the progress bar, goes by its number of reviews."""
    is_read = _read_by_every_model(job, training_set)
    # The pretrained model remembers the reviews that it was fitted on. It is slow only if it must read more.
    cost = Pretrained.cost if job.pretrained and is_read.sum() > MOST_PROBED else _SCORING_COST
    first = 0
    for name, shards in _shards_by_task(job).items():
        count = sum(job.dataset.files[shard].rows or 0 for shard in shards)
        rows = slice(first, first + count)
        score = partial(_score_shards, names, fold_count, shards, folds[rows], is_read[rows])
        yield Task(name, score, cost * count / len(training_set.rows))
        first += count


def _read_by_every_model(job: Job, training_set: TrainingSet) -> BoolArray:
    """Mark the training reviews that the pretrained model reads too: all, or the sample of --pretrained_reviews."""
    count, size = len(job.history.stored), job.settings.pretrained_reviews
    if not job.pretrained or size is None or size >= count:
        return np.ones(count, np.bool_)
    sample = sample_to_read(len(training_set.rows), size)  # Places in the training set, which is a part of train.
    return np.isin(np.arange(count), training_set.rows[sample])


def _score_shards(
    names: Sequence[str], fold_count: int, shards: list[str], folds: Int64Array, is_read: BoolArray, job: Job
) -> Saved:
    """One task: return these shards' out-of-fold scores. `folds` and `is_read` have an entry for each review."""
    models = TextModels(_fitted_models(job, names, fold_count), fitted_judge(job), job.dataset.vocabulary)
    batch_size = _FOR_PRETRAINED if job.pretrained else _REVIEWS_AT_ONCE
    found, first = [], 0
    for shard in shards:
        for batch in job.dataset.read_table(shard, ["tokens", "sentences", "language"]).to_batches(batch_size):
            rows = slice(first, first + len(batch))
            found.append(read_sample(models, pa.table(batch), folds[rows], is_read[rows]))
            first += len(batch)
            if job.on_progress:
                job.on_progress(first / len(folds))
    return Saved(weights=vars(TextScores.joined(found)))
