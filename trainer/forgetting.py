"""Removing users from the files of a finished model."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import safetensors.numpy
from numpy.typing import NDArray

from schemas.folder import File
from schemas.output import Output
from trainer.folder.reading import ID_FILES, WEIGHTS_FILE, ModelFolder
from trainer.models import registry


@dataclass
class Erasure:
    files: list[File] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    found: set[str] = field(default_factory=set)  # The users that the model named.


def stage(folder: ModelFolder, users: list[str], output: Output) -> Erasure:
    """Stage anew, without their rows, each table that names any of these users."""
    erasure = Erasure()
    additions = {name: number for number, name in enumerate(folder.additions)}
    for name in (name for name, file in folder.files.items() if file.rows and users):
        table = folder.optional_table(name) if name.startswith("history/") else folder.read_table(name)
        if table is None or "user_id" not in table.column_names:
            continue
        theirs = pc.is_in(table["user_id"], pa.array(users, pa.string())).to_numpy()
        if not theirs.any():
            continue
        erasure.found.update(table["user_id"].filter(theirs).to_pylist())
        if name in additions:
            erasure.files.append(folder.stage_addition(output, additions[name], table.filter(~theirs)))
            erasure.dropped.append(name)
        else:
            erasure.files.append(output.add_table(name, table.filter(~theirs)))
        if name == ID_FILES["user_id"]:
            erasure.files.append(output.add_bytes(WEIGHTS_FILE, _without_vectors(folder, theirs)))
    return erasure


def _without_vectors(folder: ModelFolder, theirs: NDArray[np.bool_]) -> bytes:
    """A network's vectors for users follow its list of users, after the one for an unknown user."""
    from torch import nn  # Late: only these networks need PyTorch for forgetting.

    from trainer.models.layers.ids import IdEmbedding

    network, weights = registry.find(folder.training.model).model.restore(folder), folder.weights()
    assert isinstance(network, nn.Module)
    for name, layer in network.named_modules(remove_duplicate=False):
        if isinstance(layer, IdEmbedding) and layer.ids.side == "user_id":
            weights[f"{name}.weight"] = weights[f"{name}.weight"][np.append(True, ~theirs)]
    return safetensors.numpy.save(weights)
