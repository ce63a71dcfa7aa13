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
    """Return the first and the last of the dates, leaving out a few strays at either end."""
    ends: Dates = np.quantile(dates, [_STRAY_DATES, 1 - _STRAY_DATES], method="nearest")
    return ends


def suitable_period(ends: Dates, reviews: int) -> str:
    """Return the unit of time for so many reviews between the two `ends`, such as "week".

    It is the shortest whose periods are few enough to be well filled. Failing that, it is the longest that still gives
    _FEWEST_PERIODS.
    """
    counts = {period: len(numbered(ends, ends, period)[0]) for period in _UNITS}
    usable = [period for period, count in counts.items() if count >= _FEWEST_PERIODS] or ["day"]
    most = min(reviews / _REVIEWS_A_PERIOD, _MOST_PERIODS)
    return next((period for period in usable if counts[period] <= most), usable[-1])


def numbered(dates: Dates, ends: Dates, period: str) -> tuple[Dates, Int64Array]:
    """Cut the time between the two `ends` into periods. Return each period's first day, and each date's period.

    A date outside them, or a missing one, gets NOBODY.
    """
    unit = f"datetime64[{_UNITS[period]}]"
    shift = _MONDAY if period == "week" else np.timedelta64(0, "D")
    # Viewed as an integer, a date in that unit is the number of periods since 1970.
    first, last = (ends + shift).astype(unit).view(np.int64)
    numbers = (dates + shift).astype(unit).view(np.int64)
    starts = np.arange(first, last + 1).view(unit).astype("datetime64[D]") - shift
    return starts, np.where((numbers >= first) & (numbers <= last), numbers - first, NOBODY)
