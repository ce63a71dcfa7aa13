"""No skew and no leak, for every name in the registry."""

import numpy as np
import pytest

from pipelines.scoring import Predictor
from schemas import tables
from schemas.errors import UserError
from tests.pipelines.scoring.commands import probabilities_of, rows, scored
from trainer.folder.reading import ModelFolder
from trainer.models.registry import MODELS, reads_dates

READ_HISTORY = ("palate", "p-cnn", "p-cnn-lstm")


def flipped(reviews):
    return [row | {"rating": row["rating"] % 5 + 1} for row in reviews]


@pytest.mark.parametrize("name", MODELS)
def test_the_pipeline_repeats_the_predictions_of_training_from_the_raw_reviews(name, model_of, raw, jsonl, tmp_path):
    folder = ModelFolder(model_of(name))
    expected = [row for row in folder.predictions().to_pylist() if row["split"] == "test"]
    scores = scored(folder.path, jsonl("test.jsonl", raw["test"]), tmp_path / "scores")
    found = rows(scores)
    np.testing.assert_allclose(probabilities_of(found), probabilities_of(expected), atol=1e-4)
    for column in set(tables.PREDICTIONS.names) - {"probabilities", "expected_rating"}:
        assert [row[column] for row in found] == [row[column] for row in expected]
    for metric in ("count", "accuracy", "rmse", "mae", "log_loss"):
        assert scores.manifest["metrics"][metric] == pytest.approx(folder.metrics()["test"][metric], abs=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_a_reviews_own_rating_changes_nothing_whether_given_with_it_or_as_history(name, model_of, raw):
    predictor, reviews = Predictor.load(model_of(name)), raw["test"][:10] + raw["train"][:10]
    expected = probabilities_of(predictor.predict(reviews))
    np.testing.assert_array_equal(probabilities_of(predictor.predict(flipped(reviews))), expected)
    np.testing.assert_array_equal(
        probabilities_of(predictor.predict([row | {"rating": None} for row in reviews])), expected
    )
    if name not in READ_HISTORY:
        with pytest.raises(UserError, match="cannot use history"):
            predictor.predict(reviews, history=raw["dev"])
        return
    for review, alone in zip(reviews[8:12], expected[8:12], strict=True):
        twin = review | {"review_id": "twin", "item_id": "another variant"}
        with_itself = predictor.predict([review], history=flipped([review, twin]))
        np.testing.assert_allclose(probabilities_of(with_itself)[0], alone, atol=1e-5)


@pytest.mark.parametrize("name", READ_HISTORY)
def test_history_counts_once_and_whether_dated_or_not(name, model_of, raw):
    predictor = Predictor.load(model_of(name))
    review, past = raw["test"][0] | {"user_id": "new"}, [row | {"user_id": "new", "rating": 1} for row in raw["dev"]]
    without = probabilities_of(predictor.predict([review]))
    for date in (None, "2099-01-01"):
        history = [row | {"date": date} for row in past]
        once = probabilities_of(predictor.predict([review], history=history))
        assert np.abs(once - without).max() > 1e-4
        repeated = history + history[::-1] + raw["train"]
        np.testing.assert_allclose(probabilities_of(predictor.predict([review], history=repeated)), once, atol=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_the_registry_knows_which_models_read_dates(name, model_of, raw):
    predictor = Predictor.load(model_of(name))
    dated, undated = (predictor.predict([row | change for row in raw["test"]]) for change in ({}, {"date": None}))
    assert np.array_equal(probabilities_of(dated), probabilities_of(undated)) != reads_dates(
        ModelFolder(model_of(name))
    )
