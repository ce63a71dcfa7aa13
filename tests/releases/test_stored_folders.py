"""Datasets and models that a release stored open, whole, in this one. `store.py` wrote them, from synthetic reviews."""

import re
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.scoring import Predictor
from schemas.dataset import SPLITTER_FILE, Dataset
from schemas.folder import DATASET
from schemas.tables import NEUTRAL
from schemas.tokens import words
from tests.pipelines.scoring.commands import probabilities_of, rows, scored
from tests.releases.store import CASES, answers_archive, archive_of, problems_archive
from trainer.fitting import train
from trainer.folder.reading import ModelFolder
from trainer.history.store import History
from trainer.inference import TrainedModel
from trainer.reporting.run import write_report
from trainer.reporting.settings import ReportSettings
from trainer.settings import Settings

ARCHIVES = sorted(Path(__file__).parent.glob("dataset-*.zip"))
ADJECTIVE_SIDES = {  # Those of the stored reviews.
    **dict.fromkeys(["filthy", "rude", "slow", "dreadful", "inedible", "bland", "useless", "outrageous", "awful"], -1),
    **dict.fromkeys(["terrible", "poor", "dirty", "horrible", "miserable", "stale", "disappointing", "broken"], -1),
    **dict.fromkeys(["comfortable", "immaculate", "helpful", "wonderful", "perfect", "tasty", "delicious"], 1),
    **dict.fromkeys(["pleasant", "superb", "unbeatable", "nice", "great", "excellent", "lovely", "friendly"], 1),
}


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.stem)
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release") / request.param.stem
    shutil.unpack_archive(request.param, folder)
    return folder


def by_id(path):
    return {row["review_id"]: row for row in pq.read_table(path).to_pylist()}


def roughly(value):
    return pytest.approx(value, abs=1e-3) if isinstance(value, float | list) else value


def whole_sentences(rows):
    """Their words and aspects, however they are cut into clauses."""
    sentences = defaultdict(lambda: ([], set()))
    for row in rows.to_pylist():
        spelt, aspects = sentences[row["review_id"], row["sentence"]]
        spelt += row["text"].split()
        aspects |= set(row["aspects"])
    return sentences


def share_with_the_right_tone(rows):
    """Of the synthetic reviews' adjectives, each of which has a known side."""
    is_right = [
        side * row["tone"] >= NEUTRAL
        for row in rows.to_pylist()
        for word in words(row["text"])
        if (side := ADJECTIVE_SIDES.get(word))
    ]
    assert len(is_right) > 20
    return np.mean(is_right)


