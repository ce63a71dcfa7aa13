"""A review's own rating reaches nothing that the head is shown for it."""

import numpy as np
import pytest

from tests.trainer.datasets import history_with, review, synthetic_reviews, table
from trainer.history.keys import Keys
from trainer.history.lookup import HistoryRows
from trainer.models.palate.evidence import Evidence


def shown_to_the_head(trained, rows, number):
    reviews = table([rows[number]]).drop_columns("rating")
    text_scores = trained.model.ensemble.read(reviews)
    history_rows = HistoryRows.find(reviews, text_scores.folds, trained.history)
    others = table([row for row in rows if row["split"] == "train"]).take(history_rows.by_author[0])
    evidence = Evidence.gather(history_rows, text_scores, trained.history, trained.fitted.scale)
    assert len(others) > 0
    assert evidence.item.any()
    return (
        text_scores.scores,
        trained.model.ensemble.read(others).scores,
        evidence.classes,
        evidence.item.numpy(),
    )


@pytest.mark.parametrize("users", [1, 8])
def test_a_training_rating_changes_neither_its_text_scores_nor_its_historys(users, fit):
    rows = synthetic_reviews(users=users)
    rows += [row | {"review_id": f"other-{n}", "user_id": None, "twin_key": n} for n, row in enumerate(rows[:30])]
    changed = [row | {"rating": row["rating"] % 5 + 1} if row is rows[50] else row for row in rows]
    before, after = fit(rows), fit(changed)
    np.testing.assert_equal(shown_to_the_head(after, rows, 50), shown_to_the_head(before, rows, 50))
    everyone = [trained.model.ensemble.read(table(rows)).scores for trained in (before, after)]
    assert (everyone[0] != everyone[1]).any()


@pytest.mark.parametrize("dated", [False, True])
def test_training_accuracy_on_noise_stays_low_until_a_rows_own_rating_is_let_in(dated, fit, monkeypatch):
    ratings = np.random.default_rng(0).integers(1, 6, 900).astype(float)
    rows = [
        review(n, [[2, 30, 1]], ratings[n], f"user-{n // 3}", f"item-{n % 40}", n if dated else None)
        for n in range(900)
    ]

    def training_accuracy():
        trained = fit(rows, {"epochs": 1, "batch_size": 256})
        assert trained.model.explain(table(rows), trained.history).history_lengths.min() >= 2
        return np.mean(trained.predict(table(rows))["predicted_rating"].to_numpy() == ratings)

    assert training_accuracy() < 0.33
    monkeypatch.setattr(Keys, "are_copies", lambda self, rows, *_: np.zeros(len(rows), bool))
    assert training_accuracy() > 0.5


def test_a_model_split_by_time_reads_nothing_dated_later(fit):
    trained = fit(synthetic_reviews(), split="time")
    asked = table([review(1000, [[10, 30]], user="new", item=None, day=500)])

    def lengths(day):
        history = history_with(trained, table([review(1001, [[10]], 1.0, user="new", item=None, day=day)]))
        return trained.model.explain(asked, history).history_lengths.tolist()

    assert [lengths(499), lengths(None), lengths(501)] == [[1], [1], [0]]
