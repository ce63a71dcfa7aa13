"""Every command reads and writes gs://, and gives what it gives on the disk."""

import pytest

from pipelines import run
from schemas import storage
from schemas.cli import exit_status
from tests.pipelines.launch.commands import (
    QUICK_MODEL,
    content,
    predictions,
    run_preprocess,
    run_score,
    started,
    upload,
)
from trainer import compare, report, train
from trainer.folder.reading import ModelFolder


def test_preprocess(job, gcs, capsys):
    storage.write_bytes(f"{gcs}/seeds.toml", (job.folder / "seeds.toml").read_bytes())
    flags = [*job.flags_on(gcs), "--aspects", f"{gcs}/seeds.toml"]
    assert run_preprocess(*flags) == 0
    assert content(f"{gcs}/dataset") == job.expected
    assert run_preprocess(*flags) == 2
    assert "Add --overwrite" in capsys.readouterr().err


@pytest.mark.runners
def test_preprocess_with_worker_processes(job, gcs):
    assert run_preprocess(*job.flags_on(gcs), "--direct_num_workers=2") == 0
    assert content(f"{gcs}/dataset") == job.expected


@pytest.mark.runners
def test_of_two_runs_aimed_at_one_folder_one_is_kept_whole(job, gcs):
    flags = job.flags_on(gcs)
    with started(*flags) as first, started(*flags, "--aspects", "hotel") as second:
        errors = [one.communicate()[1] for one in (first, second)]
    assert sorted([first.returncode, second.returncode]) == [0, 2]
    assert "Traceback" not in "".join(errors)
    assert (content(f"{gcs}/dataset") == job.expected) == (first.returncode == 0)


@pytest.mark.parametrize("flag", ["--input=gs://absent/*.json.gz", "--output=gs://absent/dataset"])
def test_a_missing_bucket_is_named(job, gcs, capsys, flag):
    assert run_preprocess(*job.flags(f"{gcs}/dataset"), flag) == 2
    assert "The bucket gs://absent does not exist" in capsys.readouterr().err


def test_train(job, model, gcs):
    data = upload(job.folder / "dataset", f"{gcs}/dataset")
    assert exit_status(train.main, ["--data", data, "--output", f"{gcs}/model", *QUICK_MODEL]) == 0
    written = ModelFolder(f"{gcs}/model")
    assert written.predictions() == ModelFolder(str(model)).predictions()
    assert storage.list_files(written.path).keys() == {*written.files, "config.json"}


def test_compare(job, gcs):
    data = upload(job.folder / "dataset", f"{gcs}/dataset")
    flags = ["--data", data, "--output", f"{gcs}/comparison", "--models", "majority", "--seeds", "1"]
    assert exit_status(compare.main, flags) == 0
    assert b"majority" in storage.read_bytes(f"{gcs}/comparison/results.md")


def test_score(job, model, scores, gcs):
    job.flags_on(gcs)
    flags = ["--model", upload(model, f"{gcs}/model"), "--input", f"{gcs}/reviews/*.gz", "--output", f"{gcs}/scores"]
    assert run_score(*flags) == 0
    assert predictions(f"{gcs}/scores") == scores


def test_report(job, model, gcs):
    data, trained = upload(job.folder / "dataset", f"{gcs}/dataset"), upload(model, f"{gcs}/model")
    assert exit_status(report.main, ["--data", data, "--model", trained, "--output", f"{gcs}/page.html"]) == 0
    assert b"service" in storage.read_bytes(f"{gcs}/page.html")
    assert storage.exists(f"{gcs}/page-items.csv")


@pytest.mark.runners
def test_run(job, gcs, capsys):
    flags = list(map(str, [*job.flags_on(gcs), "--output", f"{gcs}/all", *QUICK_MODEL]))
    assert exit_status(run.main, flags) == 0
    assert content(f"{gcs}/all/dataset") == job.expected
    assert b"service" in storage.read_bytes(f"{gcs}/all/report.html")
    assert exit_status(run.main, flags) == 0
    assert capsys.readouterr().err.count("is up to date") == 3
