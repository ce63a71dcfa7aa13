"""The rating scale behind train's ratings, and what it makes of any rating.

Train may lack a rare rating and hold a stray one, so its lowest and highest values are not the scale.
The bulk of the ratings picks one of the scales that people use.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from schemas.arrays import BoolArray
from schemas.errors import UserError
from schemas.scale import RatingScale

_USUAL_TOPS = (1, 5, 10, 20, 100)
_STRAY_SHARE = 0.05
_HOPELESS_SHARE = 0.25
_ENOUGH_TO_TRUST_A_GAP = 50  # Among fewer ratings, a common one may be missing by chance.


class _Ratings(Counter[float]):
    def where(self, test: Callable[[float], object]) -> "_Ratings":
        return _Ratings({rating: count for rating, count in self.items() if test(rating)})

    def share(self, test: Callable[[float], object]) -> float:
        return self.where(test).total() / self.total()

    @property
    def strays(self) -> float:
        """The share that may be mistakes."""
        return max(_STRAY_SHARE, 1 / self.total() if self.total() >= 5 else 0)

    def are_multiples(self, unit: float) -> bool:
        return self.share(lambda rating: round(rating / unit, 4) % 1) <= self.strays


def fit_scale(counts: Mapping[float, int], *, are_verdicts: bool = False) -> RatingScale:
    """With nothing below it, a 1 is one star, unless the column is known to hold verdicts for and against."""
    ratings = _Ratings(counts).where(lambda rating: counts[rating] and math.isfinite(rating))
    if not ratings:
        raise UserError("The train split holds no ratings, so there is nothing to learn from. Check it with --check.")
    top = _top(ratings, _USUAL_TOPS if are_verdicts or min(ratings) < 1 else _USUAL_TOPS[1:])
    inside = ratings.where(lambda rating: abs(rating) <= top)
    # With more strays than a few the run fails at --max_rejects, which shows the user examples.
    if inside.total() >= (1 - _HOPELESS_SHARE) * ratings.total() and (values := _values(inside, top)):
        return RatingScale(tuple(round(float(value), 5) for value in values))
    raise UserError(
        f"The ratings follow no scale that people use: train has {len(ratings):,} different ones, from "
        f"{min(ratings):g} to {max(ratings):g}. Give their scale with --rating_scale, name another "
        "column in --columns, or go without ratings: --columns rating="
    )


def vet(ratings: ArrayLike, scale: RatingScale, *, is_fitted: bool) -> tuple[BoolArray, BoolArray]:
    """Which ratings are a 0 for "not rated", and which are off the scale.

    A fitted scale may lack an end that only dev or test has, so it admits all of the usual scale that it lies in.
    """
    if not scale:
        return np.zeros(np.shape(ratings), np.bool_), np.zeros(np.shape(ratings), np.bool_)
    given, low, high = np.asarray(ratings, np.float64), scale.values[0], scale.values[-1]
    is_five_stars = high in (5, 50) or len(scale) == 5
    unrated = (given == 0) & (low > 0 and (is_five_stars or not is_fitted))
    if is_fitted and high != 50:
        high = next(top for top in _USUAL_TOPS if top >= high)
        low = -high if low < 0 or scale.values == (0, 1) else 0
    return unrated, ~unrated & ((given < low) | (given > high))


def _top(ratings: _Ratings, tops: tuple[int, ...]) -> int:
    """The first that only strays pass."""

    def is_passed(top: int, wider: int) -> bool:
        beyond = ratings.where(lambda rating: top < rating <= wider)
        if top == 1:  # Where nearly all give one star, the few others still tell the scale.
            allowed = min(ratings.strays, ratings.share(lambda rating: rating < 1))
        else:
            allowed = 0.02 if len(beyond) > 2 else ratings.strays
        return beyond.total() > allowed * ratings.total() or ratings.share(lambda own: own > top) > _HOPELESS_SHARE

    return next((top for top, wider in pairwise(tops) if not is_passed(top, wider)), tops[-1])


def _values(ratings: _Ratings, top: float) -> list[float]:
    if top == 100 or (top == 1 and not ratings.are_multiples(1)):  # Stars are also written 10 to 50, or 0.2 to 1.
        units = (20, 25, 10) if top == 100 else (0.5, 0.25, 0.2, 0.1)
        unit = next((unit for unit in units if ratings.are_multiples(unit)), 10 if top == 100 else 0)
        if not unit:
            return []
        points = _Ratings({round(rating / unit, 4): count for rating, count in ratings.items()})
        whole = 5 if unit == 10 and max(points) <= 5 else round(top / unit)
        return [point * unit for point in _steps(points, whole, may_end_early=False)]
    return _steps(ratings, top, may_end_early=True)


def _steps(ratings: _Ratings, top: float, *, may_end_early: bool) -> list[float]:
    total, halves = ratings.total(), ratings.where(lambda rating: rating % 1 == 0.5)
    are_common = halves.total() > (max(2, 0.01 * total) if len(halves) > 1 else _STRAY_SHARE * total)
    step = 0.5 if are_common and top <= 10 and ratings.are_multiples(0.5) else 1
    lowest = min(ratings)
    is_mirrored = lowest >= -1 or ratings[-1] or ratings.share(lambda rating: rating < 0) > ratings.strays
    if lowest < 0 and is_mirrored and ratings.share(lambda rating: rating > 1 - lowest) <= ratings.strays:
        top = math.ceil(max(-lowest, *ratings.where(lambda rating: rating <= 1 - lowest)))
        return [-1, 1] if ratings.keys() <= {-1, 1} else list(np.arange(-top, top + step, step))
    # A scale ends early, as 1 to 4 and 1 to 7 do, where a common rating has nothing after it.
    high = max(ratings)
    is_trusted = total >= _ENOUGH_TO_TRUST_A_GAP or (ratings[0] > 1 and high == 4)
    if (
        may_end_early
        and is_trusted
        and high in (2, 3, 4, 6, 7)
        and lowest <= 1
        and ratings[high] > _STRAY_SHARE * total
    ):
        top = high
    # On five stars a rare 0 is a site's way to write "not rated".
    if top == 1 or ratings[0] > (ratings.strays * total if top == 5 else 0):
        return list(np.arange(0, top + step, step))
    # Where 1 is rare, half a star is rarer, and train may well lack it.
    has_half = step == 0.5 and (ratings[0.5] or ratings[1] < _STRAY_SHARE * total)
    return list(np.arange(0.5 if has_half else 1, top + step, step))
