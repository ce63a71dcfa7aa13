"""How well the model does on held-out reviews."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from schemas.arrays import Float64Array, Int64Array
from schemas.scale import RatingScale
from trainer.evaluation.excess import p_values
from trainer.evaluation.metrics import calibration_error, row_scores
from trainer.reporting.analysis.evidence import Estimate, Z, significant
from trainer.reporting.analysis.held_out import HeldOut
from trainer.reporting.analysis.ledger import Ledger, LeftOut, Shards
from trainer.reporting.analysis.marks import ClauseSet

_MOST_BANDS, _TOO_FEW = 11, LeftOut("Too few reviews were held out.")
_HISTORY_BINS = {"none": 0, "1–2": 1, "3–9": 3, "10–29": 10, "30+": 30}


@dataclass(frozen=True)
class Score:
    accuracy: float
    margin: float
    within_a_step: float
    mae: float


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    low: float
    high: float


@dataclass(frozen=True)
class Trust:
    split: str
    count: int
    model: Score
    no_history: Score | LeftOut
    history_gain: tuple[float, float] | None  # In accuracy, and half its interval.
    majority: Score
    commonest: float
    beats_guessing: bool
    bands: list[str]
    confusion: list[list[ClauseSet]]  # By given rating, then by predicted.
    calibration_error: float
    calibration: list[Bin] | LeftOut
    by_history: list[tuple[str, int, float, float | None]] | LeftOut  # Length, reviews, accuracy; that without.

    @classmethod
    def of(cls, ledger: Ledger, shards: Shards, held: HeldOut) -> Self:
        scale, classes, clusters = ledger.scale, held.classes, ledger.users.at(held.rows).clusters()

        def score(probabilities: Float64Array) -> Score:
            each = row_scores(probabilities, classes, scale)
            near = np.abs(probabilities.argmax(axis=1) - classes) <= 1
            return Score(each["accuracy"].mean(), _margin(each["accuracy"], clusters), near.mean(), each["mae"].mean())

        commonest = np.bincount(scale.classes(ledger.ratings[shards.rows("train")])).argmax()
        right = (held.probabilities.argmax(axis=1) == classes).astype(np.float64)
        without = None if isinstance(held.no_history, LeftOut) else held.no_history.argmax(axis=1) == classes
        over_guessing = right - (classes == commonest)
        gain = over_guessing.mean()
        beats_guessing = bool(gain > 0 and significant(p_values(gain, _variance(over_guessing, clusters))))
        return cls(
            held.split,
            len(classes),
            score(held.probabilities),
            held.no_history if isinstance(held.no_history, LeftOut) else score(held.no_history),
            None if without is None else ((right - without).mean(), _margin(right - without, clusters)),
            score(np.eye(len(scale))[np.full(len(classes), commonest)]),
            scale.values[commonest],
            beats_guessing,
            *_confusion(held.rows, classes, held.probabilities.argmax(axis=1), scale),
            calibration_error(held.probabilities, classes),
            _calibration(held.probabilities.max(axis=1), right),
            _by_history(held.history_lengths, right, without),
        )


def _margin(values: Float64Array, clusters: Int64Array) -> float:
    """Half a mean's interval."""
    return float(min(Z * np.sqrt(_variance(values, clusters)), 1))


def _variance(values: Float64Array, clusters: Int64Array) -> float:
    """Of a mean. One author's reviews are not independent, and a handful can all agree by chance."""
    above = values - values.mean()
    squares = max((np.bincount(clusters, above) ** 2).sum(), (above**2).sum(), 1)
    return float(squares / len(values) ** 2)


def _confusion(
    rows: Int64Array, given: Int64Array, predicted: Int64Array, scale: RatingScale
) -> tuple[list[str], list[list[ClauseSet]]]:
    """A long scale is shown in bands."""
    width = -(-len(scale) // _MOST_BANDS)
    bands = [scale.values[first : first + width] for first in range(0, len(scale), width)]
    names = [f"{band[0]:g}" if len(band) == 1 else f"{band[0]:g}–{band[-1]:g}" for band in bands]

    def cell(row: int, column: int) -> ClauseSet:
        is_in_cell = (given // width == row) & (predicted // width == column)
        return ClauseSet(f"Rated {names[row]}, predicted {names[column]}", rows[is_in_cell])

    return names, [[cell(row, column) for column in range(len(names))] for row in range(len(names))]


def _filled(bins: Int64Array) -> Int64Array:
    """Those with enough reviews to be worth drawing."""
    return np.flatnonzero(np.bincount(bins) >= np.clip(len(bins) // 50, 5, 20))


def _calibration(confidences: Float64Array, right: Float64Array) -> list[Bin] | LeftOut:
    bins = (confidences * 10).astype(int).clip(max=9)
    members = [bins == number for number in _filled(bins)]
    return [
        Bin(confidences[is_in].mean(), *Estimate.of_share(int(right[is_in].sum()), int(is_in.sum())))
        for is_in in members
    ] or _TOO_FEW


def _by_history(
    lengths: Int64Array, right: Float64Array, without: np.ndarray | None
) -> list[tuple[str, int, float, float | None]] | LeftOut:
    if not lengths.any():
        return LeftOut("No held-out review has an author with a history.")
    bins = np.searchsorted(list(_HISTORY_BINS.values()), lengths, side="right") - 1
    members = {list(_HISTORY_BINS)[at]: bins == at for at in _filled(bins)}
    return [
        (name, int(is_in.sum()), right[is_in].mean(), None if without is None else without[is_in].mean())
        for name, is_in in members.items()
    ] or _TOO_FEW
