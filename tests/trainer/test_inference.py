import numpy as np
import pytest

from schemas import tables
from schemas.errors import UserError
from tests.trainer.datasets import (
    history_with,
    probabilities,
    review,
    synthetic_reviews,
    table,
    tiny_settings,
    write_dataset,
)
from trainer.fitting import train
from trainer.inference import TrainedModel


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """On half stars, from 0.5 to 2.5."""
    folder = tmp_path_factory.mktemp("half-stars")
    rows = [row | {"rating": row["rating"] / 2} for row in synthetic_reviews()]
    dataset = write_dataset(folder / "data", rows, scale=(0.5, 1.0, 1.5, 2.0, 2.5))
    train(dataset.path, str(folder / "model"), tiny_settings("p-cnn"))
    return TrainedModel.load(str(folder / "model"))


def test_rows_are_in_the_users_scale_and_name_known_users_and_aspects(model):
    reviews = [
        review(900, [[2], [3]], rating=None, sentence_aspects=[2, 1]),
        review(901, [[2]], user="new", sentence_aspects=[0]),
        review(902, [[2]], user=None, sentence_aspects=[2]),
    ]
    found = model.predict(table(reviews))
    assert found.schema == model.predict(table([])).schema == tables.PREDICTIONS
    assert found["known_user"].to_pylist() == [True, False, False]
    assert found["aspects"].to_pylist() == [["food", "service"], [], ["service"]]
    assert found["predicted_rating"].to_pylist() == ((probabilities(found).argmax(axis=1) + 1) / 2).tolist()
    np.testing.assert_allclose(found["expected_rating"], probabilities(found) @ [0.5, 1, 1.5, 2, 2.5], rtol=1e-6)


def test_history_personalises_a_newcomer_and_counts_once(model):
    asked, rated = (
        table([review(900, [[9]], user="new")]),
        [review(901, [[4]], 0.5, "new"), review(902, [[8]], 2.5, "new")],
    )
    once = model.predict(asked, history_with(model, table(rated)))
    assert once["known_user"].to_pylist() == [True]
    assert (probabilities(once) != probabilities(model.predict(asked))).any()
    assert once == model.predict(asked, history_with(model, table([rated[1], *rated])))


@pytest.mark.parametrize("rating", [None, 4.0])
def test_history_needs_ratings_on_the_scale(model, rating):
    with pytest.raises(UserError, match=r"needs a rating of 0\.5 to 2\.5"):
        history_with(model, table([review(901, [[4]], rating)]))
