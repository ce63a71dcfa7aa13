"""The axes of the charts. The templates draw them as SVG, placed in percent, so that text keeps its size on a phone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from schemas.arrays import Int64Array
from trainer.reporting.wording import period_name

_MOST_TICKS = 4
_DATE_STYLES = {"Y": "%Y", "M": "%b %Y", "D": "%d %b"}  # By NumPy's units.


@dataclass(frozen=True)
class Axis:
    """Maps a value to its place along a chart, in percent. Call it with the value."""

    start: float  # At the left or the top.
    end: float
    ticks: list[tuple[float, str]]  # Each one's value and label.

    @classmethod
    def around(cls, values: ArrayLike, label: Callable[[float], str] = "{:g}".format, *, upward: bool = False) -> Self:
        """Return an axis that covers the values, with ticks at round numbers. If `upward`, high values are on top."""
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        high = high if high > low else low + 1
        unit = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
        round_steps = [unit * multiple for multiple in (1, 2, 5, 10, 20)]
        step = next(step for step in round_steps if (high - low) / step <= _MOST_TICKS)
        # The tolerance keeps a rounding error from adding a tick.
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        ticks = [round(step * at, 9) for at in range(first, last + 1)]
        start, end = (ticks[-1], ticks[0]) if upward else (ticks[0], ticks[-1])
        return cls(start, end, [(tick, label(tick).replace("-", "−")) for tick in ticks])

    @classmethod
    def of_periods(cls, starts: NDArray[np.datetime64], period: str) -> Self:
        """Return a time axis for the periods that begin on `starts`. Period i runs from i to i + 1.

        Ticks fall where a year begins. If there are not two such places they fall on months, or failing that on days.
        """
        unit = next((unit for unit in ("Y", "M") if len(_first_periods(starts, unit)) >= 2), "D")
        tick_periods = _first_periods(starts, unit)
        every = max(math.ceil(len(tick_periods) / _MOST_TICKS), 1)
        ticks = []
        for number in tick_periods[::every].tolist():
            day = starts[number].item()
            names_quarter = unit == "M" and period == "quarter"  # "Q2 2021", and not "Apr 2021".
            label = period_name(day, period) if names_quarter else f"{day:{_DATE_STYLES[unit]}}"
            ticks.append((number + 0.5, label.lstrip("0")))  # In the middle of its period.
        return cls(0, len(starts), ticks)

    def __call__(self, value: float) -> str:
        return f"{self._place(value):.1f}%"

    def length(self, first: float, second: float) -> str:
        """Return the distance between two values on the axis, in percent."""
        return f"{abs(self._place(first) - self._place(second)):.1f}%"

    def _place(self, value: float) -> float:
        return min(max(100 * (value - self.start) / (self.end - self.start), 0), 100)


def _first_periods(starts: NDArray[np.datetime64], unit: str) -> Int64Array:
    """Return the numbers of the periods that are the first to start in their `unit`: year, month or day.

    Period 0 counts only if it starts on the unit's very first day.
    """
    units = starts.astype(f"datetime64[{unit}]")
    return np.flatnonzero(np.append(units[0] == starts[0], units[1:] != units[:-1]))
