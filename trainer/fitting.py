"""One training run: fit a model, predict dev and test with it, and write its folder."""

import contextlib
import functools
import importlib.metadata
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import safetensors.numpy
import torch

from schemas import storage, tables
from schemas.dataset import ARTEFACTS, Dataset
from schemas.errors import UserError
from schemas.folder import MODEL, find_manifest
from schemas.forgotten import FORGOTTEN_FILE
from schemas.memory import release_memory
from schemas.output import claim
from schemas.stages import code_version
from trainer.evaluation.metrics import summarise
from trainer.folder import reading, saved_history, writing
from trainer.folder.reading import WORK_FOLDER
from trainer.inference import TrainedModel
from trainer.labelling.fitting import OpinionFit, check_early
from trainer.labelling.settings import OpinionSettings
from trainer.models import registry
from trainer.models.base import Fit, Model, Probabilities
from trainer.quality import notices, plan
from trainer.settings import Settings
from trainer.stages import dataset_inputs, model_recipe
from trainer.tone import memo, pretrained
from trainer.tone.classifier import Classifier
from trainer.training import accelerator, checkpoint, hub
from trainer.training.job import Job

_NAMES = (*ARTEFACTS, FORGOTTEN_FILE, *reading.FILES)  # A run writes these, so it checks that they are free.
_NO_ENCODER = OpinionSettings()


def train(
    data: str,
    output: str,
    settings: Settings,
    opinion_settings: OpinionSettings = _NO_ENCODER,
    *,
    overwrite: bool = False,
    drop_history: bool = False,
    vector_folder: str | None = None,
) -> dict[str, Any] | None:
    """Train a rating model on the dataset in `data`, fit its tone and problems, and write it all to `output`.

    Returns its metrics. Under torchrun only the first process writes: the others help to train, and return None.
    `drop_history` lets go of reviews that were added to an earlier model's history, and that the dataset lacks.
    `vector_folder` is where word vectors are kept, if several runs are to share them.
    """
    settings = registry.resolve(settings)
    dataset = Dataset(data)
    model_class = registry.model_class(settings.model, dataset)
    is_first = accelerator.launched_rank() == 0
    if not (is_first or model_class.trains_in_parallel):
        return None
    if dataset.rows("train", rated=bool(dataset.scale)) == 0:
        raise UserError(f"{data} has no training reviews. Preprocess an input that has some.")
    work_folder = storage.join(storage.absolute(output), WORK_FOLDER)
    with contextlib.ExitStack() as stack:
        if is_first:  # It takes the folder, and finds the user's mistakes before any training.
            forgotten = writing.still_forgotten(output, dataset)
            target = stack.enter_context(claim(output, MODEL, overwrite=overwrite, names=_NAMES))
            check_early(output, opinion_settings, overwrite=overwrite)
        with accelerator.start(settings, in_parallel=model_class.trains_in_parallel) as where:
            # Which pretrained sentiment model the run uses, if any.
            choice = pretrained.choose(dataset, settings) if model_class.learns_tone else pretrained.Choice()
            job = Job(
                dataset=dataset,
                settings=plan.planned(dataset, settings, where, choice.name),  # With `--quality best` filled in.
                accelerator=where,
                work_folder=work_folder,
                vector_folder=vector_folder or work_folder,
                overwrite=overwrite,
                pretrained=choice.name,
            )
            checkpoint.check(job)
            notices.announce(job, choice)
            torch.manual_seed(settings.seed)
            if not is_first:
                model_class.assist(job)
                return None

            # Reviews that were added to an earlier model's history stay only if training gives that same model.
            origin = _origin(job, settings)
            kept_history = saved_history.taken_over(
                output, dataset, forgotten, is_same_model=_is_in_folder(origin, output), may_drop=drop_history
            )
            # The pretrained model's answers are saved as they come, so that a killed run need not ask again.
            with memo.kept_in(storage.join(job.parts_folder, "pretrained-answers")):
                contents, details, metrics = _trained(job, model_class.fit(job), choice)
            # Staged now, so that a large history is out of memory before the sentence encoder comes in.
            files = writing.add_files(target, contents)
            del job, contents
            release_memory()

            opinions = OpinionFit.in_folder(output, dataset, opinion_settings, forgotten, overwrite=overwrite).run(
                load_classifier=_classifier_loader(choice, dataset, settings),
                is_named=settings.pretrained != "auto",
                learns_tone=model_class.learns_tone,
            )
        writing.commit_model(target, dataset, files, details | origin, opinions, forgotten, kept_history)
        storage.remove_folder(work_folder)
        return metrics


