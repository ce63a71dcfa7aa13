"""Scoring reads dates and authors as training did."""

import shutil

import pytest

from pipelines.ingest.options import InputOptions
from pipelines.scoring import Predictor
from pipelines.scoring.input_options import as_in_training
from schemas import storage
from schemas.errors import UserError
from schemas.folder import sealed
from tests.pipelines.scoring.commands import rows, run_score, scored
from tests.trainer.datasets import tiny_settings
from trainer.fitting import train
from trainer.folder.reading import ModelFolder

REVIEW = {"text": "Fine.", "date": "03/04/2021"}


@pytest.fixture
def trained_on(preprocess, tmp_path):
    def majority(fields, *flags):
        reviews = [{"text": "Fine.", "rating": rating, "split": "train"} | fields for rating in (1, 5)]
        dataset = preprocess(reviews, "--expansion", "none", *flags)
        train(dataset.path, str(tmp_path / "majority"), tiny_settings("majority"))
        return str(tmp_path / "majority")

    return majority


@pytest.fixture
def answer(jsonl, tmp_path):
    """A column of a review's prediction, on which the two ways to score must agree."""

    def column(model, review, name="review_id"):
        (row,) = rows(scored(model, jsonl("in.jsonl", [review]), tmp_path / "scores", "--overwrite"))
        assert Predictor.load(model).predict([review])[0][name] == row[name]
        return row[name]

    return column


def id_on(date, model):
    """A review's id is a hash of its date, among other things."""
    return Predictor.load(model).predict([REVIEW | {"date": date}])[0]["review_id"]


def edited(model, folder, **keys):
    """A copy whose config has these values."""
    path = str(shutil.copytree(model, folder) / "config.json")
    storage.write_json(path, sealed(storage.read_json(path) | keys))
    return str(folder)


@pytest.mark.parametrize(
    ("date", "flags", "means"),
    [("25/03/2020", [], "2021-04-03"), ("01/02/2020", ["--date_order", "mdy"], "2021-03-04")],
)
def test_an_ambiguous_date_is_read_in_trainings_order(date, flags, means, trained_on, answer):
    model = trained_on({"date": date}, *flags)
    assert ModelFolder(model).has_dates
    assert answer(model, REVIEW) == id_on(means, model) != id_on(None, model)


def test_a_model_that_reads_no_dates_answers_whatever_their_order(trained_on, model, answer, tmp_path):
    undated = trained_on({})
    assert not ModelFolder(undated).has_dates
    for folder in (undated, edited(model, tmp_path / "palate", has_dates=False)):
        assert answer(folder, REVIEW) == id_on(None, folder)


def test_a_model_that_reads_dates_never_guesses(model, jsonl, tmp_path, capsys):
    assert run_score(model, jsonl("in.jsonl", [REVIEW]), tmp_path / "scores") == 2
    assert "--date_order dmy or --date_order mdy" in capsys.readouterr().err
    with pytest.raises(UserError, match="YYYY-MM-DD"):
        Predictor.load(model).predict([REVIEW])


def test_the_history_follows_trainings_order_too(model, jsonl, tmp_path):
    folder, review = edited(model, tmp_path / "model", date_order="dmy"), REVIEW | {"user_id": "new"}
    past = {"text": "Good.", "user_id": "new", "rating": 1, "date": "02/04/2021"}
    scores = scored(folder, jsonl("in.jsonl", [review]), tmp_path / "out", "--history", jsonl("past.jsonl", [past]))
    (expected,) = Predictor.load(model).predict([review | {"date": "2021-04-03"}], [past | {"date": "2021-04-02"}])
    assert rows(scores)[0]["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-6)


def test_the_placeholder_authors_are_trainings(trained_on, answer):
    model = trained_on({}, "--anonymous_users", "Visitor")
    found = [answer(model, {"text": "Fine.", "user": user}, "user_id") for user in ("visitor", "Guest")]
    assert found == [None, "Guest"]


def test_a_new_model_reads_a_survey_that_it_has_not_met_as_training_would(model):
    assert as_in_training(InputOptions(), ModelFolder(model), "scoring").reads_surveys
