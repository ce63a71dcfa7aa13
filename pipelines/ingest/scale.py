"""Fits the rating scale behind train's ratings, and says what it makes of any rating.

Train may lack a rare rating, and may hold *strays*: a few mistaken ratings, such as a 55 among five stars. So its
lowest and highest values are not the scale. The bulk of the ratings picks one of the scales that people use: first its
*top*, then its step and its bottom.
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

# These are rules of thumb. tests/pipelines/ingest/test_scale.py holds the cases that they must get right.
_USUAL_TOPS = (1, 5, 10, 20, 100)
_UNUSUAL_TOPS = (2, 3, 4, 6, 7)
_STRAY_SHARE = 0.05  # Of the ratings, so many may be mistakes.
_VARIED_STRAY_SHARE = 0.02  # Mistakes that take three or more values above the top are likelier a wider scale.
_HOPELESS_SHARE = 0.25  # With more ratings off a scale, it is not the scale.
_ENOUGH_TO_TRUST_A_GAP = 50  # Among fewer ratings, a common one may be missing by chance.


class _Ratings(Counter[float]):
    """How many reviews have each rating: `ratings[0]` is the number of zeros, and `max(ratings)` the highest rating."""

    def where(self, test: Callable[[float], object]) -> "_Ratings":
        return _Ratings({rating: count for rating, count in self.items() if test(rating)})

    def share(self, test: Callable[[float], object]) -> float:
        return self.where(test).total() / self.total()

    @property
    def strays(self) -> float:
        """The share of the ratings that may be mistakes. Among five or more, one always may."""
        return max(_STRAY_SHARE, 1 / self.total() if self.total() >= 5 else 0)

    def are_multiples(self, unit: float) -> bool:
        """Whether all the ratings but strays are multiples of `unit`."""
        return self.share(lambda rating: round(rating / unit, 4) % 1) <= self.strays


def fit_scale(counts: Mapping[float, int], *, are_verdicts: bool = False) -> RatingScale:
    """Return the usual scale that the ratings follow, from the count of each rating.

    With nothing below it, a 1 is one star, unless the column is known to hold verdicts for and against.
    """
    ratings = _Ratings(counts).where(lambda rating: counts[rating] and math.isfinite(rating))
    if not ratings:
        raise UserError("The train split holds no ratings, so there is nothing to learn from. Check it with --check.")
    may_end_at_one = are_verdicts or min(ratings) < 1
    top = _top(ratings, _USUAL_TOPS if may_end_at_one else _USUAL_TOPS[1:])
    inside = ratings.where(lambda rating: abs(rating) <= top)
    # With more strays than a few the run fails at --max_rejects, which shows the user examples.
    if inside.total() >= (1 - _HOPELESS_SHARE) * ratings.total() and (values := _values(inside, top)):
        return RatingScale(tuple(round(float(value), 5) for value in values))
    raise UserError(
        f"The ratings follow no scale that people use: train has {len(ratings):,} different ones, from "
        f"{min(ratings):g} to {max(ratings):g}. Give their scale with --rating_scale, name another "
        "column in --columns, or go without ratings: --columns rating="
    )


def unrated_and_off_scale(ratings: ArrayLike, scale: RatingScale, *, is_fitted: bool) -> tuple[BoolArray, BoolArray]:
    """Return two masks: the ratings that are a 0 for "not rated", and those that are off the scale.

    A 0 means "not rated" on a scale that starts above 0, if that is five stars or was given by the user. A scale that
    `is_fitted` on train may lack an end that only dev or test has. So it admits all of the usual scale around it: 1 to
    4 admits 0 to 5.
    """
    if not scale:
        return np.zeros(np.shape(ratings), np.bool_), np.zeros(np.shape(ratings), np.bool_)
    given, low, high = np.asarray(ratings, np.float64), scale.values[0], scale.values[-1]
    is_five_stars = high in (5, 50) or len(scale) == 5  # Some sites write them 10 to 50.
    zero_means_unrated = low > 0 and (is_five_stars or not is_fitted)
    unrated = (given == 0) & zero_means_unrated
    if is_fitted and high != 50:  # 10 to 50 is a whole scale, and not the lower half of 100.
        high = next(top for top in _USUAL_TOPS if top >= high)
        admits_negatives = low < 0 or scale.values == (0, 1)  # Beside 0 and 1, a -1 is admitted too.
        low = -high if admits_negatives else 0
    return unrated, ~unrated & ((given < low) | (given > high))


def _top(ratings: _Ratings, tops: tuple[int, ...]) -> int:
    """Return the lowest of `tops` that only stray ratings exceed."""

    def is_exceeded(top: int, next_top: int) -> bool:
        """Whether too many ratings lie between this top and the next, or anywhere above it, to be strays."""
        just_above = ratings.where(lambda rating: top < rating <= next_top)
        if top == 1:
            # Where nearly all give one star, the few others still tell the scale. So those above 1 are strays only if
            # they are no more than those below it.
            allowed = min(ratings.strays, ratings.share(lambda rating: rating < 1))
        else:
            allowed = _VARIED_STRAY_SHARE if len(just_above) > 2 else ratings.strays
        share_above = ratings.share(lambda rating: rating > top)
        return just_above.total() > allowed * ratings.total() or share_above > _HOPELESS_SHARE

    return next((top for top, next_top in pairwise(tops) if not is_exceeded(top, next_top)), tops[-1])


def _values(ratings: _Ratings, top: float) -> list[float]:
    """Return the points of the scale that ends at `top`, or none if the ratings follow no scale.

    Stars are also written 10 to 50, or 0.2 to 1. Such ratings are divided by their unit, and fitted as stars.
    """
    if top == 100:
        # Five stars, or four. Any other percentages are taken in steps of 10.
        unit: float = next((unit for unit in (20, 25) if ratings.are_multiples(unit)), 10)
    elif top == 1 and not ratings.are_multiples(1):
        unit = next((unit for unit in (0.5, 0.25, 0.2, 0.1) if ratings.are_multiples(unit)), 0)
    else:
        return _steps(ratings, top, may_end_early=True)
    if unit == 0:  # Fractions that are finer than people use.
        return []
    stars = _Ratings({round(rating / unit, 4): count for rating, count in ratings.items()})
    is_ten_to_fifty = unit == 10 and max(stars) <= 5
    most_stars = 5 if is_ten_to_fifty else round(top / unit)
    return [point * unit for point in _steps(stars, most_stars, may_end_early=False)]


def _steps(ratings: _Ratings, top: float, *, may_end_early: bool) -> list[float]:
    """Return the points of a scale in whole or half steps: from 0, 0.5 or 1 up to `top`, or else around 0.

    With `may_end_early`, it may stop below `top`, as a scale of 1 to 7 does below 10.
    """
    step = 0.5 if top <= 10 and _has_half_steps(ratings) else 1
    if _is_symmetric(ratings):
        if ratings.keys() <= {-1, 1}:
            return [-1, 1]
        lowest = min(ratings)
        plausible = ratings.where(lambda rating: rating <= 1 - lowest)  # At most one past the lowest's mirror image.
        reach = math.ceil(max(-lowest, *plausible))
        return list(np.arange(-reach, reach + step, step))
    if may_end_early and _ends_early(ratings):
        top = max(ratings)
    return list(np.arange(_bottom(ratings, top, step), top + step, step))


def _has_half_steps(ratings: _Ratings) -> bool:
    """Whether ratings such as 3.5 are too many to be mistakes, and none but strays is finer."""
    halves = ratings.where(lambda rating: rating % 1 == 0.5)
    # Several different halves are unlikely to be mistakes, so fewer of them suffice.
    most_mistakes = max(2, 0.01 * ratings.total()) if len(halves) > 1 else _STRAY_SHARE * ratings.total()
    return halves.total() > most_mistakes and ratings.are_multiples(0.5)


def _is_symmetric(ratings: _Ratings) -> bool:
    """Whether the scale runs as far below 0 as above it, as -2 to 2 does. A lone -99 is a stray."""
    lowest = min(ratings)
    if lowest >= 0:
        return False
    has_minus_one = ratings[-1] > 0  # The count of the rating -1.
    negatives_are_real = lowest >= -1 or has_minus_one or ratings.share(lambda rating: rating < 0) > ratings.strays
    highest_plausible = 1 - lowest  # One past the lowest's mirror image.
    return negatives_are_real and ratings.share(lambda rating: rating > highest_plausible) <= ratings.strays


def _ends_early(ratings: _Ratings) -> bool:
    """Whether the scale is such as 1 to 4 or 1 to 7: its highest rating is common, and yet nothing follows it."""
    highest = max(ratings)
    is_zero_to_four = ratings[0] > 1 and highest == 4
    gap_is_trusted = ratings.total() >= _ENOUGH_TO_TRUST_A_GAP or is_zero_to_four
    highest_is_common = ratings[highest] > _STRAY_SHARE * ratings.total()
    return gap_is_trusted and highest in _UNUSUAL_TOPS and min(ratings) <= 1 and highest_is_common


def _bottom(ratings: _Ratings, top: float, step: float) -> float:
    """Return the scale's lowest point: 0, 0.5 or 1."""
    # On five stars a rare 0 is a site's way to write "not rated".
    zeros_allowed = ratings.strays * ratings.total() if top == 5 else 0
    if top == 1 or ratings[0] > zeros_allowed:
        return 0
    # Where 1 is rare, half a star is rarer, and train may well lack it.
    may_have_half = ratings[0.5] > 0 or ratings[1] < _STRAY_SHARE * ratings.total()
    return 0.5 if step == 0.5 and may_have_half else 1
