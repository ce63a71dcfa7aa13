"""Untidy exports under the real commands: what the dataset, the scores and the report make of them."""

import csv
import json
import os
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

from pipelines import command
from pipelines.ingest.ratings import is_stated_rating
from pipelines.scoring import Predictor
from schemas.cli import exit_status
from schemas.dataset import Dataset
from tests.pipelines.ingest.saving import as_csv
from tests.pipelines.scoring.commands import probabilities_of, rows, scored
from tests.synthetic import synthetic_reviews

QUICK = ["--expansion", "none"]


def rated(ratings, **more):
    return [{"text": f"Visit {n} was fine.", "rating": rating, **more} for n, rating in enumerate(ratings)]


def reviews_of(dataset):
    return pq.read_table(f"{dataset.path}/reviews").to_pylist()


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ([-1] * 3 + [1] * 97, (-1, 1)),
        ([0] * 2 + [*range(1, 11)] * 20, tuple(range(11))),
        ([1, 2, 3, 4] * 50, (1, 2, 3, 4)),
        ([1, 2, 3, 4, 5] * 18 + [2.5, 3.75, 3.75, 3.95, 4.15, 4.4, 4.6, 4.6, 4.8, 4.8], (1, 2, 3, 4, 5)),
    ],
    ids=["thumbs", "rare zeros", "four points", "decimals"],
)
def test_every_real_rating_is_kept_as_given(preprocess, ratings, scale):
    dataset = preprocess(rated(map(float, ratings)), *QUICK)
    assert dataset.scale.values == scale
    assert sorted(row["rating"] for row in reviews_of(dataset)) == sorted(ratings)


def test_a_decimal_is_trained_on_at_the_nearest_step(preprocess):
    dataset = preprocess(rated([1.0, 2.4, 2.5, 3.75, 4.6], item="inn", split="train"), *QUICK)
    assert dataset.items()["rating_counts"].to_pylist() == [[1, 1, 1, 1, 1]]


def test_a_rating_that_only_test_has_is_kept_and_changes_nothing_fitted(preprocess):
    train = rated([*range(1, 11)] * 6, split="train")
    dataset = preprocess([*train, {"text": "Never again.", "rating": 0, "split": "test"}], *QUICK)
    assert (str(dataset.scale), dataset.manifest["counts"]["rejected"]) == ("1 to 10", 0)
    assert next(dataset.reviews("test"))["rating"].to_pylist() == [0]


