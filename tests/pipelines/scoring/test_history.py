"""`pipelines.history`: reviews saved into a model, and users removed from it."""

import itertools
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines import history, run
from pipelines.scoring import Predictor, handlers
from schemas import storage
from schemas.cli import exit_status
from schemas.errors import UserError
from tests.pipelines.launch.commands import upload
from tests.pipelines.scoring.commands import probabilities_of, rows, scored
from tests.releases.store import archive_of
from tests.schemas.test_output import with_fault
from tests.synthetic import synthetic_reviews
from tests.trainer.datasets import tiny_settings
from trainer.fitting import train
from trainer.folder import reading, saved_history
from trainer.folder.reading import ModelFolder

GONE = "guest-003"


def run_history(model, *flags):
    return exit_status(history.main, list(map(str, ["--model", model, *flags])))


def contents(folder):
    return {name: storage.read_bytes(f"{folder}/{name}") for name in storage.list_files(str(folder))}


def naming(folder, user):
    """The files that name a user. Tables are compressed, so they are read."""

    def text(name, data):
        return str(pq.read_table(pa.BufferReader(data)).to_pydict()).encode() if ".parquet" in name else data

    return [name for name, data in contents(folder).items() if user.encode() in text(name, data)]


def assert_same(found, expected):
    np.testing.assert_allclose(probabilities_of(found), probabilities_of(expected), atol=1e-5)
    assert [row["known_user"] for row in found] == [row["known_user"] for row in expected]


@pytest.fixture(scope="module")
def days():
    """Seven days of reviews, by some of training's guests and some new ones."""
    reviews = [row | {"review_id": f"new-{row['review_id']}"} for row in synthetic_reviews(600, seed=7).to_pylist()]
    reviews = sorted(reviews[:210], key=lambda row: row["date"])
    return [reviews[start : start + 30] for start in range(0, 210, 30)]


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "model")


@pytest.fixture
def gone(jsonl):
    return jsonl("gone.txt", [GONE])


def test_a_week_ends_with_the_predictions_of_its_history_given_at_once(model, copy, days, raw, gone, jsonl, tmp_path):
    untouched, earlier = Predictor.load(model), []
    for number, day in enumerate(days):
        source = jsonl(f"{number}.jsonl", day)
        assert_same(rows(scored(copy, source, tmp_path / f"scores-{number}")), untouched.predict(day, earlier))
        assert run_history(copy, "--add", source) == 0
        earlier += day
        out = tmp_path / f"report-{number}"
        assert exit_status(run.main, ["--input", source, "--trained", str(copy), "--output", str(out)]) == 0
        assert set(pq.read_table(out / "sentences")["review_id"].to_pylist()) == {row["review_id"] for row in day}
        assert json.loads((out / "report-findings.json").read_text())["coverage"] == 1
    assert any(name.startswith("history/added") for name in naming(copy, GONE))
    assert run_history(copy, "--forget", gone) == 0
    assert naming(copy, GONE) == []

    at_once = shutil.copytree(model, tmp_path / "at-once")
    assert run_history(at_once, "--forget", gone) == 0
    asked = [*raw["test"], *days[0], *days[-1], {"text": "The room was fine.", "user_id": GONE}]
    found = Predictor.load(copy).predict(asked)
    assert_same(found, Predictor.load(at_once).predict(asked, [row for row in earlier if row["user_id"] != GONE]))
    assert not found[-1]["known_user"]
    assert np.abs(probabilities_of(found) - probabilities_of(Predictor.load(at_once).predict(asked))).max() > 1e-2


@pytest.mark.parametrize("name", ["palate", "p-cnn"])
def test_saved_and_given_history_count_together_and_once(name, model_of, days, raw, jsonl, tmp_path):
    copy = shutil.copytree(model_of(name), tmp_path / "model")
    assert run_history(copy, "--add", jsonl("day.jsonl", days[0] + days[1])) == 0
    found = Predictor.load(copy).with_history(days[1] + days[2]).predict(raw["test"], days[3])
    assert_same(found, Predictor.load(model_of(name)).predict(raw["test"], itertools.chain(*days[:4])))


