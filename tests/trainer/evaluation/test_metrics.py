import math

import pyarrow as pa
import pytest

from schemas import tables
from schemas.scale import RatingScale
from trainer.evaluation.metrics import summarise


def test_metrics_are_in_the_users_scale_and_skip_unrated_rows():
    rows = [(0.5, [0.75, 0.125, 0.125]), (1.4, [0.5, 0.25, 0.25]), (None, [1, 0, 0])]
    predictions = pa.Table.from_pylist([{"rating": r, "probabilities": p} for r, p in rows], tables.PREDICTIONS)
    assert summarise(predictions, RatingScale((0.5, 1.0, 1.5))) == pytest.approx(
        {
            "count": 2,
            "accuracy": 0.5,
            "rmse": 0.5**0.5,
            "mae": 0.5,
            "log_loss": -math.log(0.75 * 0.25) / 2,
            "calibration_error": (0.25 + 0.5) / 2,
        }
    )
