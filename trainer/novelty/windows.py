"""Which of a dataset's reviews count as recent: those added since the last run, and those of its last days."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import BoolArray
from trainer.opinions.arrays import pack_arrays, unpack_arrays

KEY_COLUMNS = ["twin_key", "date"]
LAST_DAYS = (30, 7)
_FEWEST_EARLIER = 100  # Among fewer, anything may be missing.
_STRAY_DATES = 0.002  # One review dated 2099 must not be the whole of the last month.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Keys = NDArray[np.uint32]


def review_keys(reviews: pa.Table) -> Keys:
    """Return a 32-bit hash of each review's author, text and day, by which a later run knows that it has seen it.

    The keys are too short to single anyone out.
    """
    days = reviews["date"].to_numpy().astype("datetime64[D]").view(np.uint64)
    # `twin_key` is a hash of the author and the text. Multiplicative hashing then mixes it into the high bits.
    mixed = (reviews["twin_key"].to_numpy().view(np.uint64) ^ days) * _MULTIPLIER
    keys: Keys = (mixed >> np.uint64(32)).astype(np.uint32)
    return keys


@dataclass(frozen=True)
class Arrivals:
    """The keys of a model's reviews, and of those among them that the last change of its input added.

    Both are distinct and ascending.
    """

    seen: Keys
    added: Keys

    @classmethod
    def after(cls, earlier: Self | None, keys: Keys) -> Self:
        """Return the arrivals after a run on the reviews with these `keys`. `earlier` is the last run's, if any.

        A run that brings no reviews, as after an edit of the problems, leaves the added ones as they were.
        """
        seen, _ = np.unique(keys, return_counts=True)  # With counts it sorts, which on millions is far quicker.
        if earlier is None:
            return cls(seen, added=seen[:0])  # In a first run, none counts as added.
        added = np.setdiff1d(seen, earlier.seen, assume_unique=True)
        return cls(seen, added if len(added) else np.intersect1d(seen, earlier.added, assume_unique=True))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**unpack_arrays(data))

    def to_bytes(self) -> bytes:
        return pack_arrays(seen=self.seen, added=self.added)


@dataclass(frozen=True)
class Window:
    is_recent: BoolArray  # [reviews]
    since: np.datetime64 | None  # Its first day. None for the reviews that were added, whatever their dates.


def recent_windows(dates: NDArray[np.datetime64], is_added: BoolArray) -> list[Window]:
    """Return the ways to split the reviews into recent and earlier: by `is_added`, and by each of LAST_DAYS.

    A window is dropped if it is empty, or leaves too few earlier reviews. A review with no date is in none of the last
    days.
    """
    windows = []
    if (~is_added).sum() >= _FEWEST_EARLIER:
        windows.append(Window(is_added, since=None))
    days = dates.astype("datetime64[D]")
    known_days = days[~np.isnat(days)]
    if len(known_days):
        last = np.quantile(known_days, 1 - _STRAY_DATES, method="higher")
        for day_count in LAST_DAYS:
            first = last - np.timedelta64(day_count - 1, "D")
            if (known_days < first).sum() >= _FEWEST_EARLIER:  # Undated reviews do not count towards that.
                windows.append(Window(days >= first, since=first))
    return [window for window in windows if window.is_recent.any()]
