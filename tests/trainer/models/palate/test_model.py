import numpy as np
import pyarrow as pa
import pytest
import torch

from schemas.errors import UserError
from tests.trainer.datasets import history_with, probabilities, review, synthetic_reviews, table, tiny_settings
from trainer.fitting import train
from trainer.history import lookup
from trainer.history.lookup import HistoryRows
from trainer.models.palate import model, text_training
from trainer.models.palate.head import Head
from trainer.models.palate.text.ridge import Ridge
from trainer.training import tasks
from trainer.training.accelerator import one_thread

HELD_OUT = synthetic_reviews(400, users=20, seed=1)
for number, row in enumerate(HELD_OUT):
    row |= {"review_id": f"held-out-{number}", "twin_key": number}


def accuracy(trained, rows):
    return np.mean(trained.predict(table(rows))["predicted_rating"].to_numpy() == [row["rating"] for row in rows])


def anonymous(rows):
    return [row | {"user_id": None, "item_id": None} for row in rows]


@pytest.fixture(scope="module")
def trained(fit):
    rows = synthetic_reviews(400, users=20)
    for row in rows[::5]:
        row["sentences"] = [f"{row['rating']:g}/5", *row["sentences"][1:]]
    return fit(rows)


@pytest.fixture(scope="module")
def without_users(fit):
    return fit(anonymous(synthetic_reviews(400, users=20)))


def test_a_few_hundred_reviews_teach_it_the_words_and_the_authors_habits(trained, without_users):
    # The words alone can give 60%: of the half of users with a habit, one rating in five is at the scale's end.
    assert 0.45 < accuracy(without_users, HELD_OUT) < 0.7
    assert accuracy(trained, HELD_OUT) > 0.8


def test_a_single_author_leaves_every_fold_something_to_learn_from(fit):
    assert accuracy(fit(synthetic_reviews(users=1)), [row for row in HELD_OUT if row["user_id"] == "user-0"]) > 0.8


@pytest.mark.parametrize("scale", [(0.0, 1.0), tuple(map(float, range(101)))])
def test_the_shortest_and_the_longest_scale_work(scale, fit):
    rows = [row | {"rating": scale[round((row["rating"] - 1) / 4 * (len(scale) - 1))]} for row in synthetic_reviews()]
    low, high = fit(rows, scale=scale).predict(table([review(1000, [[2]]), review(1001, [[21]])])).to_pylist()
    assert high["expected_rating"] - low["expected_rating"] > scale[-1] / 2


def test_a_stated_score_counts(trained):
    low, high = (review(1000, [[10, 30]], user=None) | {"sentences": [score]} for score in ("1/5", "5/5"))
    expected = trained.predict(table([low, high]))["expected_rating"].to_pylist()
    assert expected[0] < expected[1]


def test_training_moves_every_parameter_of_the_head(trained):
    torch.manual_seed(0)
    start = dict(Head(8, trained.fitted.scale.values).named_parameters())
    assert [name for name, weight in trained.model.head.named_parameters() if weight.equal(start[name])] == []


def test_the_explanation_says_how_far_the_authors_history_moved_the_rating(trained):
    reviews = table([review(1000 + n, [[10]], user=user) for n, user in enumerate(["user-0", "user-1", "new"])])
    explained = trained.model.explain(reviews, trained.history)
    np.testing.assert_allclose(explained.full, probabilities(trained.predict(reviews)), atol=1e-6)
    generous, harsh, new = explained.history_effect
    assert (generous > 0.3, harsh < -0.3, new) == (True, True, 0)
    np.testing.assert_allclose(explained.without_author[2], explained.full[2], atol=1e-6)


def test_the_history_holds_no_text_and_the_rest_of_the_folder_no_user_id(trained):
    stored = trained.history.stored
    assert [field.name for field in stored.schema if field.type == pa.string()] == ["review_id", "user_id", "item_id"]
    assert b"user-" not in trained.fitted.read_bytes("weights.safetensors")
    assert "user-" not in str(trained.fitted.manifest)


def test_of_a_long_history_the_reviews_nearest_in_date_are_read(trained, monkeypatch):
    monkeypatch.setattr(lookup, "MOST_BY_AUTHOR", 4)
    history = history_with(trained, table([review(1000 + n, [[10]], user="new", day=2 * n) for n in range(20)]))
    asked = table([review(2000, [[10]], user="new", day=day) for day in (-5, 21, None)])
    history_rows = HistoryRows.find(asked, trained.model.ensemble.folds.of(asked), history)
    assert (history_rows.by_author - len(trained.history)).tolist() == [[0, 1, 2, 3], [9, 10, 11, 12], [16, 17, 18, 19]]


def test_a_model_that_saw_no_history_says_that_it_cannot_use_one(without_users, fit):
    with pytest.raises(UserError, match="cannot use history by author or item"):
        history_with(without_users, table(HELD_OUT))
    items_only = fit([row | {"user_id": None} for row in synthetic_reviews()])
    with pytest.warns(UserWarning, match="cannot use history by author:"):
        history_with(items_only, table(HELD_OUT))


def test_a_killed_run_keeps_its_text_models_and_ends_with_the_same_weights(tiny_dataset, tmp_path, monkeypatch):
    def run(name):
        train(tiny_dataset.path, str(tmp_path / name), tiny_settings("palate", word_vectors="random"))
        return (tmp_path / name / "weights.safetensors").read_bytes()

    def interrupt(*_):
        raise KeyboardInterrupt

    unbroken = run("unbroken")
    with monkeypatch.context() as patch:
        patch.setattr(model, "fit_head", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run("killed")
    monkeypatch.setattr(Ridge, "fit", None)
    assert run("killed") == unbroken


def test_workers_side_by_side_fit_the_weights_that_one_process_does(tiny_dataset, tmp_path, monkeypatch):
    def run(name, cores):
        monkeypatch.setattr(tasks, "_cores", lambda: cores)
        with one_thread():
            train(tiny_dataset.path, str(tmp_path / name), tiny_settings("palate"))
        return [(tmp_path / name / file).read_bytes() for file in ("weights.safetensors", "history/ratings.parquet")]

    monkeypatch.setattr(text_training, "_TOKENS_WORTH_WORKERS", 0)
    alone = run("alone", 1)
    monkeypatch.setattr(Ridge, "fit", None)  # In this process only.
    assert run("workers", 2) == alone


def test_text_models_are_chosen_by_name_and_written_into_the_config(fit):
    trained = fit(
        synthetic_reviews(400, users=20), {"text_models": ("recurrence",), "epochs": 6, "learning_rate": 0.03}
    )
    (config,) = trained.fitted.config["text_models"]
    assert (config["name"], config["members"], config["config"]["epochs"]) == ("recurrence", 4, 6)
    assert accuracy(trained, HELD_OUT) > 0.5


@pytest.mark.parametrize(("names", "fix"), [((), "needs a text model"), (("encoder",), "--encoder NAME")])
def test_a_choice_of_text_models_that_cannot_work_is_refused(names, fix, fit):
    with pytest.raises(UserError, match=fix):
        fit(synthetic_reviews(), {"text_models": names})


def test_reviews_beyond_the_text_models_sample_still_join_the_history(fit, monkeypatch):
    monkeypatch.setattr(text_training, "MOST_REVIEWS", 200)
    trained = fit(synthetic_reviews(400, users=20))
    assert len(trained.history) == 320
    assert accuracy(trained, HELD_OUT) > 0.75
