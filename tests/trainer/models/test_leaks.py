"""Every review has the same words and a random rating, so only a leak lets a model fit the train split."""

import numpy as np
import pytest

from tests.trainer.datasets import review, synthetic_reviews, tiny_job, write_dataset
from trainer.history import user_features
from trainer.history.store import History
from trainer.history.user_features import author_sums
from trainer.models.pcnn import PCnn
from trainer.models.registry import MODELS


@pytest.fixture(scope="module", params=["dated", "undated"])
def noise(request, tmp_path_factory):
    ratings = np.random.default_rng(0).integers(1, 6, 900).astype(float)
    dated = request.param == "dated"
    rows = [review(n, [[2, 30, 1]], ratings[n], f"user-{n // 3}", day=n if dated else None) for n in range(900)]
    return write_dataset(tmp_path_factory.mktemp("noise"), rows, shard_rows=400)


def training_accuracy(name, dataset, folder):
    job = tiny_job(dataset, folder, name, epochs=4, width=16, batch_size=64, learning_rate=0.02, word_vectors="random")
    MODELS[name].model.fit(job)
    return job.curve[-1]["train_accuracy"]


@pytest.mark.parametrize("name", ["p-cnn", "p-cnn-lstm"])
def test_training_accuracy_stays_low_until_a_rows_own_rating_is_let_in(name, noise, tmp_path, monkeypatch):
    history = History.of_train(noise)
    earlier = author_sums(history.stored, history, lambda rows: np.ones((len(rows), 1)), earlier_only=True)
    assert (earlier > 0).mean() > 0.6
    assert training_accuracy(name, noise, tmp_path / "honest") < 0.3

    def leaky_sums(reviews, history, values_at, **options):
        numbers = [int(review_id.removeprefix("review-")) for review_id in reviews["review_id"].to_pylist()]
        return author_sums(reviews, history, values_at, **options) + values_at(np.array(numbers))

    monkeypatch.setattr(user_features, "author_sums", leaky_sums)
    assert training_accuracy(name, noise, tmp_path / "leaky") > 0.5


def test_dev_and_test_ratings_and_a_rows_own_change_none_of_its_features(tmp_path):
    def features(name, rows):
        job = tiny_job(write_dataset(tmp_path / name, rows), tmp_path, "p-cnn", word_vectors="random")
        model = PCnn.untrained(job)
        spills = {split: model.disk_examples(job, split) for split in ("train", "dev", "test")}
        return {split: spill.take(np.arange(len(spill))).features for split, spill in spills.items()}

    rows = synthetic_reviews()
    before = features("before", rows)
    held_out = features("held-out", [row if row["split"] == "train" else row | {"rating": 1.0} for row in rows])
    rerated = features("rerated", [row | {"rating": row["rating"] % 5 + 1} if row is rows[50] else row for row in rows])

    np.testing.assert_equal(held_out, before)
    np.testing.assert_array_equal(rerated["train"][:41], before["train"][:41])  # Review 50 is row 40 of train.
    assert (rerated["train"][41:] != before["train"][41:]).any()
