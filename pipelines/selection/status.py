"""What becomes of each row of a chunk, given all that is known about the corpus so far."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.arrays import Bools, Ints, stable_hashes
from pipelines.ingest import rejects
from pipelines.selection import repeats
from pipelines.selection.settings import SelectionSettings
from pipelines.selection.splits import DAY, Cuts, assign_splits, start_of, times
from schemas.scale import OFF_SCALE, RatingScale


class RowStatus(IntEnum):
    TRAIN = 0
    DEV = 1
    TEST = 2
    DUPLICATE = 3
    FILTERED = 4
    CONFLICT = 5
    UNDATED = 6
    OFF_SCALE = 7


REJECT_REASONS = {
    RowStatus.CONFLICT: rejects.CONFLICTING_ID,
    RowStatus.UNDATED: rejects.NO_DATE,
    RowStatus.OFF_SCALE: rejects.OFF_SCALE,
}


@dataclass(frozen=True)
class Chunk:
    """Names some staged rows, and carries what the other chunks had to say about them."""

    number: int
    verdicts: pa.Table
    barred_users: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return chunk_key(self.number)

    def verdict_by_row(self, rows: int) -> Ints:
        verdicts = np.zeros(rows, np.int32)
        verdicts[self.verdicts["row"].to_numpy()] = self.verdicts["verdict"].to_numpy()
        return verdicts


def chunk_key(number: int) -> str:
    return f"{number:012d}"


@dataclass(frozen=True)
class Rules:
    """Filled in step by step. A rule that is still None passes every row."""

    settings: SelectionSettings
    cuts: Cuts | None = None
    scale: RatingScale | None = None
    last_sampled: int | None = None  # The highest hash in the sample of users.


def decide(ledger: pa.Table, chunk: Chunk, rules: Rules) -> Ints:
    """Each row's RowStatus: that of the first rule that it fails, else its split."""
    settings, verdicts, moments = rules.settings, chunk.verdict_by_row(len(ledger)), times(ledger)
    failed = [(verdicts == repeats.DUPLICATE, RowStatus.DUPLICATE), (verdicts == repeats.CONFLICT, RowStatus.CONFLICT)]
    if settings.needs_dates:
        failed.append((ledger["date"].is_null().to_numpy(), RowStatus.UNDATED))
    if settings.first_date:
        failed.append((moments < start_of(settings.first_date), RowStatus.FILTERED))
    if settings.last_date:
        failed.append((moments >= start_of(settings.last_date) + DAY, RowStatus.FILTERED))
    if rules.scale:
        failed.append((rules.scale.classes(ledger["rating"]) == OFF_SCALE, RowStatus.OFF_SCALE))
    if settings.filters_users:
        failed.append((_left_out(ledger["user_id"], chunk, rules), RowStatus.FILTERED))
    masks, statuses = zip(*failed, strict=True)
    return np.select(masks, statuses, assign_splits(ledger, settings, rules.cuts))


def _left_out(users: pa.ChunkedArray, chunk: Chunk, rules: Rules) -> Bools:
    settings = rules.settings
    out: Bools = pc.is_in(users, pa.array(chunk.barred_users, pa.string())).to_numpy()
    # An anonymous row is as a user with one review, whom nobody can follow from train to test.
    if (settings.min_user_reviews or 1) > 1 or settings.only_train_users or settings.sample_users:
        out = out | users.is_null().to_numpy()
    if rules.last_sampled is not None:
        out = out | (sample_hashes(users.fill_null(""), settings) > rules.last_sampled)
    return out


def sample_hashes(users: pa.ChunkedArray, settings: SelectionSettings) -> Ints:
    return stable_hashes(users.to_pylist(), settings.sample_seed % 2**64)
