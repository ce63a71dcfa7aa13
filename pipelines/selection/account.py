"""Counts what the rules of selection make of a chunk of rows. The Beam graph and `--check` both use this.

A *ledger* is a chunk's rows without their text. `decide` gives each of its rows a RowStatus: a split, or a reason to
leave it out. The *rules* are filled in from these counts: first the times at which the splits are *cut*, and then the
rating scale. A Tally is a set of named counts that can be added over chunks.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pipelines.core.tally import Tally
from pipelines.ingest.options import InputFlags
from pipelines.ingest.records import Batch
from pipelines.ingest.rejects import check_reject_share, reject_records
from pipelines.ingest.scale import fit_scale
from pipelines.selection.splits import DAY, count_times, times
from pipelines.selection.status import REJECT_REASONS, Chunk, RowStatus, Rules, decide, is_kept
from schemas import tables
from schemas.errors import UserError
from schemas.scale import RatingScale


def tally_of_reading(batch: Batch) -> Tally:
    """Return the counts of a batch as it was read, before any rule of selection."""
    rated = len(batch.records) - batch.records["rating"].null_count
    counts = Counter(read=batch.read, records=len(batch.records), rated=rated)
    counts["filtered"] = batch.forgotten  # The rows of the users that --forget leaves out.
    counts["for_or_against"] = batch.verdicts  # The rows of files whose 1 is a thumb up, and not one star.
    return Tally(counts, placeholders=batch.placeholders, remarks=batch.remarks) + Tally.of_rejects(batch.rejects)


def review_times(ledger: pa.Table, chunk: Chunk, rules: Rules) -> Counter[int]:
    """Count a chunk's kept reviews by time, for a split by time. The keys are milliseconds since 1970.

    It is called twice. At first the rules have no cuts, and reviews are counted by day. The second time, those on the
    days of the first cuts are counted by their exact time.
    """
    kept = is_kept(decide(ledger, chunk, rules)) & ledger["has_text"].to_numpy()
    days_of_cuts = {cut // DAY * DAY for cut in rules.cuts or ()}
    return count_times(times(ledger)[kept], exact_days=days_of_cuts)


def train_ratings(ledger: pa.Table, chunk: Chunk, rules: Rules) -> Counter[float]:
    """Count how many of the chunk's training rows have each rating."""
    is_train = decide(ledger, chunk, rules) == RowStatus.TRAIN
    return Counter(ledger["rating"].filter(is_train).drop_null().to_pylist())


def with_scale(rules: Rules, flags: InputFlags, ratings: Counter[float] | None, tally: Tally) -> Rules:
    """Return the rules with their scale: given, fitted on train's `ratings`, or empty if nothing is rated."""
    is_unrated_input = tally.counts["records"] > 0 and not tally.counts["rated"]
    if is_unrated_input and not flags.rating_scale:
        return replace(rules, scale=RatingScale(()))
    if not ratings:  # The run must fail, so say why now. Otherwise this check comes later, with every reject counted.
        check_usable(tally, flags.max_rejects, needs_ratings=True)
    given = flags.rating_scale or flags.trained_scale  # By the user, or by the model of --trained.
    scale = given or fit_scale(ratings or {}, are_verdicts=tally.counts["for_or_against"] > 0)
    return replace(rules, scale=scale, is_scale_fitted=not given)


def count_outcomes(
    ledger: pa.Table, chunk: Chunk, rules: Rules, records: Callable[[], pa.Table]
) -> tuple[Tally, pa.Table]:
    """Apply the finished rules to a chunk. Return its counts, and the rows that they reject as a REJECTS table.

    `records` loads the rows with their text. It is called only if there are rejects.
    """
    assert rules.scale is not None
    statuses = decide(ledger, chunk, rules)
    counts = np.bincount(statuses, minlength=len(RowStatus)).tolist()  # By RowStatus.
    ratings = ledger["rating"].to_numpy()
    is_zero_for_unrated, _ = rules.unrated_and_off_scale(ledger)
    is_rated = ~(np.isnan(ratings) | is_zero_for_unrated)
    tally = Tally.of(
        train=counts[RowStatus.TRAIN],
        dev=counts[RowStatus.DEV],
        test=counts[RowStatus.TEST],
        rated_train=int((is_rated & (statuses == RowStatus.TRAIN)).sum()),
        duplicates=counts[RowStatus.DUPLICATE],
        filtered=counts[RowStatus.FILTERED],
        rating_only=counts[RowStatus.RATING_ONLY],
        # The notes that say which of its rows repeat others. Checked against the number sent, so that none is lost.
        marks_applied=len(chunk.marks),
        chunks=1,
    )

    # Kept rows whose rating the user should hear about.
    is_between_steps = is_rated & ~np.isin(ratings, rules.scale.values)
    remarks = {"unrated": ~is_rated, "zeros": is_zero_for_unrated, "off_step": is_between_steps}
    tally += Tally(remarks=Counter({name: int((rows & is_kept(statuses)).sum()) for name, rows in remarks.items()}))

    rejects = [
        reject_records(records().filter(statuses == status), reason)
        for status, reason in REJECT_REASONS.items()
        if counts[status]
    ]
    rejected = pa.concat_tables([tables.REJECTS.empty_table(), *rejects])
    return tally + Tally.of_rejects(rejected), rejected


def check_usable(tally: Tally, max_rejects: float, *, needs_ratings: bool = False) -> None:
    """Stop if there are too many rejects, or else if train is empty. The first is the likeliest cause of both."""
    check_reject_share(tally.reasons, tally.examples, tally.counts["read"], max_rejects)
    needs_ratings |= tally.counts["rated"] > 0
    if not tally.counts["rated_train" if needs_ratings else "train"]:
        raise UserError(
            f"The train split is empty: none of the {tally.counts['read']:,} rows read is left for it with "
            f"{'both a text and a rating' if needs_ratings else 'a text'}. See the columns with --check, look at the "
            "split flags and the filters, or give more reviews."
        )


def outcomes(tally: Tally) -> dict[str, int]:
    """Return how many of the rows read met each fate. `rating_only`, a rating with no text, is left out if it is 0."""
    counts = tally.counts
    rating_only = {"rating_only": counts["rating_only"]} if counts["rating_only"] else {}
    others = {name: counts[name] for name in ("duplicates", "filtered", "rejected")}
    return {"kept": sum(counts[split] for split in tables.SPLITS), **rating_only, **others}
