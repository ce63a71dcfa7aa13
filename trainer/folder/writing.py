"""What goes into a MODEL folder, and what must not be lost when another takes its place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from schemas import storage
from schemas.dataset import Dataset, Fitted
from schemas.errors import UserError
from schemas.folder import MODEL, File
from schemas.forgotten import FORGOTTEN_FILE, UNLISTED, ForgottenUsers
from schemas.output import Output
from schemas.stages import Recipe
from trainer.data.fingerprint import fingerprint
from trainer.folder.reading import ModelFolder


@dataclass
class Opinions:
    """The part of a MODEL that reads clauses: its embedder, its tone and its problems."""

    recipe: Recipe
    contents: dict[str, pa.Table | bytes] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # For the manifest.
    kept: list[File] = field(default_factory=list)  # Files that are in place, and the user's.


def add_files(target: Output, contents: Mapping[str, pa.Table | bytes]) -> list[File]:
    """Stage each table or run of bytes under its name, for the next commit of `target`."""
    return [
        target.add_bytes(name, content) if isinstance(content, bytes) else target.add_table(name, content)
        for name, content in contents.items()
    ]


def copied_from(dataset: Dataset) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Return the dataset's fitted files, and the manifest's entries, that a model needs in order to stand alone."""
    files = {name: dataset.read_bytes(name) for name in dataset.artefacts}
    return files, {"dataset": fingerprint(dataset), **{key: dataset.manifest[key] for key in Fitted.MANIFEST_KEYS}}


def commit_model(
    target: Output,
    dataset: Dataset,
    staged: Sequence[File],
    details: Mapping[str, Any],
    opinions: Opinions,
    forgotten: ForgottenUsers,
    saved_history: Sequence[pa.Table],
) -> None:
    """Publish a new model in one commit.

    `staged` and `details` are the rating model's files and manifest entries. To those it adds what is copied from the
    dataset, the `opinions`, the list of forgotten users, and the shards of reviews that were added to the history.
    """
    artefacts, copied = copied_from(dataset)
    files = [*staged, *add_files(target, {**artefacts, **opinions.contents}), *forgotten.add_to(target)]
    files += [ModelFolder.stage_addition(target, number, rows) for number, rows in enumerate(saved_history)]
    recipes = details["recipes"] | {"opinions": opinions.recipe.to_json()}
    manifest = {**copied, **details, **opinions.details, "recipes": recipes, UNLISTED: forgotten.unlisted}
    target.commit(files, manifest, opinions.kept)


def still_forgotten(path: str, dataset: Dataset) -> ForgottenUsers:
    """Return the users whom a new model in `path` must not know: the earlier model's forgotten, and the dataset's.

    Stop if the dataset has reviews by any of the first, or if that cannot be told.
    """
    earlier = ForgottenUsers.kept_in({path: MODEL})
    # `unlisted` counts the forgotten users whose hashes were lost or never kept. They cannot be looked for, so the
    # dataset must have forgotten at least as many.
    dataset_forgotten_count = len(dataset.forgotten) + dataset.forgotten.unlisted
    if earlier.unlisted > dataset_forgotten_count:
        raise UserError(
            f"{path} has forgotten users, and their list is damaged or was not kept. Preprocess again with "
            "--overwrite --forget and a file that names them all, or let them back with "
            f"`palate history --model {path} --unforget all`."
        )
    has_their_reviews = dataset.without(earlier) is not dataset  # It gives itself if there is nothing to hide.
    if has_their_reviews:
        raise UserError(
            f"{dataset.path} has reviews by users whom {path} has forgotten. Preprocess again with --overwrite "
            f"--forget {storage.join(path, FORGOTTEN_FILE)}, or let them back with "
            f"`palate history --model {path} --unforget all`."
        )
    return ForgottenUsers(earlier.hashes) | dataset.forgotten
