import shutil
from pathlib import Path

import numpy as np
import pytest

from pipelines.ingest import rejects, tasks
from pipelines.scoring import Predictor, handlers
from schemas import storage
from schemas.errors import CountMismatchError
from tests.pipelines.scoring.commands import probabilities_of, rows, run_score, scored


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(tasks, "_MB", 256)


def test_every_readable_row_is_answered_and_the_others_are_rejects(model, jsonl, tmp_path, capsys):
    readable = [
        *[{"review_id": "same", "text": "Lovely room.", "rating": 5}] * 2,
        {"review_id": "same", "text": "Another text."},
        {"text": "zzzz qqqq", "rating": 11, "user_id": "007"},
        {"text": "Dirty.", "rating": "n/a", "date": "some day", "split": "other"},
    ]
    scores = scored(model, jsonl("in.jsonl", [*readable, {"text": ""}, "{broken"]), tmp_path / "scores")
    assert scores.manifest["counts"] == {"read": 7, "kept": 5, "duplicates": 0, "filtered": 0, "rejected": 2}
    assert [(row["position"], row["rating"]) for row in rows(scores)] == [
        (f"line {number}", rating) for number, rating in enumerate([5, 5, None, 11, None], 1)
    ]
    assert {row["reason"] for row in rows(scores, "rejects")} == {rejects.NO_TEXT, rejects.BAD_JSON}
    assert (scores.manifest["metrics"]["count"], scores.manifest["metrics"]["off_scale"]) == (2, 1)
    assert "Scored 5 of 7 rows" in capsys.readouterr().out


def test_a_history_in_many_chunks_gives_what_the_predictor_gives(model, raw, jsonl, tmp_path, small_chunks):
    history = raw["dev"] + raw["test"] + raw["dev"][:5]
    source, past = jsonl("in.jsonl", raw["test"]), jsonl("past.jsonl", [*history, raw["dev"][0] | {"rating": 7}])
    scores = scored(model, source, tmp_path / "scores", "--history", past)
    assert len(scores.names("predictions")) > 1
    predictor = Predictor.load(model)
    found = probabilities_of(rows(scores))
    np.testing.assert_allclose(found, probabilities_of(predictor.predict(raw["test"], history)), atol=1e-5)
    assert np.abs(found - probabilities_of(predictor.predict(raw["test"]))).max() > 1e-3
    assert scores.manifest["history"] == {"read": len(history) + 1, "kept": len(history), "filtered": 0, "rejected": 1}
    assert [row["reason"] for row in rows(scores, "history_rejects")] == [rejects.OFF_SCALE]


def test_the_columns_flag_may_name_a_rating_that_only_the_history_has(model, tmp_path):
    (tmp_path / "in.csv").write_text("Who,Said\nann,Nice room.\n")
    (tmp_path / "past.csv").write_text("Who,Said,Gave\nann,Great staff.,2\n")
    flags = ["--history", tmp_path / "past.csv", "--columns", "text=Said,user_id=Who,rating=Gave"]
    (row,) = rows(scored(model, tmp_path / "in.csv", tmp_path / "scores", *flags))
    assert row["known_user"]


def test_the_model_the_input_the_history_and_the_output_may_be_on_gcs(model, raw, jsonl, gcs):
    for name in storage.list_files(model):
        storage.write_bytes(f"{gcs}/model/{name}", Path(model, name).read_bytes())
    for split in ("dev", "test"):
        storage.write_bytes(f"{gcs}/{split}.jsonl", Path(jsonl(split, raw[split])).read_bytes())
    scores = scored(f"{gcs}/model", f"{gcs}/test.jsonl", f"{gcs}/scores", "--history", f"{gcs}/dev.jsonl")
    expected = Predictor.load(f"{gcs}/model").predict(raw["test"], raw["dev"])
    np.testing.assert_allclose(probabilities_of(rows(scores)), probabilities_of(expected), atol=1e-5)


def test_finished_scores_are_replaced_only_on_request(model, raw, jsonl, tmp_path, capsys):
    scored(model, jsonl("first.jsonl", raw["test"]), tmp_path / "scores")
    second = jsonl("second.jsonl", raw["dev"][:3])
    assert run_score(model, second, tmp_path / "scores") == 2
    assert "--overwrite" in capsys.readouterr().err
    assert len(rows(scored(model, second, tmp_path / "scores", "--overwrite"))) == 3


@pytest.mark.parametrize(
    ("name", "reviews", "history", "flags", "message"),
    [
        ("majority", [{}], [{"user_id": "a", "rating": 1}], [], "cannot use history"),
        ("palate", [{}], [{"rating": 1}], [], "nobody's history"),
        ("palate", [{}], [{"user_id": "a", "rating": n} for n in (2, 8)], [], "In --history, 1 of 2 rows"),
        ("palate", [{"text": ""}], None, [], "None of the 1 rows of --input"),
        ("palate", [{}, {"text": ["a"]}], None, ["--max_rejects", "10%"], "In --input, 1 of 2 rows"),
        ("palate", [{}], None, ["--rating_scale", "1:10"], "rates from 1 to 5"),
        ("palate", [{}], None, ["--histroy", "x"], "--histroy"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(
    name, reviews, history, flags, message, model_of, jsonl, tmp_path, capsys
):
    def write(file, given):
        return jsonl(file, [{"text": "Good."} | row for row in given])

    flags = [*flags, "--history", write("past.jsonl", history)] if history else flags
    assert run_score(model_of(name), write("in.jsonl", reviews), tmp_path / "scores", *flags) == 2
    assert message in capsys.readouterr().err
    assert not storage.list_files(str(tmp_path / "scores"))


def test_a_damaged_model_and_a_dataset_are_refused(model, dataset, raw, jsonl, tmp_path, capsys):
    source, copy = jsonl("in.jsonl", raw["test"]), shutil.copytree(model, tmp_path / "model")
    (copy / "weights.safetensors").write_bytes(b"short")
    for folder, message in ((copy, "has other content"), (dataset.path, "not a finished model")):
        assert run_score(folder, source, tmp_path / "scores") == 2
        assert message in capsys.readouterr().err


def test_a_lost_chunk_fails_the_run(model, raw, jsonl, tmp_path, monkeypatch):
    staged = handlers.staged
    monkeypatch.setattr(handlers, "staged", lambda *place: staged(*place).slice(1))
    with pytest.raises((CountMismatchError, RuntimeError), match="rows accounted for"):
        run_score(model, jsonl("in.jsonl", raw["test"]), tmp_path / "scores")
    assert not (tmp_path / "scores/manifest.json").exists()
