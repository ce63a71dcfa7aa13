"""What the rules make of a chunk, counted. The graph and `--check` both go by this."""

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
    rated = len(batch.records) - batch.records["rating"].null_count
    counts = Counter(read=batch.read, records=len(batch.records), rated=rated, filtered=batch.forgotten)
    counts["for_or_against"] = batch.verdicts
    return Tally(counts, placeholders=batch.placeholders, remarks=batch.remarks) + Tally.of_rejects(batch.rejects)


def review_times(ledger: pa.Table, chunk: Chunk, rules: Rules) -> Counter[int]:
    """Count a chunk's kept reviews by day, and by moment on the days where the splits are cut so far."""
    kept = is_kept(decide(ledger, chunk, rules)) & ledger["has_text"].to_numpy()
    return count_times(times(ledger)[kept], {cut // DAY * DAY for cut in rules.cuts or ()})


def train_ratings(ledger: pa.Table, chunk: Chunk, rules: Rules) -> Counter[float]:
    return Counter(ledger["rating"].filter(decide(ledger, chunk, rules) == RowStatus.TRAIN).drop_null().to_pylist())


def with_scale(rules: Rules, flags: InputFlags, ratings: Counter[float] | None, tally: Tally) -> Rules:
    """Return the rules with their scale: given, fitted on train's `ratings`, or empty if nothing is rated."""
    if not (tally.counts["rated"] or flags.rating_scale) and tally.counts["records"]:
        return replace(rules, scale=RatingScale(()))
    if not ratings:  # Else the check waits for the scale, so that it counts every reject.
        check_usable(tally, flags.max_rejects, needs_ratings=True)
    given = flags.rating_scale or flags.trained_scale
    scale = given or fit_scale(ratings or {}, are_verdicts=tally.counts["for_or_against"] > 0)
    return replace(rules, scale=scale, is_scale_fitted=not given)


def count_outcomes(
    ledger: pa.Table, chunk: Chunk, rules: Rules, records: Callable[[], pa.Table]
) -> tuple[Tally, pa.Table]:
    """Apply the finished rules to a chunk, and return its counts and its REJECTS.

    `records` loads the rows with their text. It is called only if there are rejects.
    """
    assert rules.scale is not None
    statuses = decide(ledger, chunk, rules)
    counts = np.bincount(statuses, minlength=len(RowStatus)).tolist()
    ratings = ledger["rating"].to_numpy()
    zeros, _ = rules.unrated_and_off_scale(ledger)
    is_rated = ~(np.isnan(ratings) | zeros)
    tally = Tally.of(
        train=counts[RowStatus.TRAIN],
        dev=counts[RowStatus.DEV],
        test=counts[RowStatus.TEST],
        rated_train=int((is_rated & (statuses == RowStatus.TRAIN)).sum()),
        duplicates=counts[RowStatus.DUPLICATE],
        filtered=counts[RowStatus.FILTERED],
        rating_only=counts[RowStatus.RATING_ONLY],
        marks_applied=len(chunk.marks),
        chunks=1,
    )
    remarks = {"unrated": ~is_rated, "zeros": zeros, "off_step": is_rated & ~np.isin(ratings, rules.scale.values)}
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
    """What became of the rows that were read."""
    counts = tally.counts
    rating_only = {"rating_only": counts["rating_only"]} if counts["rating_only"] else {}
    others = {name: counts[name] for name in ("duplicates", "filtered", "rejected")}
    return {"kept": sum(counts[split] for split in tables.SPLITS), **rating_only, **others}
