"""The text models by name: fitting them with a checkpoint after each, and keeping them in one folder."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from trainer.model_folder import Saved
from trainer.models.palate.text.base import TextModel, TrainingSet, under
from trainer.models.palate.text.convolution import Convolution
from trainer.models.palate.text.encoder import Encoder, load_pretrained
from trainer.models.palate.text.recurrence import Recurrence
from trainer.models.palate.text.ridge import Ridge
from trainer.training import checkpoint

_MODELS: dict[str, type[TextModel]] = {
    "ridge": Ridge,
    "convolution": Convolution,
    "recurrence": Recurrence,
    "encoder": Encoder,
}


def fit(training_set: TrainingSet) -> dict[str, TextModel]:
    job = training_set.job
    parts, configs = checkpoint.load(job) or ({}, {})
    if job.settings.encoder and "encoder" not in configs:
        load_pretrained(job.settings.encoder)  # A wrong name should not wait for the other models.
    models = {}
    for name in [name for name in _MODELS if name != "encoder" or job.settings.encoder]:
        if name in configs:
            job.say(f"{name}: taken from the checkpoint")
            weights = {key: values.numpy() for key, values in parts[name].items()}
            models[name] = _MODELS[name].restore(Saved(configs[name], weights))
            continue
        job.say(f"fitting the {name}")
        models[name] = _MODELS[name].fit(training_set)
        saved = models[name].save()
        parts[name] = {key: torch.from_numpy(np.array(values)) for key, values in saved.weights.items()}
        configs[name] = saved.config
        checkpoint.save(job, parts, configs)
    return models


def save(models: Mapping[str, TextModel]) -> Saved:
    parts = {name: model.save() for name, model in models.items()}
    weights = {f"{name}/{key}": values for name, part in parts.items() for key, values in part.weights.items()}
    return Saved({name: part.config for name, part in parts.items()}, weights)


def restore(configs: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> dict[str, TextModel]:
    return {
        name: _MODELS[name].restore(Saved(configs[name], under(name, weights))) for name in _MODELS if name in configs
    }
