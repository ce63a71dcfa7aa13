"""Removing users from the files of a finished model.

To *stage* a file is to write it aside in an `Output`. It takes the old one's place only at the caller's commit.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy

from schemas import storage
from schemas.cli import say
from schemas.folder import DamageError, File
from schemas.forgotten import FORGOTTEN_FILE, UNLISTED, ForgottenUsers
from schemas.output import Output
from trainer.folder.reading import ID_FILES, WEIGHTS_FILE, WORK_FOLDER, ModelFolder

UserVectors = Callable[[ModelFolder], list[str]]  # The names of the weights that have a row for each user.


@dataclass
class Erasure:
    """What an erasure changes in a model, ready for `Output.amend`."""

    files: list[File] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # New entries of the manifest.
    found: set[str] = field(default_factory=set)  # The users that the model named.


def is_due(folder: ModelFolder, forgotten: ForgottenUsers) -> bool:
    """Whether the model's list of forgotten users differs from this one, or is damaged."""
    try:
        return folder.forgotten != forgotten
    except DamageError:
        return True


def stage(folder: ModelFolder, forgotten: ForgottenUsers, output: Output, user_vectors: UserVectors) -> Erasure:
    """Stage the new list of forgotten users, and each table that names any of them, without their rows.

    A checkpoint, and any table that is too damaged to be checked, are deleted at once. The manifest gets the count of
    *unlisted* users, who are forgotten but whose hashes were lost or never kept.
    """
    erasure = Erasure(files=forgotten.add_to(output), dropped=[FORGOTTEN_FILE], details={UNLISTED: forgotten.unlisted})
    if not forgotten:
        return erasure
    storage.remove_folder(storage.join(folder.path, WORK_FOLDER))
    for name in folder.files:
        if not (name.endswith(".parquet") and folder.is_required(name)):  # Its owner may have deleted history/.
            continue
        try:
            _stage_table(folder, name, forgotten, output, user_vectors, erasure)
        except DamageError as error:
            say(f"warning: {error.fault}. {name} may name a forgotten user, so it is deleted. Train the model again.")
            storage.remove([storage.join(folder.path, name)])
    return erasure


def _stage_table(
    folder: ModelFolder, name: str, forgotten: ForgottenUsers, output: Output, vectors: UserVectors, erasure: Erasure
) -> None:
    """Stage one table without the forgotten users' rows, if it has any, and note the change in `erasure`.

    The table of user ids gives the order of the rows of the user embeddings, so those lose the same rows.
    """
    table = folder.read_table(name)
    if "user_id" not in table.column_names:
        return
    is_forgotten = forgotten.are_authors_of(table)
    if not is_forgotten.any():
        return
    erasure.found.update(table["user_id"].filter(is_forgotten).to_pylist())
    if name == ID_FILES["user_id"]:
        weights = folder.weights()
        for layer in vectors(folder):
            weights[layer] = weights[layer][np.append(True, ~is_forgotten)]  # The first row is the unknown user's.
        erasure.files.append(output.add_bytes(WEIGHTS_FILE, safetensors.numpy.save(weights)))
    remaining = table.filter(~is_forgotten)
    if name in folder.additions:  # A shard of added history gets a new name, so the old one is dropped.
        erasure.files.append(folder.stage_addition(output, folder.additions.index(name), remaining))
        erasure.dropped.append(name)
    else:
        erasure.files.append(output.add_table(name, remaining))
