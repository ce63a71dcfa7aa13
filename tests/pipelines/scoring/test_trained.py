"""`run --trained`: a report on new reviews, with no training."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines import run, score
from pipelines.scoring import Predictor
from schemas import storage
from schemas.cli import exit_status
from schemas.dataset import Dataset
from tests.pipelines.scoring.test_history import contents, run_history
from tests.releases.store import archive_of
from tests.synthetic import synthetic_reviews
from trainer import report

ORDER = [(name, "ascending") for name in ("review_id", "sentence", "offset")]
NEW = synthetic_reviews(120, seed=9).to_pylist()


def run_trained(model, source, output, *flags):
    return exit_status(run.main, list(map(str, ["--input", source, "--trained", model, "--output", output, *flags])))


def assert_reported_as_scored(model, reviews, output):
    expected = Predictor.load(model).sentences(pa.Table.from_pylist(reviews))
    assert pq.read_table(output / "sentences").sort_by(ORDER).equals(expected.sort_by(ORDER))
    assert json.loads((output / "report-findings.json").read_text())["coverage"] > 0.5
    assert not (output / "model").exists()


@pytest.mark.parametrize("ratings", ["given", "blank", "absent", "all the same"])
def test_new_reviews_are_read_with_the_models_topics_and_tone(ratings, model, jsonl, tmp_path):
    change = {"blank": {"rating": None}, "all the same": {"rating": 5}}.get(ratings, {})
    reviews = [{key: row[key] for key in row if (key, ratings) != ("rating", "absent")} | change for row in NEW]
    before = contents(model)
    assert run_trained(model, jsonl("new.jsonl", [*reviews, reviews[0]]), tmp_path / "out") == 0
    assert_reported_as_scored(model, reviews, tmp_path / "out")
    assert contents(model) == before
    dataset = Dataset(str(tmp_path / "out/dataset"))
    assert [dataset.manifest["counts"][name] for name in ("kept", "duplicates")] == [120, 1]
    assert len(dataset.scale) == (0 if ratings in ("blank", "absent") else 5)


@pytest.mark.slow
def test_a_model_of_the_first_release_reports_on_new_reviews(jsonl, tmp_path):
    shutil.unpack_archive(archive_of("time-split", 1), tmp_path)
    assert run_trained(tmp_path / "models/palate", jsonl("new.jsonl", NEW), tmp_path / "out") == 0
    assert_reported_as_scored(tmp_path / "models/palate", NEW, tmp_path / "out")


def test_a_second_run_redoes_nothing_unless_the_model_is_another(model, model_of, jsonl, tmp_path, capsys):
    source, out = jsonl("new.jsonl", NEW[:1]), tmp_path / "out"
    assert run_trained(model, source, out, "--check") == 0
    assert not out.exists()
    assert run_trained(model, source, out) == run_trained(model, source, out, "--aspects", "beer") == 0
    said = capsys.readouterr().err
    assert (said.count("up to date"), said.count("--aspects has no effect with --trained")) == (3, 1)
    assert run_trained(model_of("majority"), source, out) == 2
    assert "the model of --trained changed" in capsys.readouterr().err


def test_the_folder_of_a_training_run_is_not_taken_for_the_output(model, jsonl, tmp_path, capsys):
    copy = shutil.copytree(model, tmp_path / "out/model")
    assert run_trained(copy, jsonl("new.jsonl", NEW), tmp_path / "out", "--overwrite") == 2
    assert "holds a training run" in capsys.readouterr().err
    assert storage.list_names(str(tmp_path / "out")) == ["model"]


def test_a_models_own_report_can_be_written_after_its_history_changed(model, dataset, raw, jsonl, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    gone = jsonl("gone.txt", [row["user_id"] for row in raw["test"][:3]])
    assert run_history(copy, "--add", jsonl("new.jsonl", NEW), "--forget", gone) == 0
    flags = ["--data", dataset.path, "--model", str(copy), "--output", str(tmp_path / "report.html")]
    assert exit_status(report.main, flags) == 0
    assert "service" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("order", [1, -1])
def test_score_and_run_refuse_each_others_folder_before_any_work(order, model, jsonl, tmp_path, capsys):
    flags = ["--input", str(jsonl("new.jsonl", NEW[:3])), "--output", str(tmp_path / "out"), "--overwrite"]
    commands = [(score.main, ["--model", str(model), *flags]), (run.main, ["--trained", str(model), *flags])][::order]
    assert exit_status(*commands[0]) == 0
    before = storage.list_files(str(tmp_path / "out"))
    assert exit_status(*commands[1]) == 2
    assert "would mix their files" in capsys.readouterr().err
    assert storage.list_files(str(tmp_path / "out")) == before
