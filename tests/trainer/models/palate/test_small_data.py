import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipelines.scoring import Predictor
from trainer.fitting import train
from trainer.settings import Settings


def test_after_a_few_hundred_real_reviews_it_is_not_overconfident_and_history_helps(corpora, preprocess, tmp_path):
    reviews = pq.read_table(corpora / "hotels.parquet", filters=pc.field("split") == "train")
    reviews = reviews.select(["user_id", "item_id", "rating", "text"])
    is_asked = pc.is_in(reviews["user_id"], reviews["user_id"].unique().sort()[:500])
    asked, others = reviews.filter(is_asked).to_pylist(), reviews.filter(pc.invert(is_asked))
    dataset = preprocess(others.take(np.random.default_rng(0).permutation(len(others))[:400]))
    train(dataset.path, str(tmp_path / "model"), Settings(device="cpu"))
    predictor, classes = Predictor.load(tmp_path / "model"), np.array([int(row["rating"]) - 1 for row in asked])

    def log_loss(history):
        probabilities = np.array([row["probabilities"] for row in predictor.predict(asked, history)])
        assert probabilities.max(axis=1).mean() < (probabilities.argmax(axis=1) == classes).mean() + 0.05
        return -np.log(probabilities[np.arange(len(classes)), classes]).mean()

    guess = np.bincount(classes) / len(classes)
    assert log_loss(asked) < log_loss(None) < -guess @ np.log(guess) - 0.1