def test_adding_a_file_twice_changes_nothing(copy, days, raw, jsonl, capsys):
    odd = [{"text": "Great!", "rating": 5}, {"text": "Great!", "rating": 5, "item_id": "Elm Inn"}, {"text": "Unrated."}]
    source = jsonl("day.jsonl", [*days[0], days[0][0], raw["train"][0], *odd])
    before = contents(copy)
    assert run_history(copy, "--add", source) == 0
    assert "35 rows: 31 added, 2 already in the history, 1 forgotten or with no user" in capsys.readouterr().out
    after = contents(copy)
    assert [name for name in before if before[name] != after[name]] == ["config.json"]
    assert run_history(copy, "--add", source) == 0
    assert "is unchanged" in capsys.readouterr().out
    assert contents(copy) == after


@pytest.mark.parametrize("name", ["palate", "p-cnn", "huan", "upnn", "majority"])
def test_forgetting_leaves_no_file_that_names_the_user_and_spares_the_others(name, model_of, raw, tmp_path, capsys):
    copy = shutil.copytree(model_of(name), tmp_path / "model")
    user = raw["test"][0]["user_id"]
    (tmp_path / "gone.txt").write_text(f" {user} \r\n\r\nnobody\r\n", encoding="utf-16")
    assert {"predictions.parquet", "history/ratings.parquet"} <= set(naming(copy, user))
    assert run_history(copy, "--forget", tmp_path / "gone.txt") == 0
    said = capsys.readouterr().out
    assert all(
        words in said for words in ("Forgot 1 of the 2", "such as 'nobody'", "still hold what these users wrote")
    )
    assert naming(copy, user) == []
    before, after = Predictor.load(model_of(name)), Predictor.load(copy)
    others = [row | {"item_id": None} for row in raw["test"] if row["user_id"] != user]
    assert_same(after.predict(others), before.predict(others))
    assert not after.predict(raw["test"][:1])[0]["known_user"]


@pytest.mark.slow
def test_forgetting_in_the_default_model_imports_nothing_slow(copy, gone):
    command = [sys.executable, "-X", "importtime", "-m", "pipelines.history", "--model", copy, "--forget", gone]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "is updated" in done.stdout
    assert not re.findall(r"\| +(apache_beam|sklearn|torch|nltk)$", done.stderr, re.MULTILINE)


def test_each_folder_salts_its_hashes(model, tmp_path, gone):
    copies = [shutil.copytree(model, tmp_path / name) for name in ("one", "other")]
    assert [run_history(copy, "--forget", gone) for copy in copies] == [0, 0]
    one, other = (set().union(*ModelFolder(str(copy)).forgotten.hashes.values()) for copy in copies)
    assert len(one) == len(other) == len(one | other) - 1


def test_no_history_brings_a_forgotten_user_back_until_a_flag_lets_it(copy, days, gone, jsonl, tmp_path):
    theirs = [row | {"user_id": GONE} for row in days[0]]
    asked = [{"text": "The room was fine.", "user_id": GONE}]
    source, stranger = jsonl("old.jsonl", theirs), Predictor.load(copy).predict([{"text": asked[0]["text"]}])
    assert run_history(copy, "--forget", gone) == run_history(copy, "--forget", jsonl("more.txt", ["guest-004"])) == 0
    assert run_history(copy, "--add", source) == 0
    assert naming(copy, GONE) == []
    assert_same(Predictor.load(copy).predict(asked, theirs), stranger)
    scores = scored(copy, jsonl("asked.jsonl", asked), tmp_path / "scores", "--history", source)
    assert scores.manifest["history"] == {"read": 30, "kept": 0, "filtered": 30, "rejected": 0}
    assert_same(rows(scores), stranger)

    assert run_history(copy, "--add", source, "--unforget", gone) == 0
    assert Predictor.load(copy).predict(asked)[0]["known_user"]
    assert "guest-004" in ModelFolder(str(copy)).forgotten


