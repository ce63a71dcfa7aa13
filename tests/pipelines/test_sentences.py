"""sentences/, and input with no ratings. All reviews are synthetic."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

from pipelines import command
from pipelines.scoring import Predictor
from schemas import tables
from schemas.cli import exit_status
from schemas.dataset import Dataset
from schemas.folder import MODEL
from schemas.output import claim
from tests.synthetic import synthetic_reviews
from trainer.folder.reading import ModelFolder
from trainer.labelling import stored

ORDER = [(name, "ascending") for name in ("review_id", "sentence", "offset")]


def palate(*flags):
    return exit_status(command.main, list(map(str, flags)))


@pytest.fixture(scope="module", params=["rated", "unrated"])
def out(request, tmp_path_factory):
    folder, reviews = tmp_path_factory.mktemp("sentences"), synthetic_reviews(150)
    columns = ["review_id", "item_id", "date", "text"]
    reviews = reviews.select([*columns, "rating"] if request.param == "rated" else columns)
    csv.write_csv(reviews.append_column("wing", pa.repeat("east", 150)), folder / "in.csv")
    flags = ["--keep", "wing", "--aspects", "hotel", "--text_models", "ridge"]
    assert palate("run", "--input", folder / "in.csv", "--output", folder, *flags) == 0
    return folder


def test_run_score_and_predictor_give_the_same_rows(out):
    rows = pq.read_table(out / "sentences").sort_by(ORDER)
    assert rows.column_names == [*tables.SENTENCES.names, "wing"]
    assert (len(rows["review_id"].unique()), rows["tone"].null_count) == (150, 0)
    assert rows["score"].null_count == rows["rating"].null_count
    assert palate("score", "--model", out / "model", "--input", out / "in.csv", "--output", out / "scores") == 0
    assert pq.read_table(out / "scores/sentences").sort_by(ORDER).equals(rows)
    assert Predictor.load(out / "model").sentences(csv.read_csv(out / "in.csv")).sort_by(ORDER).equals(rows)
    predictions = pq.read_table(out / "scores/predictions")
    assert predictions["expected_rating"].null_count == predictions["rating"].null_count
    assert (out / "report.html").exists()


def test_stored_rows_are_those_made_in_process_until_the_aspects_change(out):
    dataset, model, path = Dataset(str(out / "dataset")), ModelFolder(str(out / "model")), str(out / "sentences")
    for shard in dataset.names("reviews"):
        made = stored.DatasetSentences(dataset, model).read(shard)
        assert stored.DatasetSentences(dataset, model, path).read(shard).equals(made)
    assert stored.stage(dataset, model, path).is_up_to_date
    with claim(model.path, MODEL, overwrite=True) as output:
        aspects = json.loads(model.read_bytes("aspects.json"))
        output.amend([output.add_json("aspects.json", aspects | {"edited": True})], {})
    assert stored.stage(dataset, ModelFolder(model.path), path).changes == ["the model changed"]


def check(tmp_path, capsys, column, cells, *flags):
    texts = synthetic_reviews(30)["text"]
    csv.write_csv(pa.table({"comment": texts, column: (cells * 30)[:30]}), tmp_path / "in.csv")
    status, said = palate("run", "--check", "--input", tmp_path / "in.csv", *flags), capsys.readouterr()
    return status, said.out + said.err


@pytest.mark.parametrize(("column", "cells"), [("q7", [1, 2, 4, 4]), ("Satisfaction", ["meh", "yay"])])
def test_a_column_that_may_be_a_rating_is_named(tmp_path, capsys, column, cells):
    status, said = check(tmp_path, capsys, column, cells)
    assert status == 0
    assert f"{column!r} could be chosen" in said or f"{column!r} has answers of no known scale" in said
    assert check(tmp_path, capsys, column, cells, "--columns", "rating=")[0] == 0


def test_a_file_without_ratings_among_rated_ones_is_refused(tmp_path, capsys):
    csv.write_csv(synthetic_reviews(30).select(["text", "rating"]), tmp_path / "a.csv")
    csv.write_csv(synthetic_reviews(30, 1).select(["text"]), tmp_path / "b.csv")
    assert palate("run", "--check", "--input", tmp_path / "*.csv") == 2
    assert "b.csv has no rating column, though other files have" in capsys.readouterr().err


def test_only_the_default_model_runs_without_ratings(preprocess, tmp_path, capsys):
    data = preprocess(synthetic_reviews(30).select(["text"]), "--aspects", "hotel").path
    assert palate("train", "--data", data, "--output", tmp_path, "--model", "huan") == 2
    assert palate("compare", "--data", data, "--output", tmp_path) == 2
    assert "No review has a rating, so huan has nothing to learn" in capsys.readouterr().err
