"""What goes into a MODEL folder, and what must not be lost when another takes its place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from schemas import storage, tables
from schemas.dataset import Dataset, Fitted
from schemas.errors import UserError
from schemas.folder import MODEL, File
from schemas.forgotten import FORGOTTEN_FILE, UNLISTED, ForgottenUsers
from schemas.output import Output
from schemas.stages import Recipe
from trainer.data.fingerprint import fingerprint
from trainer.folder.reading import ADDITIONS
from trainer.history import store


@dataclass
class Opinions:
    """The part of a MODEL that reads clauses: its embedder, its tone and its problems."""

    recipe: Recipe
    contents: dict[str, pa.Table | bytes] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # For the manifest.
    kept: list[File] = field(default_factory=list)  # Files that are in place, and the user's.


def add_files(target: Output, contents: Mapping[str, pa.Table | bytes]) -> list[File]:
    return [
        target.add_bytes(name, content) if isinstance(content, bytes) else target.add_table(name, content)
        for name, content in contents.items()
    ]


def copied_from(dataset: Dataset) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files and the manifest's keys by which a model stands without its dataset."""
    files = {name: dataset.read_bytes(name) for name in dataset.artefacts}
    return files, {"dataset": fingerprint(dataset), **{key: dataset.manifest[key] for key in Fitted.MANIFEST_KEYS}}


def commit_model(
    target: Output,
    dataset: Dataset,
    contents: Mapping[str, pa.Table | bytes],
    details: Mapping[str, Any],
    opinions: Opinions,
    forgotten: ForgottenUsers,
) -> None:
    """`contents` and `details` are the rating model's."""
    artefacts, copied = copied_from(dataset)
    files = [*add_files(target, {**artefacts, **contents, **opinions.contents}), *forgotten.add_to(target)]
    recipes = details["recipes"] | {"opinions": opinions.recipe.to_json()}
    manifest = {**copied, **details, **opinions.details, "recipes": recipes, UNLISTED: forgotten.unlisted}
    target.commit(files, manifest, opinions.kept)


def still_forgotten(path: str, dataset: Dataset) -> ForgottenUsers:
    """The users whom a new model in this folder must not know. It stops if the dataset has any."""
    earlier = ForgottenUsers.kept_in({path: MODEL})
    if earlier.unlisted > len(dataset.forgotten) + dataset.forgotten.unlisted:
        raise UserError(
            f"{path} has forgotten users, and their list is damaged or was not kept. Preprocess with --forget and a "
            f"file that names them all, or let them back with `palate history --model {path} --unforget all`."
        )
    if dataset.without(earlier) is not dataset:
        raise UserError(
            f"{dataset.path} has reviews by users whom {path} has forgotten. Preprocess again with --overwrite "
            f"--forget {storage.join(path, FORGOTTEN_FILE)}, or let them back with "
            f"`palate history --model {path} --unforget all`."
        )
    return ForgottenUsers(earlier.hashes) | dataset.forgotten


def require_saved_history(path: str, dataset: Dataset, forgotten: ForgottenUsers) -> None:
    """Stop if a model of this dataset would lose reviews that were added to the history in `path`."""
    try:  # By a listing, since the manifest may be what is being mended.
        names = storage.list_files(storage.join(path, ADDITIONS))
        shards = [pq.read_table(pa.BufferReader(storage.read_bytes(storage.join(path, ADDITIONS, n)))) for n in names]
        lost = _count_missing(forgotten.left_out_of(pa.concat_tables(shards)), dataset) if shards else 0
        fault = f"The new input lacks {lost:,} of the reviews that were added to the history of {path}." if lost else ""
    except (pa.ArrowException, OSError, KeyError):
        fault = f"The reviews that were added to the history of {path} cannot all be read."
    if fault:
        raise UserError(
            f"{fault} Training would drop them.\n"
            "Include their files in --input, or add --drop_history to let them go. `palate history --add` saves them "
            "again."
        )


def _count_missing(saved: pa.Table, dataset: Dataset) -> int:
    users, items = saved["user_id"].drop_null().unique(), saved["item_id"].drop_null().unique()
    may_be_saved = pc.field("user_id").isin(users) | pc.field("item_id").isin(items)
    shards = (shard for split in tables.SPLITS for shard in dataset.reviews(split, [*store.COLUMNS, "text"]))
    rows = [store.without_text(shard.filter(may_be_saved)) for shard in shards]
    return len(store.History(pa.concat_tables(rows)).unseen(saved)) if rows else len(saved)
