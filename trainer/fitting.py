"""One training run: fit a model, predict dev and test with it, and write its folder."""

import contextlib
import importlib.metadata
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import safetensors.numpy
import torch

from schemas import storage, tables
from schemas.dataset import ARTEFACTS, Dataset
from schemas.errors import UserError
from schemas.folder import MODEL
from schemas.forgotten import FORGOTTEN_FILE, UNLISTED, ForgottenUsers
from schemas.output import Output, claim
from trainer.evaluation.metrics import summarise
from trainer.folder import reading, writing
from trainer.folder.reading import WORK_FOLDER, Saved
from trainer.inference import TrainedModel
from trainer.models import registry
from trainer.models.base import Fit, Model
from trainer.settings import Settings
from trainer.stages import dataset_inputs, model_recipe, opinions_recipe
from trainer.tone import pretrained
from trainer.tone.fitting import describe, fit_tone
from trainer.training import accelerator, checkpoint
from trainer.training.job import Job

_NAMES = (*ARTEFACTS, FORGOTTEN_FILE, *reading.FILES)


def train(
    data: str,
    output: str,
    settings: Settings,
    *,
    overwrite: bool = False,
    drop_history: bool = False,
    vector_folder: str | None = None,
) -> dict[str, Any] | None:
    """Write a MODEL folder and return its metrics. Under torchrun, all processes but the first return None."""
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
        if is_first:
            forgotten = writing.still_forgotten(output, dataset)
            target = stack.enter_context(claim(output, MODEL, overwrite=overwrite, names=_NAMES))
            if not drop_history:
                writing.require_saved_history(output, dataset, forgotten)
        with accelerator.start(settings, in_parallel=model_class.trains_in_parallel) as where:
            job = Job(dataset, settings, where, work_folder, vector_folder or work_folder, overwrite)
            choice = pretrained.choose(dataset, settings) if model_class.learns_tone else pretrained.Choice()
            job.pretrained = None if choice.reads_a_sample else choice.name
            checkpoint.check(job)
            torch.manual_seed(settings.seed)
            if not is_first:
                model_class.assist(job)
                return None
            fit = model_class.fit(job)
            tone = _fit_tone(job, choice, learns=model_class.learns_tone)
        metrics = _write(target, job, fit, tone, choice, forgotten)
        storage.remove_folder(work_folder)
        return metrics


def _fit_tone(job: Job, choice: pretrained.Choice, *, learns: bool) -> Saved:
    classifier = pretrained.fetch(job.pretrained, job.settings) if job.pretrained else None
    tone = fit_tone(job.dataset, classifier=classifier, learns=learns)
    config = tone.config | {
        "warning": " ".join(filter(None, [choice.warning, tone.config["warning"]])) or None,
        "pretrained": choice.name,
        "revision": pretrained.REVISION if choice.name == pretrained.DEFAULT else None,
    }
    job.say(describe(config))
    return Saved(config, files=tone.files | (classifier.files if classifier else {}))


def _write(
    target: Output, job: Job, fit: Fit[Model], tone: Saved, choice: pretrained.Choice, forgotten: ForgottenUsers
) -> dict[str, Any]:
    cost = {"seconds": job.seconds(), "cpu_seconds": job.cpu_seconds()}
    dataset, saved = job.dataset, fit.model.save()
    history = job.history.with_notes(fit.history_notes)
    trained = TrainedModel(job.settings.model, fit.model, dataset, history)
    predictions = {split: _predict(trained, dataset, split) for split in ("dev", "test")}
    metrics = {
        **{split: summarise(table, dataset.scale) for split, table in predictions.items()},
        "training": {"count": dataset.rows("train"), **cost, **fit.summary},
    }
    weights = {name: np.array(values, order="C", copy=None) for name, values in saved.weights.items()}
    artefacts, details = writing.copied_from(dataset)
    contents = {
        **artefacts,
        **saved.files,
        **tone.files,
        reading.WEIGHTS_FILE: safetensors.numpy.save(weights),
        reading.HISTORY_FILE: history.stored,
        reading.PREDICTIONS_FILE: pa.concat_tables(predictions.values()),
        reading.METRICS_FILE: storage.json_bytes(metrics),
        reading.CURVES_FILE: job.curve_lines(),
    }
    inputs = dataset_inputs(dataset, job.settings.model) | {"the pretrained model": choice.name}
    recipes = {"model": model_recipe(job.settings, inputs), "opinions": opinions_recipe(dataset)}
    details |= {
        "model": job.settings.model,
        "training": asdict(job.settings),
        "architecture": saved.config,
        "tone": tone.config,
        "recipes": {name: recipe.to_json() for name, recipe in recipes.items()},
        "lacks_pretrained": choice.warning is not None,
        UNLISTED: forgotten.unlisted,
        "versions": {name: importlib.metadata.version(name) for name in ("torch", "numpy", "pyarrow")},
    }
    target.commit([*writing.add_files(target, contents), *forgotten.add_to(target)], details)
    return metrics


def _predict(trained: TrainedModel, dataset: Dataset, split: str) -> pa.Table:
    kept = [pa.field(name, pa.string()) for name in dataset.kept_columns]
    parts = (tables.with_kept_columns(trained.predict(shard), shard) for shard in dataset.reviews(split))
    table = pa.concat_tables([pa.schema([*tables.PREDICTIONS, *kept]).empty_table(), *parts])
    return table.append_column("split", pa.repeat(split, table.num_rows))
