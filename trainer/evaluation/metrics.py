"""How good predictions are, in the user's own rating scale."""

import numpy as np
import pyarrow as pa

from schemas.arrays import Float64Array, Int64Array
from schemas.scale import UNRATED, RatingScale

_SMALLEST_PROBABILITY = 1e-12
_CALIBRATION_BINS = 10


def probabilities_and_classes(predictions: pa.Table, scale: RatingScale) -> tuple[Float64Array, Int64Array]:
    """Return the probabilities, [rows, classes], and true classes of the rated PREDICTIONS rows."""
    flat = predictions["probabilities"].combine_chunks().flatten().to_numpy()
    classes = scale.classes(predictions["rating"].to_numpy())
    rated = classes != UNRATED
    return flat.reshape(len(classes), len(scale))[rated].astype(np.float64), classes[rated]


def row_scores(probabilities: Float64Array, classes: Int64Array, scale: RatingScale) -> dict[str, Float64Array]:
    """Return each row's score on each metric. A metric is the mean of its scores, and `rmse` the root of that."""
    ratings = np.array(scale.values, np.float64)
    predicted = probabilities.argmax(axis=1) if scale else classes  # With no scale there is no column to choose.
    errors = ratings[predicted] - ratings[classes]
    return {
        "accuracy": (predicted == classes).astype(np.float64),
        "rmse": errors**2,
        "mae": np.abs(errors),
        "log_loss": -np.log(probabilities[np.arange(len(classes)), classes].clip(min=_SMALLEST_PROBABILITY)),
    }


def from_mean(metric: str, mean: Float64Array) -> Float64Array:
    """Turn the mean of a metric's `row_scores` into the metric."""
    return np.sqrt(mean) if metric == "rmse" else mean


def calibration_error(probabilities: Float64Array, classes: Int64Array) -> float:
    """Return the expected calibration error of the predicted class, over bins of confidence of equal width.

    It is the gap between a bin's mean confidence and its accuracy, averaged over the bins by their sizes.
    """
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == classes
    bins = (confidence * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, weights=confidence - right)).sum() / len(classes))


def summarise(predictions: pa.Table, scale: RatingScale) -> dict[str, float]:
    """The metrics of PREDICTIONS rows. Without a rated row there is only `count`."""
    probabilities, classes = probabilities_and_classes(predictions, scale)
    if len(classes) == 0:
        return {"count": 0}
    scores = row_scores(probabilities, classes, scale)
    return {
        "count": len(classes),
        **{metric: float(from_mean(metric, values.mean())) for metric, values in scores.items()},
        "calibration_error": calibration_error(probabilities, classes),
    }
