"""What every name in the registry must do."""

import shutil

import numpy as np
import pyarrow as pa
import pytest
import torch

from schemas import tables
from schemas.errors import UserError
from tests.trainer.datasets import (
    WORDS,
    history_with,
    probabilities,
    review,
    synthetic_reviews,
    table,
    tiny_job,
    tiny_settings,
    write_dataset,
)
from trainer.data.batch import Batch
from trainer.fitting import train
from trainer.inference import TrainedModel
from trainer.models.network import Network
from trainer.models.registry import MODELS

NETWORKS = [name for name, entry in MODELS.items() if issubclass(entry.model, Network)]
LONG = np.random.default_rng(0).integers(2, WORDS, 2000).tolist()
AWKWARD = [
    review(1000, [[5]]),
    review(1001, [[tables.UNKNOWN_TOKEN]], user=None, item=None, rating=None),
    review(1002, [LONG[start : start + 20] for start in range(0, 2000, 20)]),
    review(1003, [LONG]),
    review(1004, [[7, 30], [9]], user="never seen", item="never seen"),
]


@pytest.fixture(scope="module", params=MODELS)
def trained(request, tiny_dataset, tmp_path_factory):
    """The dataset has 8 users, far fewer than the SVD has components."""
    folder = str(tmp_path_factory.mktemp("model"))
    train(tiny_dataset.path, folder, tiny_settings(request.param))
    return TrainedModel.load(folder)


@pytest.fixture(scope="module")
def held_out(tiny_dataset):
    return pa.concat_tables([*tiny_dataset.reviews("dev"), *tiny_dataset.reviews("test")])


def test_the_saved_model_repeats_the_predictions_made_in_training(trained, held_out):
    saved, again = trained.fitted.predictions(), trained.predict(held_out)
    assert saved["review_id"] == again["review_id"]
    np.testing.assert_allclose(probabilities(saved), probabilities(again), atol=1e-5)
    assert {"accuracy", "rmse", "mae", "log_loss"} <= set(trained.fitted.metrics()["test"])


def test_awkward_reviews_get_probabilities_and_score_the_same_alone_as_in_a_batch(trained, held_out):
    reviews = pa.concat_tables([table(AWKWARD), held_out.slice(0, 5)])
    together = probabilities(trained.predict(reviews))
    alone = [probabilities(trained.predict(reviews.slice(row, 1)))[0] for row in range(reviews.num_rows)]
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(together, alone, atol=1e-5)


def test_a_reviews_own_rating_never_reaches_its_prediction(trained, held_out):
    flipped = table([row | {"rating": 6 - row["rating"]} for row in held_out.to_pylist()])
    expected = probabilities(trained.predict(held_out))
    np.testing.assert_array_equal(probabilities(trained.predict(flipped)), expected)
    if not trained.reads_history:
        with pytest.raises(UserError, match="cannot use history"):
            history_with(trained, flipped)
        return
    itself = history_with(trained, flipped.slice(0, 1))
    np.testing.assert_allclose(probabilities(trained.predict(flipped.slice(0, 1), itself)), expected[:1], atol=1e-5)


def test_it_scores_without_its_history_folder(trained, held_out, tmp_path):
    shutil.copytree(trained.fitted.path, tmp_path / "model", ignore=shutil.ignore_patterns("history"))
    assert np.isfinite(probabilities(TrainedModel.load(str(tmp_path / "model")).predict(held_out))).all()


def test_other_test_ratings_give_the_same_weights(trained, tmp_path):
    rows = [row | {"rating": 1.0} if row["split"] == "test" else row for row in synthetic_reviews()]
    train(write_dataset(tmp_path / "data", rows).path, str(tmp_path / "model"), tiny_settings(trained.name))
    assert (tmp_path / "model/weights.safetensors").read_bytes() == trained.fitted.read_bytes("weights.safetensors")


@pytest.mark.parametrize("name", MODELS)
def test_it_trains_with_no_users_items_dates_dev_or_test_and_unused_ratings(name, tmp_path):
    rows = [review(n, [[2 + n]], rating=[1.0, 4.0][n % 2], user=None, item=None) for n in range(6)]
    metrics = train(write_dataset(tmp_path / "data", rows).path, str(tmp_path / "model"), tiny_settings(name))
    assert metrics["dev"] == metrics["test"] == {"count": 0}
    assert np.isfinite(probabilities(TrainedModel.load(str(tmp_path / "model")).predict(table(AWKWARD[:2])))).all()


@pytest.mark.parametrize("precision", [None, torch.bfloat16])
@pytest.mark.parametrize("name", NETWORKS)
def test_gradients_reach_every_parameter(name, precision, tiny_dataset, tmp_path):
    job = tiny_job(tiny_dataset, tmp_path, name, word_vectors="random")
    network = MODELS[name].model.untrained(job)
    reviews = next(tiny_dataset.reviews("train"))
    with torch.autocast("cpu", precision, enabled=precision is not None):
        logits = network(Batch(network.examples(reviews, job.history, training=True), torch.device("cpu")))
    torch.nn.functional.cross_entropy(logits.float(), torch.from_numpy(job.classes("train")[: len(logits)])).backward()
    for parameter, weight in network.named_parameters():
        assert weight.grad.isfinite().all(), parameter
        assert weight.grad.any(), parameter