def test_every_released_format_is_stored():
    is_unreleased = "## Unreleased" in (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    versions = range(1, DATASET.version + (not is_unreleased))
    assert {archive_of(case, version) for case in CASES for version in versions} <= set(ARCHIVES)
    assert all(answers_archive(version).exists() for version in versions[1:])
    assert all(problems_archive(version).exists() for version in versions[2:])


@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("answers-*.zip")), ids=lambda path: path.stem)
def test_models_that_are_pretrained_unrated_or_amended_answer_as_they_did_then(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    asked = pq.read_table(tmp_path / "asked.parquet")
    for name in ("rated", "unrated", "amended"):
        predictor = Predictor.load(tmp_path / "models" / name)
        then = pq.read_table(tmp_path / f"{name}-predict.parquet")
        for old, new in zip(then.to_pylist(), predictor.predict(asked).to_pylist(), strict=True):
            # The pretrained model's states are rounded to fp16, and processors may round apart.
            assert all(new[key] == roughly(value) for key, value in old.items()), (name, old, new)
        then, now = pq.read_table(tmp_path / f"{name}-sentences.parquet"), predictor.sentences(asked)
        assert whole_sentences(now) == whole_sentences(then)
        assert now["tone"].null_count == 0
        assert share_with_the_right_tone(now) >= share_with_the_right_tone(then)
    rated, amended = (ModelFolder(str(tmp_path / "models" / name)) for name in ("rated", "amended"))
    assert rated.has_pretrained
    assert len(amended.additions) == 1
    assert amended.forgotten.unlisted == (archive == answers_archive(2))  # Format 2 kept only a count of such users.
    assert amended.forgotten.are_authors_of(asked[-1:]).all() != (archive == answers_archive(2))
    unrated = Dataset(str(tmp_path / "datasets/unrated"))
    assert sum(len(unrated.read_table(name, ["trip"])) for name in unrated.names("reviews")) == 180


def test_the_dataset_holds_every_review_as_it_was_given(release):
    dataset, given = Dataset(str(release / "dataset")), by_id(release / "reviews.parquet")
    rows = pa.concat_tables(shard for split in ("train", "dev", "test") for shard in dataset.reviews(split))
    rows = rows.select(["review_id", "user_id", "item_id", "rating", "text"]).to_pylist()
    assert len(rows) == len(given)
    assert all(row.items() <= given[row["review_id"]].items() for row in rows)


def test_every_model_scores_raw_reviews_as_it_did_then(release):
    given, models = by_id(release / "reviews.parquet"), sorted((release / "models").iterdir())
    assert len(models) >= (20 if release.name[-1].isdigit() else 1)
    for model in models:
        then = by_id(model / "predictions.parquet")
        now = Predictor.load(model).predict([given[review_id] for review_id in then])
        for old, new in zip(then.values(), now, strict=True):
            np.testing.assert_allclose(new["probabilities"], old["probabilities"], atol=1e-4, err_msg=model.name)
            assert (new["aspects"], new["known_user"]) == (old["aspects"], old["known_user"])


def test_added_history_moves_predictions_as_it_did_then_but_for_its_leniency(release, monkeypatch):
    """Format 1 gave added rows no leniency. test_added_history.py checks the one that they get now."""
    if release.name.startswith("dataset-1-"):
        monkeypatch.setattr(History, "_new_leniencies", [])
    stored = sorted(release.glob("with-history/*.parquet"))
    assert stored or release.name == "dataset-1-model-1"
    for path in stored:
        asked, history = (pq.read_table(release / f"{name}.parquet").to_pylist() for name in ("asked", "history"))
        predictor = Predictor.load(release / "models" / path.stem)
        then = pq.read_table(path)["probabilities"].to_pylist()
        now, without = ([row["probabilities"] for row in predictor.predict(asked, past)] for past in (history, None))
        np.testing.assert_allclose(now, then, atol=1e-4, err_msg=path.stem)
        assert not np.allclose(without, then, atol=1e-4)


def test_a_model_of_format_1_reads_no_column_that_its_training_passed_over(tmp_path):
    shutil.unpack_archive(archive_of("", 1), release := tmp_path / "release")
    given = pq.read_table(release / "reviews.parquet").slice(0, 20).drop_columns(["user_id", "date"])
    more = given.append_column("title", [["Dreadful"] * 20]).append_column("reviewer_name", [["guest-001"] * 20])
    pq.write_table(more, tmp_path / "more.parquet")
    model = release / "models/palate"
    expected = probabilities_of(Predictor.load(model).predict(given.to_pylist()))
    found = rows(scored(model, tmp_path / "more.parquet", tmp_path / "out"))
    for predictions in (found, Predictor.load(model).predict(more.to_pylist())):
        np.testing.assert_allclose(probabilities_of(predictions), expected, atol=1e-6)


def test_each_case_holds_what_it_was_stored_for(release):
    model = ModelFolder(str(release / "models/palate"))
    assert model.split_by_time == release.name.endswith("time-split")
    assert bool(TrainedModel.load(model.path).model.ensemble.folds.spread) == release.name.endswith("one-author")
    assert (SPLITTER_FILE in model.files) == release.name.endswith("stanza")
    assert bool(model.training.encoder) == release.name.endswith("encoder")


def test_the_default_model_takes_more_history(release):
    predictor, asked = Predictor.load(release / "models/palate"), [{"text": "The bed was adequate.", "user_id": "new"}]
    harsh = [{"text": f"The {part} was good.", "user_id": "new", "rating": 1} for part in ("pool", "room", "price")]
    assert predictor.predict(asked, harsh)[0]["expected_rating"] < predictor.predict(asked)[0]["expected_rating"]


def test_the_dataset_trains_a_new_model_and_gives_a_report_with_the_old_one(release, tmp_path):
    data = str(release / "dataset")
    metrics = train(data, str(tmp_path / "model"), Settings(model="p-cnn", width=4, epochs=1, device="cpu"))
    assert metrics["test"]["count"] == Dataset(data).rows("test")
    write_report(data, str(release / "models/palate"), str(tmp_path / "report.html"), ReportSettings())
    assert "Amber Court" in (tmp_path / "report.html").read_text()


def test_a_fraction_that_is_no_verdict_or_that_the_words_contradict_leaves_a_stored_models_prediction(tmp_path):
    shutil.unpack_archive(archive_of("", 1), tmp_path)
    predictor = Predictor.load(tmp_path / "models/palate")
    given = pq.read_table(tmp_path / "reviews.parquet").to_pylist()

    def mean(ratings, sentence):
        texts = [row["text"] for row in given if row["rating"] in ratings and not re.search(r"[\d*]", row["text"])]
        rows = predictor.predict([{"text": f"{text} {sentence}", "user_id": "new"} for text in texts])
        return np.mean([row["expected_rating"] for row in rows])

    assert mean((3,), "4/5.") > mean((3,), "2/5.") + 0.3
    no_verdicts = ["Stayed {}.", "I had a {} pound burger.", "We waited for 3 {} hours.", "IMDb says {}."]
    for sentence in [*no_verdicts, "I wanted to give it {}."]:
        assert mean((1, 2, 3), sentence.format("5/5")) == pytest.approx(mean((1, 2, 3), sentence.format("1/5")))
    assert mean((1, 2), "-10 out of 10.") < mean((1, 2), "") + 0.15
    assert mean((1, 2), "5/5.") < mean((1, 2), "") + 0.15
