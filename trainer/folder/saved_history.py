"""The reviews that were added to a model's history: their files, and what becomes of them under a new model.

These reviews are called *saved*, and their files are the model's *additions*.
"""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from schemas import storage, tables
from schemas.dataset import Dataset
from schemas.errors import UserError
from schemas.folder import MODEL, DamageError, File, find_manifest
from schemas.forgotten import ForgottenUsers
from schemas.output import Output
from trainer.folder.reading import ADDITIONS, ModelFolder
from trainer.history import store

MOST_FILES = 8  # A daily addition then rewrites the saved rows about once a week.


def stage_rows(folder: ModelFolder, rows: pa.Table, output: Output, *, may_merge: bool) -> tuple[File, list[str]]:
    """Stage newly saved rows for a commit, merged with the earlier files if there are many.

    Returns the new file, and the names of those that it replaces. The caller's one commit lists the first and drops the
    others, so a crash leaves the old files or the new one.
    """
    merged = {}
    if may_merge and len(folder.additions) >= MOST_FILES:
        tables_by_name = {name: folder.optional_table(name) for name in folder.additions}
        # A missing file stays listed, so that its loss is still noticed.
        merged = {name: table for name, table in tables_by_name.items() if table is not None}
    number = len(folder.additions) - len(merged)  # The new file comes after those that stay.
    return folder.stage_addition(output, number, pa.concat_tables([*merged.values(), rows])), list(merged)


def taken_over(
    path: str, dataset: Dataset, forgotten: ForgottenUsers, *, is_same_model: bool, may_drop: bool
) -> list[pa.Table]:
    """Return the reviews saved in `path` that a newly trained model keeps: all if it is the same model, else none.

    A saved row has the score that the model gave its text, which holds for no other model. Stop if rows would be lost
    that the dataset lacks, unless `may_drop`.
    """
    shards = [forgotten.left_out_of(shard) for shard in _read_shards(path, may_drop=may_drop)]
    if is_same_model:
        return shards
    if shards and not may_drop and (lost := _count_missing(pa.concat_tables(shards), dataset)):
        raise UserError(
            f"The new input lacks {lost:,} of the reviews that were added to the history of {path}. "
            "Training would drop them.\n"
            "Include their files in --input, or add --drop_history to let them go. `palate history --add` saves them "
            "again."
        )
    return []


def _read_shards(path: str, *, may_drop: bool) -> list[pa.Table]:
    """Read a model's files of saved rows. A damaged one stops the run, or is skipped with `may_drop`."""
    folder = ModelFolder(path) if find_manifest(path, MODEL) else None
    if folder:
        names = list(filter(folder.is_required, folder.additions))
    else:  # The manifest may be what is being mended.
        names = [f"{ADDITIONS}/{name}" for name in storage.list_files(storage.join(path, ADDITIONS))]
    shards = []
    for name in names:
        try:
            data = folder.read_bytes(name) if folder else storage.read_bytes(storage.join(path, name))
            shards.append(pq.read_table(pa.BufferReader(data)))
        except (DamageError, pa.ArrowException, OSError):
            if not may_drop:
                raise UserError(
                    f"{storage.join(path, name)} is missing or damaged. It held reviews that were added to the "
                    "history.\nRestore it, or add --drop_history to let them go. `palate history --add` saves them "
                    "again."
                ) from None
    return shards


def _count_missing(saved: pa.Table, dataset: Dataset) -> int:
    """Count the saved reviews that are in no split of the dataset."""
    users, items = saved["user_id"].drop_null().unique(), saved["item_id"].drop_null().unique()
    # Only reviews by these users or of these items can match, so no others are held in memory.
    may_be_saved = pc.field("user_id").isin(users) | pc.field("item_id").isin(items)
    shards = (shard for split in tables.SPLITS for shard in dataset.reviews(split, [*store.COLUMNS, "text"]))
    rows = [store.without_text(shard.filter(may_be_saved)) for shard in shards]
    if not rows:
        return len(saved)
    in_dataset = store.History(pa.concat_tables(rows))  # A history knows how to recognise a review that it holds.
    return len(in_dataset.unseen(saved))
