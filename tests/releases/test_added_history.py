"""Through `Predictor`: a review never sees its own rating, and added history counts as stored history does.

Each test runs on a model of format 1, and on one trained today on the same reviews.
"""

import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from pipelines.annotate import Annotator
from pipelines.ingest.options import InputOptions
from pipelines.ingest.read import records_from_dicts
from pipelines.scoring import Predictor
from schemas.dataset import Dataset
from tests.pipelines.scoring.commands import probabilities_of
from tests.releases.store import archive_of
from tests.trainer.datasets import history_with
from trainer.fitting import train
from trainer.folder.reading import HISTORY_FILE
from trainer.history.leniency import average_level, leniencies_of
from trainer.history.store import History
from trainer.inference import TrainedModel
from trainer.settings import Settings

RETYPINGS = {
    "blanks": lambda text: text.replace(" ", "  ").replace("  ", "\u00a0", 1) + "\n",
    "line breaks": lambda text: text.replace(" ", "\n", 1),
    "capitals": str.upper,
    "lower case": str.lower,
    "title case": str.title,
}


@pytest.fixture(scope="module", params=["time-split", "one-author"])
def release(request, tmp_path_factory):
    shutil.unpack_archive(archive_of(request.param, 1), folder := tmp_path_factory.mktemp("release"))
    for name in ("palate", "p-cnn"):
        settings = Settings(model=name, width=4, epochs=1, device="cpu", word_vectors="random")
        train(str(folder / "dataset"), str(folder / "today" / name), settings)
    return folder


@pytest.fixture(params=["models", "today"])
def models(request, release):
    return release / request.param


@pytest.fixture(scope="module")
def trained_on(release):
    columns = ["review_id", "user_id", "item_id", "date", "rating", "text"]
    return [row for shard in Dataset(str(release / "dataset")).reviews("train", columns) for row in shard.to_pylist()]


def without(rows, *names):
    return [{name: value for name, value in row.items() if name not in names} for row in rows]


def retyped(rows, change):
    return [row | {"text": change(row["text"])} for row in without(rows, "review_id")]


def annotated(trained, rows):
    return Annotator(trained.fitted).annotate(records_from_dicts(rows, InputOptions()).records)


def storing(model, table):
    predictor = Predictor.load(model)
    trained = predictor._scorer.trained
    trained.history = History(table, by_time=trained.history.by_time, scale=trained.fitted.scale)
    return Predictor._of(predictor._scorer)


def with_rating_turned(model, review_id):
    """The model as if that one stored rating had been another."""
    trained = TrainedModel.load(str(model))
    table = trained.history.stored
    ratings = table["rating"].to_numpy()
    ratings = np.where(table["review_id"].to_numpy() == review_id, np.where(ratings > 3, 1.0, 5.0), ratings)
    table = table.set_column(table.column_names.index("rating"), "rating", [ratings])
    if "leniency" in table.column_names:
        scale, stored = trained.fitted.scale, trained.history.stored_layer
        average = average_level(stored, scale)  # Held, as one of so few ratings may tip its rounding.
        classes, folds = scale.classes(ratings), stored.column("fold")
        changed = leniencies_of(stored.keys, classes, folds, len(scale), average, by_time=trained.history.by_time)
        table = table.set_column(table.column_names.index("leniency"), "leniency", [changed])
    return storing(model, table)


@pytest.mark.parametrize("name", ["palate", "p-cnn"])
def test_a_stored_rating_reaches_no_copy_of_its_review(models, name, trained_on):
    predictor, original = Predictor.load(models / name), trained_on[70]
    # Format 1 kept nothing of a p-cnn's texts but a hash, and no likely spelling of these gives that.
    hidden = ("title case",) if (models.name, name) == ("models", "p-cnn") else ()
    changes = [change for kind, change in RETYPINGS.items() if kind not in hidden]
    copies = [row for change in (str, *changes) for row in retyped([original], change)]
    copies += without(copies, "user_id") + without(copies, "user_id", "date") + without(copies, "date")
    other = without([original | {"text": "Quite another text, and it is long enough to tell."}], "review_id")
    before = probabilities_of(predictor.predict(copies + other))
    after = probabilities_of(with_rating_turned(models / name, original["review_id"]).predict(copies + other))
    np.testing.assert_allclose(after[:-1], before[:-1], atol=1e-6)
    assert not np.allclose(after[-1], before[-1], atol=1e-6)


@pytest.mark.parametrize("change", RETYPINGS.values(), ids=RETYPINGS)
def test_a_copy_of_a_training_review_is_read_by_the_members_that_never_saw_it(models, change, trained_on):
    trained = TrainedModel.load(str(models / "palate"))
    folds, expected = trained.model.ensemble.folds, trained.history.stored["fold"].to_numpy()
    for rows in (retyped(trained_on, change), without(retyped(trained_on, change), "user_id")):
        reviews = trained._recognised(annotated(trained, rows))
        np.testing.assert_array_equal(folds.of(reviews), expected)
        assert folds.was_trained_on(reviews).all()
    assert len(history_with(trained, annotated(trained, retyped(trained_on, change)))) == len(trained.history)


@pytest.mark.parametrize("name", ["palate", "p-cnn"])
def test_an_added_rating_reaches_no_copy_of_its_review(models, name, trained_on):
    predictor, place = Predictor.load(models / name), {"user_id": "newcomer", "item_id": trained_on[0]["item_id"]}
    others = [place | {"text": f"The {part} was good.", "rating": 2} for part in ("pool", "room", "price")]
    original = place | {"text": "The bed was adequate, and the staff were kind."}
    copies = [row for change in (str, *RETYPINGS.values()) for row in retyped([original], change)]
    copies += without(copies, "user_id")
    low, high = (
        probabilities_of(predictor.predict(copies, [*others, original | {"rating": rating}])) for rating in (1, 5)
    )
    np.testing.assert_allclose(low, high, atol=1e-6)


def test_adding_rows_gives_what_storing_them_did(models, release, trained_on, tmp_path):
    folder = shutil.copytree(models / "palate", tmp_path / "model")
    asked = pq.read_table(release / "asked.parquet").to_pylist()
    expected = probabilities_of(Predictor.load(folder).predict(asked))
    stored = pq.read_table(folder / HISTORY_FILE)
    fewer = storing(folder, stored.filter(np.arange(len(stored)) % 8 > 0))
    np.testing.assert_allclose(probabilities_of(fewer.predict(asked, trained_on[::8])), expected, atol=1e-5)
    (folder / HISTORY_FILE).unlink()
    np.testing.assert_allclose(probabilities_of(Predictor.load(folder).predict(asked, trained_on)), expected, atol=1e-5)
