"""Sorting dates into days, weeks, months, quarters or years."""

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import Int64Array
from trainer.reporting.analysis.names import NOBODY

Dates = NDArray[np.datetime64]
_UNITS = {"day": "D", "week": "7D", "month": "M", "quarter": "3M", "year": "Y"}  # As NumPy spells them.
_MONDAY = np.timedelta64(3, "D")  # NumPy's weeks start on Thursday.
_FEWEST_PERIODS, _MOST_PERIODS = 3, 60
_REVIEWS_A_PERIOD = 30  # On average, where the periods can be made long enough.
_STRAY_DATES = 0.002  # At either end. One review dated 1970 must not flatten the rest.


def usual_range(dates: Dates) -> Dates:
    """The first and the last, but for strays."""
    ends: Dates = np.quantile(dates, [_STRAY_DATES, 1 - _STRAY_DATES], method="nearest")
    return ends


def suitable_period(ends: Dates, reviews: int) -> str:
    """The shortest that gives few enough periods to fill them, unless that would leave too few."""
    counts = {period: len(numbered(ends, ends, period)[0]) for period in _UNITS}
    usable = [period for period, count in counts.items() if count >= _FEWEST_PERIODS] or ["day"]
    most = min(reviews / _REVIEWS_A_PERIOD, _MOST_PERIODS)
    return next((period for period in usable if counts[period] <= most), usable[-1])


def numbered(dates: Dates, ends: Dates, period: str) -> tuple[Dates, Int64Array]:
    """The first day of each period from one end to the other, and each date's period, or NOBODY."""
    unit = f"datetime64[{_UNITS[period]}]"
    shift = _MONDAY if period == "week" else np.timedelta64(0, "D")
    first, last = (ends + shift).astype(unit).view(np.int64)
    numbers = (dates + shift).astype(unit).view(np.int64)
    starts = np.arange(first, last + 1).view(unit).astype("datetime64[D]") - shift
    return starts, np.where((numbers >= first) & (numbers <= last), numbers - first, NOBODY)