def _classifier_loader(
    choice: pretrained.Choice, dataset: Dataset, settings: Settings
) -> Callable[[], Classifier] | None:
    """Return what loads the run's pretrained sentiment classifier, if it has one that may read clauses for tone."""
    if choice.name and pretrained.may_read_clauses(dataset, settings):
        return functools.partial(pretrained.fetch, choice.name, settings)
    return None


def _origin(job: Job, as_given: Settings) -> dict[str, Any]:
    """Return the manifest's entries that say what decided the weights: flags, inputs and library versions.

    The flags are the settings `as_given`, and not the job's, which `--quality best` has filled in for this machine.
    """
    inputs = dataset_inputs(job.dataset, job.settings.model) | {"the pretrained model": job.pretrained}
    libraries = {name: importlib.metadata.version(name) for name in ("torch", "numpy", "pyarrow")}
    return {
        "recipes": {"model": model_recipe(as_given, inputs).to_json()},
        "versions": {"palate": code_version("trainer"), **libraries},
    }


def _is_in_folder(origin: dict[str, Any], path: str) -> bool:
    """Whether the model in `path` has this `_origin`, and so was made in just the same way."""
    if not (stored := find_manifest(path, MODEL)):
        return False
    return bool(stored["recipes"]["model"] == origin["recipes"]["model"] and stored["versions"] == origin["versions"])


def _trained(
    job: Job, fit: Fit[Model], choice: pretrained.Choice
) -> tuple[dict[str, pa.Table | bytes], dict[str, Any], dict[str, Any]]:
    """Evaluate a fitted rating model on dev and test. Return its files by name, its manifest entries and its metrics.

    `choice` is the pretrained sentiment model that it used, if any, whose files it keeps.
    """
    cost = {"seconds": job.seconds(), "cpu_seconds": job.cpu_seconds()}
    dataset, saved = job.dataset, fit.model.save()
    history = job.history if fit.history is None else fit.history  # A model may have added its notes on each review.
    trained = TrainedModel(job.settings.model, fit.model, dataset, history)
    predictions = {split: _predict(trained, dataset, split, fit.shortcuts) for split in ("dev", "test")}
    metrics = {
        **{split: summarise(table, dataset.scale) for split, table in predictions.items()},
        "training": {"count": dataset.rows("train"), **cost, **fit.summary},
    }
    # Safetensors needs contiguous arrays.
    weights = {name: np.array(values, order="C", copy=None) for name, values in saved.weights.items()}
    contents = {
        **saved.files,
        **(pretrained.fetch(choice.name, job.settings).files if choice.name else {}),
        reading.WEIGHTS_FILE: safetensors.numpy.save(weights),
        reading.HISTORY_FILE: history.stored,
        reading.PREDICTIONS_FILE: pa.concat_tables(predictions.values()),
        reading.METRICS_FILE: storage.json_bytes(metrics),
        reading.CURVES_FILE: job.curve_lines(),
    }
    details = {
        "model": job.settings.model,
        "training": asdict(job.settings),
        "architecture": saved.config,
        "pretrained": choice.name and {"name": choice.name, "revision": hub.REVISIONS.get(choice.name)},
        "lacks_pretrained": choice.is_missing,  # It was wanted, and could not be downloaded.
    }
    return contents, details, metrics


def _predict(trained: TrainedModel, dataset: Dataset, split: str, shortcuts: Mapping[str, Probabilities]) -> pa.Table:
    """Return a prediction row for each review of a split, with its kept columns and the split's name.

    `shortcuts` give a shard's probabilities from work that training has already done.
    """
    kept = [pa.field(name, pa.string()) for name in dataset.kept_columns]
    parts = [pa.schema([*tables.PREDICTIONS, *kept]).empty_table()]  # So that an empty split has the columns too.
    shards = dataset.shards(split)
    for shard, reviews in zip(shards, dataset.scan(shards, None, f"predicting {split}"), strict=True):
        parts.append(tables.with_kept_columns(trained.predict(reviews, shortcut=shortcuts.get(shard)), reviews))
    table = pa.concat_tables(parts)
    return table.append_column("split", pa.repeat(split, table.num_rows))
