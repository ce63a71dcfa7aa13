"""How well the model does on held-out reviews.

A class is a rating's place on the scale. A review's cluster is its author, as one author's reviews are not independent.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from schemas.arrays import BoolArray, Float64Array, Int64Array
from schemas.scale import RatingScale
from trainer.evaluation.excess import p_values
from trainer.evaluation.metrics import calibration_error, row_scores
from trainer.reporting.analysis.evidence import Estimate, Z, significant
from trainer.reporting.analysis.held_out import HeldOut
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.marks import ClauseSet
from trainer.reporting.analysis.shards import Shards

_MOST_BANDS = 11
_CONFIDENCE_BINS = 10
_TOO_FEW = LeftOut("Too few reviews were held out.")
_HISTORY_BINS = {"none": 0, "1–2": 1, "3–9": 3, "10–29": 10, "30+": 30}  # Each one's label and shortest history.


@dataclass(frozen=True)
class Score:
    accuracy: float
    margin: float  # Half the accuracy's interval.
    within_a_step: float  # The share that is at most one class off.
    mae: float


class CalibrationBin(NamedTuple):
    confidence: float
    accuracy: float
    low: float
    high: float


class HistoryBin(NamedTuple):
    length: str
    reviews: int
    accuracy: float
    accuracy_without_history: float | None


@dataclass(frozen=True)
class Trust:
    split: str
    count: int
    model: Score
    no_history: Score | LeftOut
    history_gain: tuple[float, float] | None  # In accuracy, and half its interval.
    majority: Score  # Of always guessing the commonest rating in train, which is next.
    commonest: float
    beats_guessing: bool
    bands: list[str]  # The headings of the confusion matrix.
    confusion: list[list[ClauseSet]]  # By given rating, then by predicted.
    calibration_error: float
    calibration: list[CalibrationBin] | LeftOut
    by_history: list[HistoryBin] | LeftOut

    @classmethod
    def of(cls, ledger: Ledger, shards: Shards, held: HeldOut) -> Self:
        """Score the model, and set it against two rivals on the same reviews: itself without history, and guessing."""
        scale, classes, clusters = ledger.scale, held.classes, ledger.users.at(held.rows).clusters()

        def score(probabilities: Float64Array) -> Score:
            by_review = row_scores(probabilities, classes, scale)
            is_within_a_step = np.abs(probabilities.argmax(axis=1) - classes) <= 1
            return Score(
                accuracy=by_review["accuracy"].mean(),
                margin=_margin(by_review["accuracy"], clusters),
                within_a_step=is_within_a_step.mean(),
                mae=by_review["mae"].mean(),
            )

        predicted = held.probabilities.argmax(axis=1)
        is_right = predicted == classes
        is_right_without_history, history_gain = None, None
        if not isinstance(held.no_history, LeftOut):  # The model's probabilities from the text alone.
            is_right_without_history = held.no_history.argmax(axis=1) == classes
            gains = _paired_gains(is_right, is_right_without_history)
            history_gain = gains.mean(), _margin(gains, clusters)

        commonest = np.bincount(scale.classes(ledger.ratings[shards.rows("train")])).argmax()
        always_commonest = np.eye(len(scale))[np.full(len(classes), commonest)]  # As probabilities, one-hot.
        over_guessing = _paired_gains(is_right, classes == commonest)
        p_value = p_values(over_guessing.mean(), _variance(over_guessing, clusters))
        bands, confusion = _confusion(held.rows, classes, predicted, scale)
        return cls(
            split=held.split,
            count=len(classes),
            model=score(held.probabilities),
            no_history=held.no_history if isinstance(held.no_history, LeftOut) else score(held.no_history),
            history_gain=history_gain,
            majority=score(always_commonest),
            commonest=scale.values[commonest],
            beats_guessing=bool(over_guessing.mean() > 0 and significant(p_value)),
            bands=bands,
            confusion=confusion,
            calibration_error=calibration_error(held.probabilities, classes),
            calibration=_calibration(held.probabilities.max(axis=1), is_right),
            by_history=_by_history(held.history_lengths, is_right, is_right_without_history),
        )


def _paired_gains(is_right: BoolArray, is_rival_right: BoolArray) -> Float64Array:
    """[reviews]: 1 where only the model is right, and -1 where only its rival is."""
    return is_right.astype(np.float64) - is_rival_right.astype(np.float64)


def _margin(values: Float64Array, clusters: Int64Array) -> float:
    """Return half the width of the interval of the values' mean, and at most 1."""
    return float(min(Z * np.sqrt(_variance(values, clusters)), 1))


