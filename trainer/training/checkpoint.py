"""A training run's state in one file, which appears whole or not at all.

The file holds tensors and JSON notes. Among the notes is the recipe: the settings, inputs and code that made it.
"""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from schemas import storage
from schemas.errors import UserError
from schemas.stages import Recipe
from trainer.training.job import Job

TensorGroups = dict[str, dict[str, Tensor]]  # By name, such as "weights" or "optimizers".
_NOTES = "notes"


def _path(job: Job) -> str:
    if job.name:  # It is one part of a run.
        return storage.join(job.parts_folder, f"{job.name}-checkpoint.safetensors")
    return storage.join(job.work_folder, "checkpoint.safetensors")


def _recipe(job: Job) -> Recipe:
    """Return what a checkpoint must have been made with, for this job to resume from it."""
    return replace(job.recipe, inputs={**job.recipe.inputs, "the number of processes": str(job.accelerator.count)})


def save(job: Job, groups: TensorGroups, progress: dict[str, Any]) -> None:
    """Write the job's checkpoint: the tensors of `groups`, its `progress`, its learning curve and the time spent."""
    tensors = {f"{group}/{name}": values.cpu() for group, members in groups.items() for name, values in members.items()}
    spent = [job.seconds(), job.cpu_seconds()]
    notes = {"recipe": _recipe(job).to_json(), "progress": progress, "curve": job.curve, "spent": spent}
    storage.write_bytes(_path(job), pack(tensors, notes))


def pack(tensors: dict[str, Tensor], notes: dict[str, Any]) -> bytes:
    """Return a safetensors file of the tensors, with `notes` as one more that holds their JSON."""
    as_json = torch.frombuffer(bytearray(json.dumps(notes).encode()), dtype=torch.uint8)
    return safetensors.torch.save({**tensors, _NOTES: as_json})


def unpack(data: bytes) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the tensors and the notes that `pack` was given."""
    tensors = safetensors.torch.load(data)
    notes = json.loads(tensors.pop(_NOTES).numpy().tobytes())
    return tensors, notes


def check(job: Job) -> None:
    """Refuse another run's checkpoint, before any long work."""
    _read(job)


def load(job: Job) -> tuple[TensorGroups, dict[str, Any]] | None:
    """Return the tensors and the progress that `save` was last given, or None where the run starts afresh.

    The job also takes over the checkpoint's learning curve and the time that it had spent.
    """
    if (found := _read(job)) is None:
        return None
    tensors, notes = found
    seconds, cpu_seconds = notes["spent"]
    job.carry_on(notes["curve"], seconds, cpu_seconds)
    groups: TensorGroups = defaultdict(dict)
    for key, values in tensors.items():
        group, _, name = key.partition("/")
        groups[group][name] = values
    return groups, notes["progress"]


def remove(job: Job) -> None:
    storage.remove([_path(job)])


def _read(job: Job) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
    """Return the checkpoint's tensors and notes, or None if there is none to resume from.

    One that another version of Palate wrote is ignored. One that is damaged or has another recipe is an error, unless
    the job may overwrite it.
    """
    if not storage.exists(_path(job)):
        return None
    try:
        tensors, notes = unpack(storage.read_bytes(_path(job)))
    except safetensors.SafetensorError:
        if job.overwrite:
            return None
        raise UserError(f"The checkpoint in {job.work_folder} is damaged. Add --overwrite to start afresh.") from None

    stored = notes.get("recipe")
    if not stored or stored["version"] != job.recipe.version:
        return None  # Another version of Palate would have gone on in its own way.
    changes = _recipe(job).changes_since(stored)
    if not changes:
        return tensors, notes
    if job.overwrite:
        return None
    raise UserError(
        f"The checkpoint in {job.work_folder} comes from another run: {'; '.join(changes)}. "
        "Repeat that run's command to finish it, or add --overwrite to start afresh."
    )
