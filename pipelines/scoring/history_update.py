"""`pipelines.history`: adds rated reviews to a MODEL folder's history, and erases users from it, in this process.

A forgotten user is one who was erased. The folder lists them, so that no later command brings them back.
"""

import argparse
from collections.abc import Collection, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.tally import Tally, check_count
from pipelines.ingest.description import counted, describe_remarks
from pipelines.ingest.forgotten import forgotten_users, is_kept_list, read_user_ids, without_users
from pipelines.ingest.plan import InputPlan
from pipelines.ingest.read import Batch, read_part
from pipelines.ingest.rejects import describe_reason, excerpt
from pipelines.scoring import sources
from pipelines.scoring.outcome import Outcome
from pipelines.scoring.scorer import Scorer
from schemas.extras import require_torch
from schemas.folder import MODEL
from schemas.forgotten import ForgottenUsers
from schemas.output import claim
from schemas.progress import progress_bar

_NOT_ERASED = (
    "The model's weights, the dataset, any sentence rows, scores and report still hold what these users wrote. "
    "To erase that too, repeat your `palate run` with --overwrite, and delete earlier scores."
)


def update_history(flags: argparse.Namespace) -> list[str]:
    """Add reviews to a model's history and erase users from it, in one commit. Return the lines to print."""
    require_torch()
    from trainer.erasing import stage_erasure
    from trainer.folder import erasure, saved_history
    from trainer.folder.reading import ModelFolder

    ModelFolder(flags.model)  # A wrong path is named before anything is written there.
    with claim(flags.model, MODEL, overwrite=True) as output:
        folder, forgotten = ModelFolder(flags.model), forgotten_users(flags, {flags.model: MODEL})
        new_rows, lines = (None, []) if flags.add is None else _unseen_rows(flags, forgotten)
        must_erase = erasure.is_due(folder, forgotten)  # The model's list of forgotten users is not this one.
        erased = stage_erasure(folder, forgotten, output) if must_erase else erasure.Erasure()
        files, dropped = erased.files, erased.dropped  # The files to add to the folder, and to remove from it.
        if new_rows:
            # An erasure is replacing the earlier files. A merge of them as they were would bring its users back.
            added, merged = saved_history.stage_rows(folder, new_rows, output, may_merge=not must_erase)
            files, dropped = [added, *files], [*merged, *dropped]
        if new_rows or must_erase:
            output.amend(files, erased.details, drop=dropped)
    if flags.forget is not None and not is_kept_list(flags.forget):  # Another folder's list has hashes, and no ids.
        lines += _describe_forgetting(read_user_ids(flags.forget), erased.found)
    if erased.found:
        lines.append(_NOT_ERASED)
    return [*lines, f"{flags.model} is {'updated' if new_rows or must_erase else 'unchanged'}."]


def _describe_forgetting(listed: Collection[str], found: Collection[str]) -> list[str]:
    """Return lines on how many of the users that --forget `listed` were `found` in the model."""
    lines = [f"Forgot {len(found):,} of the {counted(len(listed), 'user')} listed."]
    if absent := [user for user in listed if user not in found]:
        lines.append(f"  {len(absent):,} not in the model, such as {excerpt(absent[0], 60)!r}. They stay out of it.")
    return lines


def _unseen_rows(flags: argparse.Namespace, forgotten: ForgottenUsers) -> tuple[pa.Table | None, list[str]]:
    """Return the rows of --add that the history lacks, and lines that account for all its rows."""
    forgotten.require_listed()
    scorer = Scorer(flags.model, "cpu")
    folder, options = scorer.folder, sources.options_from(flags, scorer.folder)
    plan = sources.inspect(flags.add, options, folder, folder.path, "history")
    tally, row_tables = Tally(), []
    for batch in _batches(plan):
        batch = without_users(batch, forgotten)
        rated, rejected = sources.on_scale(batch, folder.scale)
        # A row with no user and no item is nobody's history.
        wanted = rated.filter(pc.field("user_id").is_valid() | pc.field("item_id").is_valid())
        tally += Tally.of(read=batch.read, filtered=batch.forgotten + len(rated) - len(wanted))
        tally += Tally.of_rejects(rejected) + Tally(remarks=batch.remarks)
        if wanted.num_rows:
            row_tables.append(scorer.history_rows(wanted))
    Outcome(tally).check_rejects("--add", options.max_rejects)
    counts, usable = tally.counts, sum(map(len, row_tables))
    check_count("rows accounted for", counts["read"], usable + counts["filtered"] + counts["rejected"])
    new = scorer.trained.history.unseen(pa.concat_tables(row_tables)) if row_tables else None
    added = len(new) if new else 0
    lines = [
        f"Read {counted(counts['read'], 'row')}: {added:,} added, {usable - added:,} already in the history, "
        f"{counts['filtered']:,} forgotten or with no user and no item, {counts['rejected']:,} rejected.",
        *(describe_reason(reason, count, tally.examples[reason]) for reason, count in tally.reasons.items()),
        *describe_remarks(tally.remarks),
    ]
    return new, lines


def _batches(plan: InputPlan) -> Iterator[Batch]:
    """Yield the input's batches. Their progress is approximate: bytes in memory, over the input's bytes of text."""
    done_bytes = 0
    with progress_bar("reading the reviews to add") as show:
        for part in plan.parts:
            for batch in read_part(part):
                yield batch
                done_bytes += batch.records.nbytes
                show(done_bytes / max(plan.text_bytes, 1))
