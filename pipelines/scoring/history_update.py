"""`pipelines.history`: one amendment of a MODEL folder, made in this process."""

import argparse

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.tally import Tally, check_count
from pipelines.ingest.description import counted, describe_remarks
from pipelines.ingest.forgotten import read_user_ids, without_users
from pipelines.ingest.read import read_part
from pipelines.ingest.rejects import describe_reason, excerpt
from pipelines.scoring import sources
from pipelines.scoring.outcome import Outcome
from pipelines.scoring.scorer import Scorer
from schemas.extras import require_torch
from schemas.folder import MODEL, File
from schemas.output import Output, claim

_NOT_ERASED = (
    "The model's weights, the dataset, any sentence rows, scores and report still hold what these users wrote, and "
    "adding an old file brings them back. For a full erasure, preprocess with --forget and the same file, then retrain."
)
_MAY_BE_BACK = (
    "warning: This model has forgotten users, and keeps no list of them. Any that these files name are back: "
    "run this command again with --forget and your list."
)


def update_history(flags: argparse.Namespace) -> list[str]:
    """What happened, in lines."""
    require_torch()
    from trainer import forgetting
    from trainer.folder.reading import ModelFolder

    ModelFolder(flags.model)  # A wrong path is named before anything is written there.
    users = read_user_ids(flags.forget)
    with claim(flags.model, MODEL, overwrite=True) as output:
        files, lines = ([], []) if flags.add is None else _add(flags, users, output)
        folder = ModelFolder(flags.model)
        erasure = forgetting.stage(folder, users, output)
        if files := [*files, *erasure.files]:
            details = {"forgotten_users": folder.forgotten_since + len(erasure.found)}
            output.amend(files, details, drop=erasure.dropped)
    if flags.forget is not None:
        lines.append(f"Forgot {len(erasure.found):,} of the {counted(len(users), 'user')} listed.")
        if absent := [user for user in users if user not in erasure.found]:
            lines.append(f"  {len(absent):,} not in the model, such as {excerpt(absent[0], 60)!r}")
        lines += [_NOT_ERASED] * bool(
            erasure.found or folder.forgotten_since or len(users) > folder.forgotten_in_training
        )
    elif files and (folder.forgotten_in_training or folder.forgotten_since):
        lines.append(_MAY_BE_BACK)
    return [*lines, f"{flags.model} is {'updated' if files else 'unchanged'}."]


def _add(flags: argparse.Namespace, forgotten: list[str], output: Output) -> tuple[list[File], list[str]]:
    scorer = Scorer(flags.model, "cpu")
    folder, options = scorer.folder, sources.options_from(flags, scorer.folder)
    plan = sources.inspect(flags.add, options, folder, folder.path, "history")
    tally, noted = Tally(), []
    for batch in (without_users(batch, forgotten) for part in plan.parts for batch in read_part(part)):
        rated, rejected = sources.on_scale(batch, folder.scale)
        wanted = rated.filter(pc.field("user_id").is_valid() | pc.field("item_id").is_valid())
        tally += Tally.of(read=batch.read, filtered=batch.forgotten + len(rated) - len(wanted))
        tally += Tally.of_rejects(rejected) + Tally(remarks=batch.remarks)
        noted += [scorer.history_rows(wanted)] if wanted.num_rows else []
    Outcome(tally).check_rejects("--add", options.max_rejects)
    counts, usable = tally.counts, sum(map(len, noted))
    check_count("rows accounted for", counts["read"], usable + counts["filtered"] + counts["rejected"])
    new = scorer.trained.history.unseen(pa.concat_tables(noted)) if noted else ()
    lines = [
        f"Read {counted(counts['read'], 'row')}: {len(new):,} added, {usable - len(new):,} already in the history, "
        f"{counts['filtered']:,} forgotten or with no user and no item, {counts['rejected']:,} rejected.",
        *(describe_reason(reason, count, tally.examples[reason]) for reason, count in tally.reasons.items()),
        *describe_remarks(tally.remarks),
    ]
    return [folder.stage_addition(output, len(folder.additions), new)] if len(new) else [], lines