def test_a_model_without_its_history_folder_can_be_changed(copy, days, raw, jsonl):
    shutil.rmtree(copy / "history")
    user, bare = raw["test"][0]["user_id"], Predictor.load(copy)
    assert run_history(copy, "--add", jsonl("day.jsonl", days[0]), "--forget", jsonl("gone.txt", [user])) == 0
    assert naming(copy, user) == []
    expected = bare.predict(days[1], [row for row in days[0] if row["user_id"] != user])
    assert_same(Predictor.load(copy).predict(days[1]), expected)


def test_a_model_of_the_first_release_can_be_changed(days, jsonl, tmp_path):
    shutil.unpack_archive(archive_of("time-split", 1), tmp_path)
    model = tmp_path / "models/palate"
    expected = Predictor.load(model).predict(days[1], days[0])
    assert run_history(model, "--add", jsonl("day.jsonl", days[0])) == 0
    assert_same(Predictor.load(model).predict(days[1]), expected)
    user = pq.read_table(model / "history/ratings.parquet")["user_id"].drop_null()[0].as_py()
    assert run_history(model, "--forget", jsonl("gone.txt", [user])) == 0
    assert naming(model, user) == []
    assert not Predictor.load(model).predict([{"text": "Fine.", "user_id": user}])[0]["known_user"]


@pytest.mark.parametrize("change", ["erasure", "merge"])
def test_a_kill_at_any_point_leaves_the_old_model_or_the_new_one_whole(
    change, copy, days, gone, jsonl, tmp_path, monkeypatch
):
    def read(path):
        folder = ModelFolder(str(path))
        return len(folder.history()), [len(folder.read_bytes(name)) for name in folder.files]

    assert run_history(copy, "--add", jsonl("first.jsonl", [row | {"user_id": GONE} for row in days[0]])) == 0
    monkeypatch.setattr(saved_history, "MOST_FILES", 1)
    flags, states = ["--add", jsonl("second.jsonl", days[1])], []
    if change == "erasure":
        flags += ["--forget", gone]
    for after in itertools.count():
        path = shutil.copytree(copy, tmp_path / str(after))
        if not with_fault(lambda path=path: run_history(path, *flags), "killed", after):
            break
        states.append(read(path))
        assert run_history(path, *flags) == 0
        assert storage.list_files(str(path)).keys() == {*ModelFolder(str(path)).files, "config.json"}
    old, new = read(copy), read(path)
    assert old != new
    assert states == [old] * states.count(old) + [new] * states.count(new)
    assert min(states.count(old), states.count(new)) >= 3


def test_saved_files_are_merged_with_no_row_lost_or_brought_back(model, copy, days, gone, jsonl, monkeypatch):
    def add(number, *flags):
        assert run_history(copy, "--add", jsonl(f"{number}.jsonl", days[number]), *flags) == 0
        folder = ModelFolder(str(copy))
        assert storage.list_files(str(copy)).keys() == {*folder.files, "config.json"}
        return len(folder.additions)

    monkeypatch.setattr(saved_history, "MOST_FILES", 2)
    days = [[row | {"user_id": GONE} for row in days[0]], *days[1:]]
    assert [add(0), add(1)] == [1, 2]
    before = ModelFolder(str(copy))
    saved_rows, ratings = before.saved_rows, before.history().take("rating", np.arange(len(before.history())))
    assert add(2) == 1
    as_launched = ModelFolder(str(copy)).history(saved_rows)
    assert as_launched.take("rating", np.arange(len(as_launched))).tolist() == ratings.tolist()
    assert_same(
        Predictor.load(copy).predict(days[6]), Predictor.load(model).predict(days[6], itertools.chain(*days[:3]))
    )

    assert [add(3), add(4, "--forget", gone)] == [2, 3]
    assert naming(copy, GONE) == []
    assert add(5) == 1
    assert naming(copy, GONE) == []
    assert ModelFolder(str(copy)).saved_rows == sum(row["user_id"] != GONE for row in itertools.chain(*days[:6]))


