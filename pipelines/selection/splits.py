"""Assigns rows to train (0), dev (1) or test (2).

A *ledger* is a table of rows without their text. A *moment* is a time in milliseconds since 1970.
"""

from collections import Counter
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.core.arrays import hash_fractions
from pipelines.selection.settings import SelectionSettings
from schemas import tables
from schemas.arrays import FloatArray, IntArray

DAY = 86_400_000  # Times are in milliseconds.
Cuts = tuple[int, int]  # The last moments of train and of dev.


def start_of(day: date) -> int:
    return (day - date(1970, 1, 1)).days * DAY


def times(ledger: pa.Table) -> IntArray:
    """Return each row's moment, or 0 if it has no date."""
    moments: IntArray = ledger["date"].cast(pa.int64()).fill_null(0).to_numpy()
    return moments


def assign_splits(ledger: pa.Table, settings: SelectionSettings, cuts: Cuts | None) -> IntArray:
    """Return each row's split: by its time if there are `cuts`, else by its split column or by a hash.

    The hash also serves for a row whose split column is empty.
    """
    if cuts is not None:
        return np.searchsorted(cuts, times(ledger))
    # `twin_key` hashes user and text, so that one review posted on several product variants stays in one split.
    drawn = np.searchsorted(_boundaries(settings), hash_fractions(ledger["twin_key"].to_numpy()))
    if settings.split == "random":
        return drawn
    given = pc.index_in(ledger["split"], pa.array(tables.SPLITS)).fill_null(-1).to_numpy()
    return np.where(given >= 0, given, drawn)


def count_times(moments: IntArray, exact_days: set[int]) -> Counter[int]:
    """Count the moments by the start of their day, but those on `exact_days` by their exact time.

    A first count by day finds the days on which the splits end, and a second one the moments. Neither grows with the
    corpus, as a count of every moment would.
    """
    days = moments // DAY * DAY
    is_exact = np.isin(days, list(exact_days))
    values, counts = np.unique(np.where(is_exact, moments, days), return_counts=True)
    return Counter(dict(zip(values.tolist(), counts.tolist(), strict=True)))


def cuts_by_share(counts: Counter[int] | None, settings: SelectionSettings) -> Cuts:
    """Return the last moments of train and of dev that give each split its share of the counted reviews.

    Reviews of one moment stay together, in the earlier split.
    """
    if not counts:
        return 0, 0
    moments = sorted(counts)
    reviews_so_far = np.cumsum([counts[moment] for moment in moments])
    train_end, dev_end = np.searchsorted(reviews_so_far, np.round(_boundaries(settings) * reviews_so_far[-1]))
    return moments[train_end], moments[dev_end]


def _boundaries(settings: SelectionSettings) -> FloatArray:
    """Return the shares of all reviews at which train and dev end, such as 0.8 and 0.9."""
    boundaries: FloatArray = np.cumsum(settings.split_shares[:2]) / sum(settings.split_shares)
    return boundaries