def test_a_rare_zero_among_five_stars_is_an_unrated_review(preprocess, capsys):
    dataset = preprocess(rated([0] + [1, 2, 3, 4, 5] * 20), *QUICK)
    assert [row["text"] for row in reviews_of(dataset) if row["rating"] is None] == ["Visit 0 was fine."]
    assert 'Ratings of 0, which are read as "not rated"' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("date", "kept"), [("2024-01-01 10:00:07", 20), ("2024-01-01", 60), ("2024-01-01T00:00:00+02:00", 60)]
)
def test_anonymous_rows_repeat_only_to_the_second(preprocess, date, kept):
    page = rated([1, 2, 3, 4, 5] * 4, user="A Google user", item="app", date=date)
    assert preprocess(page * 3, *QUICK).manifest["counts"]["kept"] == kept


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--columns", "review_id=review_id"]], ids=["succeeds", "fails"])
def test_check_foresees_what_the_run_does(tmp_path, capsys, flags):
    reviews = [row | {"review_id": n // 2} for n, row in enumerate(rated([1, 2, 3, 4, 5] * 4))]
    (path := tmp_path / "in.csv").write_text(as_csv(reviews))
    start = ["preprocess", "--input", str(path), *QUICK, *flags]
    for last in (["--check"], ["--output", str(tmp_path / "out")]):
        assert exit_status(command.main, [*start, *last]) == (2 if flags else 0)
        said = capsys.readouterr()
        assert "10 x another row has this review_id" in said.err if flags else "Read 20 rows: 20 kept" in said.out


def palate(*flags, **environment):
    command = [sys.executable, "-m", "pipelines.preprocess", *map(str, flags)]
    return subprocess.run(command, capture_output=True, encoding="latin-1", env=os.environ | environment, check=False)


@pytest.mark.slow
def test_a_terminal_that_lacks_a_reviews_characters(tmp_path):
    reviews = [
        {"text": f"The staff at the desk was good to us 😊 on night {n}.", "rating": n % 5 + 1} for n in range(40)
    ]
    (path := tmp_path / "in.csv").write_text(as_csv(reviews), "utf-8")
    for flags in (["--check"], ["--output", tmp_path / "out", "--aspects", "hotel", *QUICK]):
        done = palate("--input", path, *flags, PYTHONIOENCODING="cp1252")
        assert (done.returncode, "good to us ? on night" in done.stdout) == (0, True)


@pytest.mark.slow
def test_a_refusal_ends_with_a_command_that_works(tmp_path):
    reviews = [{"Stars": n % 5 + 1, "Overall": n * 2 % 5 + 1, "Why?": f"It was slow on day {n}."} for n in range(20)]
    (path := tmp_path / "my survey.csv").write_text(as_csv(reviews))
    refused = palate("--input", path, "--columns", "date=", "--check")
    assert refused.returncode == 2
    pasted = subprocess.run(refused.stderr.splitlines()[-1], shell=True, capture_output=True, text=True, check=True)
    assert "text=Why?, rating=Stars" in pasted.stdout


@pytest.fixture(scope="module")
def export():
    """Every fifth row has no text and every seventh no rating. Nobody rated the last hotel."""
    return [
        {
            "Guest name": row["user_id"],
            "Hotel": "Unrated Inn" if n > 590 else row["item_id"],
            "Headline": ["Never again", "So-so", "Lovely stay"][row["rating"] // 2] if n % 5 else "",
            "Said": row["text"] if n % 5 else "",
            "Verdict": "" if n % 7 == 0 or n > 590 else "abcde"[row["rating"] - 1],
            "App version": f"1.{n % 3}0",
            "id": row["review_id"],
        }
        for n, row in enumerate(synthetic_reviews(600).to_pylist())
    ]


@pytest.fixture(scope="module")
def out(export, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    (folder / "in.csv").write_text(as_csv(export))
    reading = ["--columns", "text=Said,rating=Verdict,review_id=id", "--rating_words", "a=1,b=2,c=3,d=4,e=5"]
    flags = ["--input", folder / "in.csv", "--output", folder, *reading, "--keep", "app_version", *QUICK]
    command.main(["run", *map(str, flags), "--aspects", "hotel", "--epochs", "1", "--width", "8"])
    return folder


def test_ordinary_rows_are_counted_and_only_rated_texts_are_trained_on(export, out):
    dataset, kinds = Dataset(str(out / "dataset")), [(bool(row["Said"]), bool(row["Verdict"])) for row in export]
    both, text, stars, neither = map(kinds.count, [(True, True), (True, False), (False, True), (False, False)])
    counts = {"read": 600, "kept": both + text, "rating_only": stars, "duplicates": 0, "filtered": 0}
    assert dataset.manifest["counts"] == counts | {"rejected": neither}
    unrated = [row for row in reviews_of(dataset) if row["rating"] is None]
    assert len(unrated) == text
    assert all(any(row["sentence_aspects"]) for row in unrated)
    metrics = json.loads((out / "model/metrics.json").read_text())
    assert sum(metrics[part]["count"] for part in ("training", "dev", "test")) == both


def test_stars_with_no_text_count_in_means_and_volumes(export, out):
    with (out / "report-items.csv").open(encoding="utf-8-sig") as file:
        items = {row["item_id"]: row for row in csv.DictReader(file)}
    assert items.pop("Unrated Inn")["mean_rating"] == ""
    for name, item in items.items():
        of_hotel = [row for row in export if row["Hotel"] == name and (row["Said"] or row["Verdict"])]
        ratings = [" abcde".index(row["Verdict"]) for row in of_hotel if row["Verdict"]]
        assert (int(item["reviews"]), float(item["mean_rating"])) == (
            len(of_hotel),
            pytest.approx(np.mean(ratings), abs=0.006),
        )
    assert "nan" not in (out / "report.html").read_text().lower().split()


def test_scoring_reads_rows_as_training_did_and_keeps_their_columns(export, out, tmp_path):
    stored = pq.read_table(out / "model/predictions.parquet").to_pylist()
    by_id = {row["id"]: row for row in export}
    asked = [by_id[row["review_id"]] for row in stored]
    (tmp_path / "new.csv").write_text(as_csv(asked))
    found = rows(scored(out / "model", tmp_path / "new.csv", tmp_path / "scores"))
    for predictions in (stored, found, Predictor.load(out / "model").predict(asked)):
        np.testing.assert_allclose(probabilities_of(predictions), probabilities_of(stored), atol=1e-4)
        assert [(row["user_id"], row["rating"], row["app_version"]) for row in predictions] == [
            (row["Guest name"], " abcde".index(row["Verdict"]), row["App version"]) for row in asked
        ]
    assert {row["app_version"] for row in pq.read_table(out / "dataset/ratings").to_pylist()} == {
        "1.00",
        "1.10",
        "1.20",
    }


def test_the_fields_own_names_still_work_for_such_a_model(out):
    history = [{"text": "The room was superb.", "user_id": "new", "rating": 1}]
    (row,) = Predictor.load(out / "model").predict([{"text": "Fine.", "user_id": "new"}], history)
    assert (row["known_user"], row["app_version"]) == (True, None)


def test_a_kept_column_must_exist(tmp_path, capsys):
    (path := tmp_path / "in.csv").write_text(as_csv(rated([1, 5])))
    assert exit_status(command.main, ["run", "--input", str(path), "--check", "--keep", "cabin"]) == 2
    assert "no column 'cabin', which --keep names" in capsys.readouterr().err


@pytest.mark.parametrize(("corpus", "kept"), [("clothing", "department"), ("apps", "version"), ("airline", "cabin")])
def test_real_titles_are_used_and_real_columns_kept(corpora, preprocess, corpus, kept):
    given = pq.read_table(corpora / f"{corpus}.parquet").slice(0, 1_500)
    found = {row["review_id"]: row for row in reviews_of(preprocess(given, "--keep", kept, *QUICK))}
    for row in given.to_pylist():
        assert found[row["review_id"]][kept] == row[kept]
        title, start = (
            text.lower().lstrip('"“ ') for text in (row.get("title") or "", found[row["review_id"]]["text"])
        )
        assert start.startswith(title[:8].rstrip('"”.!? ')) or is_stated_rating(title)
        assert found[row["review_id"]]["text"].endswith(row["text"])


def test_a_regular_may_give_stars_alone_again_and_again(preprocess):
    again = [{"text": "", "rating": rating, "user": "ann", "item": "inn"} for rating in (5, 5, 4)]
    counts = preprocess([*rated([1, 2, 3, 4, 5] * 4, user="bo", item="inn"), *again], *QUICK).manifest["counts"]
    assert (counts["rating_only"], counts["duplicates"], counts["rejected"]) == (3, 0, 0)