def test_a_predictor_that_a_change_overtakes_loads_the_new_model(copy, days, gone, jsonl, monkeypatch):
    assert run_history(copy, "--add", jsonl("day.jsonl", [row | {"user_id": GONE} for row in days[0]])) == 0
    weights = ModelFolder.weights

    def overtaken(folder):
        monkeypatch.undo()
        assert run_history(copy, "--forget", gone) == 0
        return weights(folder)

    monkeypatch.setattr(reading.ModelFolder, "weights", overtaken)
    assert not Predictor.load(copy).predict([{"text": "Fine.", "user_id": GONE}])[0]["known_user"]


def test_a_scoring_job_keeps_the_history_of_its_launch(model, copy, days, jsonl, tmp_path, monkeypatch):
    def after_an_addition(run):
        assert run_history(copy, "--add", jsonl("day.jsonl", days[0])) == 0
        return 0

    monkeypatch.setattr(handlers, "worker_number", after_an_addition)
    found = rows(scored(copy, jsonl("in.jsonl", days[1]), tmp_path / "scores"))
    assert ModelFolder(str(copy)).additions
    assert_same(found, Predictor.load(model).predict(days[1]))


def test_the_model_and_both_files_may_be_on_gcs(model, copy, days, gone, jsonl, gcs):
    remote, source = upload(Path(model), f"{gcs}/model"), jsonl("day.jsonl", days[0])
    for name, path in {"day.jsonl": source, "gone.txt": gone}.items():
        storage.write_bytes(f"{gcs}/{name}", Path(path).read_bytes())
    assert run_history(remote, "--add", f"{gcs}/day.jsonl") == run_history(remote, "--forget", f"{gcs}/gone.txt") == 0
    assert run_history(copy, "--add", source, "--forget", gone) == 0
    assert naming(remote, GONE) == []
    assert_same(Predictor.load(remote).predict(days[1]), Predictor.load(copy).predict(days[1]))


def test_training_again_stops_for_saved_history_and_then_leaves_no_old_file(copy, dataset, days, jsonl):
    assert run_history(copy, "--add", jsonl("day.jsonl", days[0])) == 0
    before = contents(copy)
    with pytest.raises(UserError, match=r"lacks 30 of the reviews.*\n.*--drop_history"):
        train(dataset.path, str(copy), tiny_settings("majority"), overwrite=True)
    assert contents(copy) == before
    train(dataset.path, str(copy), tiny_settings("majority"), overwrite=True, drop_history=True)
    assert not (copy / "history/added").exists()


def test_training_again_needs_a_dataset_without_the_forgotten_users(copy, dataset, gone, preprocess):
    assert run_history(copy, "--forget", gone) == 0
    with pytest.raises(UserError, match=f"has forgotten. Preprocess again with --overwrite --forget {copy}/forgotten"):
        train(dataset.path, str(copy), tiny_settings("majority"), overwrite=True)
    clean = preprocess(synthetic_reviews(100), "--aspects", "hotel", "--forget", copy / "forgotten.json")
    train(clean.path, str(copy), tiny_settings("majority"), overwrite=True)
    assert naming(copy, GONE) == []
    assert GONE in ModelFolder(str(copy)).forgotten


@pytest.mark.parametrize(
    ("name", "reviews", "message"),
    [
        ("majority", [{"user_id": "a", "rating": 1}], "cannot use history"),
        ("palate", [{"rating": 1}], "nobody's history"),
        ("palate", [{"user_id": "a", "rating": n} for n in (2, 8)], "In --add, 1 of 2 rows"),
        ("palate", None, "give --add, --forget or --unforget"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(name, reviews, message, model_of, jsonl, capsys):
    flags = ["--add", jsonl("day.jsonl", [json.dumps({"text": "Good."} | row) for row in reviews])] if reviews else []
    before = contents(model_of(name))
    assert run_history(model_of(name), *flags) == 2
    assert message in capsys.readouterr().err
    assert contents(model_of(name)) == before
