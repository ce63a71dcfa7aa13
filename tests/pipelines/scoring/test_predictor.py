import re
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from pipelines.scoring import Predictor
from schemas import tables
from schemas.errors import UserError
from tests.pipelines.scoring.commands import chances


@pytest.fixture(scope="module")
def predictor(model):
    return Predictor.load(model)


def test_every_row_gets_an_answer_in_order(predictor, raw):
    known = raw["train"][0]["user_id"]
    reviews = [{"text": "The staff were rude.", "user_id": known, "rating": 2}, {"text": "..."}, {"text": "ζζζ"}] * 2
    answers = predictor.predict(reviews)
    assert [list(row) for row in answers] == [tables.PREDICTIONS.names] * 6
    assert [(row["rating"], row["known_user"]) for row in answers] == [(2, True), (None, False), (None, False)] * 2
    assert answers[0]["aspects"] == ["service"]
    for row in answers:
        assert sum(row["probabilities"]) == pytest.approx(1)
        assert row["predicted_rating"] in predictor.ratings
    assert predictor.predict([]) == []


def test_a_new_reviewers_history_moves_the_rating_its_way_and_lasts_one_call(predictor, raw):
    review = {"text": "The room was fine.", "user_id": "new"}

    def expected(rating):
        history = [{"text": row["text"], "user_id": "new", "rating": rating} for row in raw["dev"][:10]]
        (answer,) = predictor.predict([review], history=history)
        assert answer["known_user"]
        return answer["expected_rating"]

    (before,) = predictor.predict([review])
    assert expected(1) < before["expected_rating"] < expected(5)
    assert predictor.predict([review], history=[]) == [before]
    assert not before["known_user"]


def test_without_its_history_folder_it_uses_the_history_that_it_is_given(model, predictor, raw, tmp_path):
    bare = Predictor.load(shutil.copytree(model, tmp_path / "model", ignore=shutil.ignore_patterns("history")))
    assert not any(row["known_user"] for row in bare.predict(raw["test"]))
    reviews = [row | {"item_id": None} for row in raw["test"]]
    restored = bare.predict(reviews, history=raw["train"])
    np.testing.assert_allclose(chances(restored), chances(predictor.predict(reviews)), atol=1e-5)


def test_with_history_keeps_it_for_many_calls(predictor, raw):
    assert predictor.with_history(raw["dev"]).predict(raw["test"]) == predictor.predict(raw["test"], raw["dev"])


@pytest.mark.parametrize(
    ("reviews", "history", "message"),
    [
        ({"text": "Good."}, None, r"a list of dicts, not as one dict. Put a single review in brackets: \[{"),
        ("Good.", None, r'a list of dicts, not as a bare str: \[{"text"'),
        (["Good."], None, "a list of dicts, such as .* Row 1 is of type str"),
        (pa.table({"text": ["Good."]}), None, "not as a table.*to_pylist"),
        ([{"text": "Good."}, {"txet": "Bad."}], None, "row 2 has no 'text' key.*Rename 'txet' to 'text'"),
        ([{"said": "Bad.", "user": "a"}], None, "no 'text' key. Its keys are 'said', 'user'. Give the review's text"),
        ([{}], None, "no 'text' key. It has no keys"),
        ([{"text": "Good."}], [{"text": "Bad.", "ratng": 1}], "history, row 1 .*Rename 'ratng' to 'rating'"),
        ([{"text": "Good."}, {"text": " "}], None, r"reviews, row 2 is unusable \(no text\)"),
        ([{"text": "Good."}], [{"text": "Bad.", "user_id": "a"}], "history.*rating"),
        ([{"text": "Good."}], [{"text": "Bad.", "user_id": "a", "rating": 9}], "row 1 needs a rating of 1 to 5"),
        ([{"text": "Good."}], [{"text": "Bad.", "rating": 1}], "nobody's history"),
    ],
)
def test_a_mistake_is_named(predictor, reviews, history, message):
    with pytest.raises(UserError, match=message):
        predictor.predict(reviews, history)


def test_the_folder_of_a_whole_run_points_at_its_model(model, tmp_path):
    shutil.copytree(model, tmp_path / "model")
    with pytest.raises(UserError, match=re.escape(f"holds one. Give {tmp_path / 'model'} instead")):
        Predictor.load(tmp_path)


def test_it_needs_no_beam():
    program = "import sys, pipelines.scoring; sys.exit('apache_beam' in sys.modules or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