def _variance(values: Float64Array, clusters: Int64Array) -> float:
    """Return the variance of the mean of n values, clustered by author.

    A handful of reviews can all agree by chance, so it is never less than the unclustered one, nor than 1 / n ** 2.
    """
    deviations = values - values.mean()
    clustered_squares, plain_squares = (np.bincount(clusters, deviations) ** 2).sum(), (deviations**2).sum()
    return float(max(clustered_squares, plain_squares, 1) / len(values) ** 2)


def _confusion(
    rows: Int64Array, given: Int64Array, predicted: Int64Array, scale: RatingScale
) -> tuple[list[str], list[list[ClauseSet]]]:
    """Return the confusion matrix's headings, and the reviews in each cell, by given and then by predicted rating.

    On a long scale, neighbouring ratings share a band. `rows` are ledger rows, and `given` and `predicted` their
    classes.
    """
    width = math.ceil(len(scale) / _MOST_BANDS)
    bands = [scale.values[first : first + width] for first in range(0, len(scale), width)]
    names = [f"{band[0]:g}" if len(band) == 1 else f"{band[0]:g}–{band[-1]:g}" for band in bands]

    def cell(row: int, column: int) -> ClauseSet:
        is_in_cell = (given // width == row) & (predicted // width == column)
        return ClauseSet(f"Rated {names[row]}, predicted {names[column]}", rows[is_in_cell])

    return names, [[cell(row, column) for column in range(len(names))] for row in range(len(names))]


def _filled(bins: Int64Array) -> Int64Array:
    """Given each review's bin, return the numbers of the bins that have enough reviews to be worth drawing."""
    least_reviews = np.clip(len(bins) // 50, 5, 20)  # A fiftieth of them all, but from 5 to 20.
    return np.flatnonzero(np.bincount(bins) >= least_reviews)


def _calibration(confidences: Float64Array, is_right: BoolArray) -> list[CalibrationBin] | LeftOut:
    """Return the points of a reliability diagram: the accuracy in each bin of the model's confidence."""
    bins = (confidences * _CONFIDENCE_BINS).astype(int).clip(max=_CONFIDENCE_BINS - 1)
    filled = []
    for number in _filled(bins):
        is_in = bins == number
        accuracy = Estimate.of_share(int(is_right[is_in].sum()), int(is_in.sum()))
        filled.append(CalibrationBin(confidences[is_in].mean(), accuracy.value, accuracy.low, accuracy.high))
    return filled or _TOO_FEW


def _by_history(
    lengths: Int64Array, is_right: BoolArray, is_right_without_history: BoolArray | None
) -> list[HistoryBin] | LeftOut:
    """Return the accuracy with and without history, in bins of `lengths`: each author's number of training reviews."""
    if not lengths.any():
        return LeftOut("No held-out review has an author with a history.")
    bins = np.searchsorted(list(_HISTORY_BINS.values()), lengths, side="right") - 1
    filled = []
    for number in _filled(bins):
        is_in = bins == number
        without = None if is_right_without_history is None else is_right_without_history[is_in].mean()
        filled.append(HistoryBin(list(_HISTORY_BINS)[number], int(is_in.sum()), is_right[is_in].mean(), without))
    return filled or _TOO_FEW
