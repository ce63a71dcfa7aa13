import numpy as np
import pytest
import torch

from tests.trainer.datasets import history_with, review, synthetic_reviews, table
from trainer.models.palate.guard import guarded

LEVELS = torch.linspace(-2, 2, 5)


def test_only_a_prediction_that_falls_short_is_tilted():
    neutral = torch.zeros(3, 5)
    logits = torch.stack([LEVELS, -3 * LEVELS, LEVELS])  # The wrong way, far enough, and of an ordinary author.
    result = guarded(logits, neutral, torch.tensor([-1.0, -1.0, 0.0]), LEVELS)
    assert result[0].softmax(0) == pytest.approx((-LEVELS).softmax(0), abs=1e-4)
    assert result[1:].equal(logits[1:])


def test_a_harsher_history_lowers_the_rating_though_training_had_no_harsh_author(fit):
    rows, random = synthetic_reviews(300, users=1), np.random.default_rng(0)
    for number, row in enumerate(rows):  # As in real reviews, the words leave the rating in some doubt.
        row |= {"user_id": f"user-{number % 100}", "rating": np.clip(row["rating"] + random.integers(-1, 2), 1, 5)}
    trained = fit(rows)
    asked = table([review(2000 + word, [[word]], user="new") for word in (11, 15, 19)])

    def expected(rating):
        rated = [review(1000 + number, [[21]], user="new") | {"rating": rating} for number in range(20)]
        return np.mean(trained.predict(asked, history_with(trained, table(rated)))["expected_rating"])

    one, two, three, five = map(expected, (1.0, 2.0, 3.0, 5.0))
    assert one < two < three < five
    assert one < np.mean(trained.predict(asked)["expected_rating"]) - 1
