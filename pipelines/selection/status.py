"""What becomes of each row of a chunk, given all that is known about the corpus so far.

A *ledger* is a chunk's rows without their text. A row's *mark* says whether it repeats another: it is DUPLICATE,
CONFLICT, an occurrence number, or 0 (see repeats.py).
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.arrays import stable_hashes
from pipelines.ingest import rejects
from pipelines.ingest.scale import unrated_and_off_scale
from pipelines.selection import repeats
from pipelines.selection.settings import SelectionSettings
from pipelines.selection.splits import DAY, Cuts, assign_splits, cuts_by_share, start_of, times
from schemas.arrays import BoolArray, IntArray
from schemas.scale import RatingScale


class RowStatus(IntEnum):
    TRAIN = 0
    DEV = 1
    TEST = 2
    DUPLICATE = 3
    FILTERED = 4  # Left out on request.
    CONFLICT = 5  # A different review has its id.
    UNDATED = 6  # It has no date, and the split or a filter needs one.
    OFF_SCALE = 7
    EMPTY = 8  # It has no text, and its rating is a 0 for "not rated".
    RATING_ONLY = 9  # It has a rating and no text.


def is_kept(statuses: IntArray) -> BoolArray:
    """Mark the rows that are reviews of the dataset: those whose status is a split."""
    return statuses <= RowStatus.TEST


REJECT_REASONS = {
    RowStatus.CONFLICT: rejects.CONFLICTING_ID,
    RowStatus.UNDATED: rejects.NO_DATE,
    RowStatus.OFF_SCALE: rejects.OFF_SCALE,
    RowStatus.EMPTY: rejects.EMPTY,
}


@dataclass(frozen=True)
class Chunk:
    """Names a batch of rows in the run's working files, with what only all chunks together could tell of them."""

    number: int
    marks: pa.Table  # REPEAT_MARKS: the row and the mark of its repeats.
    barred_users: list[str] = field(default_factory=list)  # Its authors who fail a filter on users.

    @property
    def key(self) -> str:
        return chunk_key(self.number)

    def mark_by_row(self, rows: int) -> IntArray:
        """Return the repeat mark of each of the chunk's `rows` rows, which is 0 for most."""
        marks = np.zeros(rows, np.int32)
        marks[self.marks["row"].to_numpy()] = self.marks["mark"].to_numpy()
        return marks


def chunk_key(number: int) -> str:
    return f"{number:012d}"


@dataclass(frozen=True)
class Rules:
    """What decides a row's status. It is filled in step by step, and a rule that is still None passes every row."""

    settings: SelectionSettings
    cuts: Cuts | None = None  # In a split by time, the last milliseconds of train and of dev.
    scale: RatingScale | None = None
    is_scale_fitted: bool = True
    last_sampled: int | None = None  # The highest hash in the sample of users.

    @classmethod
    def start(cls, settings: SelectionSettings) -> "Rules":
        """Return the rules as far as the flags alone give them."""
        if not settings.split_dates:
            return cls(settings)
        first_of_dev, first_of_test = settings.split_dates
        return cls(settings, cuts=(start_of(first_of_dev) - 1, start_of(first_of_test) - 1))

    def cut(self, times: Counter[int] | None) -> "Rules":
        """Return the rules with the time split's cuts, from the reviews counted by time."""
        return replace(self, cuts=cuts_by_share(times, self.settings))

    def unrated_and_off_scale(self, ledger: pa.Table) -> tuple[BoolArray, BoolArray]:
        """Return two masks: the ratings that are a 0 for "not rated", and those that are off the scale."""
        assert self.scale is not None
        return unrated_and_off_scale(ledger["rating"].to_numpy(), self.scale, is_fitted=self.is_scale_fitted)


def decide(ledger: pa.Table, chunk: Chunk, rules: Rules) -> IntArray:
    """Return each row's RowStatus: that of the first rule that it fails, or else its split."""
    settings, marks, moments = rules.settings, chunk.mark_by_row(len(ledger)), times(ledger)
    # Each rule, in order: a mask of the rows that fail it, and their status.
    failed = [(marks == repeats.DUPLICATE, RowStatus.DUPLICATE), (marks == repeats.CONFLICT, RowStatus.CONFLICT)]
    if settings.needs_dates:
        failed.append((ledger["date"].is_null().to_numpy(), RowStatus.UNDATED))
    if settings.first_date:
        failed.append((moments < start_of(settings.first_date), RowStatus.FILTERED))
    if settings.last_date:
        failed.append((moments >= start_of(settings.last_date) + DAY, RowStatus.FILTERED))
    no_text = ~ledger["has_text"].to_numpy()
    if rules.scale:
        is_zero_for_unrated, is_off_scale = rules.unrated_and_off_scale(ledger)
        failed += [(is_off_scale, RowStatus.OFF_SCALE), (is_zero_for_unrated & no_text, RowStatus.EMPTY)]
    if settings.filters_users:
        failed.append((_left_out(ledger["user_id"], chunk, rules), RowStatus.FILTERED))
    if rules.scale:  # Until there is one, a rating with no text stays in its split, where it helps to fit the scale.
        failed.append((no_text, RowStatus.RATING_ONLY))
    masks, statuses = zip(*failed, strict=True)
    return np.select(masks, statuses, assign_splits(ledger, settings, rules.cuts))


def _left_out(users: pa.ChunkedArray, chunk: Chunk, rules: Rules) -> BoolArray:
    """Mark the rows whose author fails a filter on users, or is not in the sample of users."""
    settings = rules.settings
    out: BoolArray = pc.is_in(users, pa.array(chunk.barred_users, pa.string())).to_numpy()
    # An anonymous row is as a user with one review, whom nobody can follow from train to test.
    if (settings.min_user_reviews or 1) > 1 or settings.only_train_users or settings.sample_users:
        out = out | users.is_null().to_numpy()
    if rules.last_sampled is not None:
        out = out | (sample_hashes(users.fill_null(""), settings) > rules.last_sampled)
    return out


def sample_hashes(users: pa.ChunkedArray, settings: SelectionSettings) -> IntArray:
    """Return each user's seeded hash. The sample of N users is those with the N lowest."""
    return stable_hashes(users.to_pylist(), settings.sample_seed % 2**64)
