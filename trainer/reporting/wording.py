"""Numbers and names as the page shows them."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from schemas.scale import RatingScale

_PAST_A_TIE = 1e-9  # So that a half rounds up, although 2.675 is stored as 2.67499...


def ends(scale: RatingScale) -> tuple[float, float]:
    """Return the lowest and the highest rating. With no ratings, scores are tones, which run from -1 to 1."""
    return (scale.values[0], scale.values[-1]) if scale else (-1.0, 1.0)


@dataclass(frozen=True)
class Numbers:
    """Ratings, with as many decimals as the scale is worth. Each is rounded once, from its exact value."""

    scale: RatingScale

    @property
    def digits(self) -> int:
        """The decimals shown of a rating. The wider the scale, the fewer."""
        low, high = ends(self.scale)
        if high - low <= 2:
            return 2
        return 1 if high - low < 40 else 0

    @property
    def unit(self) -> str:
        return "stars" if ends(self.scale)[1] == 5 else "points"

    def cut(self, values: ArrayLike) -> Any:
        """Truncate values to two more decimals than are shown, for the page's scripts.

        Those round them again. Rounding twice could turn 4.2497 into 4.25 and then 4.3, and truncating cannot.
        """
        factor = 10 ** (self.digits + 2)
        return np.floor(np.add(values, _PAST_A_TIE) * factor) / factor

    def kept(self, values: ArrayLike) -> Any:
        """Round values as a CSV holds them, to one more decimal than is shown. Adding 0 turns -0.0 into 0.0."""
        return np.round(np.add(values, _PAST_A_TIE), self.digits + 1) + 0.0

    def rating(self, value: float, extra_digits: int = 0) -> str:
        """Format a rating, with a true minus sign. Adding 0 turns -0.0 into 0.0."""
        digits = self.digits + extra_digits
        return f"{round(value + _PAST_A_TIE, digits) + 0.0:.{digits}f}".replace("-", "−")

    def fine(self, value: float) -> str:
        """Format a rating with one more decimal, as means and small gaps need."""
        return self.rating(value, 1)

    def change(self, value: float) -> str:
        """Format a difference of ratings, with its sign."""
        return f"{'+' if self.kept(value) > 0 else ''}{self.fine(value)}"


def percent(share: float) -> str:
    """Format a share as a percentage. One that is under 10% keeps a decimal."""
    decimals = 1 if 0 < share < 0.0995 else 0  # From 9.95% it would round to 10.0%.
    return f"{share + _PAST_A_TIE:.{decimals}%}"


def period_name(start: datetime.date, period: str) -> str:
    """Name the day, week, month, quarter or year that begins on `start`."""
    day = f"{start.day} {start:%b %Y}"
    quarter = f"Q{(start.month + 2) // 3} {start.year}"
    names = {"day": day, "week": f"the week of {day}", "month": f"{start:%B %Y}", "year": f"{start.year}"}
    return names.get(period, quarter)


def days_name(first: np.datetime64, last: np.datetime64) -> str:
    """Name a range of days. What its two ends share is said once: "26 to 30 Nov 2021"."""
    start, end = first.astype(datetime.date), last.astype(datetime.date)
    if start == end:
        return period_name(end, "day")
    if start.year != end.year:
        opening = period_name(start, "day")
    else:
        opening = str(start.day) if start.month == end.month else f"{start.day} {start:%b}"
    return f"{opening} to {period_name(end, 'day')}"


def listed(names: Sequence[str], last: str = "and") -> str:
    """Join names as prose does: "a, b and c"."""
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def counted(count: float, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def about(count: float) -> str:
    """Format an estimated count to two significant figures: 1234 becomes "1,200"."""
    return f"{round(float(f'{count:.2g}')):,}"


def quoted(name: str, most: int = 80) -> str:
    return f"“{one_line(name, most)}”"


def one_line(name: str, most: int = 80) -> str:
    """Shorten a name from the input, and blank its control characters, so that it is safe to print in a terminal."""
    return "".join(character if character.isprintable() else " " for character in shortened(name, most))
