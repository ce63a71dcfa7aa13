"""The problems of a run that a release stored are still counted, compared with later reviews, and erased from."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from pipelines.scoring import Predictor
from tests.pipelines.scoring.test_history import naming
from tests.trainer.labelling.test_problems_in_use import call
from trainer.folder.reading import ModelFolder
from trainer.llm.estimates import Estimates

pytestmark = pytest.mark.slow

ARCHIVES = sorted(Path(__file__).parent.glob("problems-*.zip"))
RUNS = ("encoder", "student", "language-model")


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def release(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def problems_by_review(sentence_rows):
    found = {}
    for row in sentence_rows.to_pylist():
        found.setdefault(row["review_id"], set()).update(row["problems"])
    return found


def findings(folder, kind):
    stored = json.loads((folder / "report-findings.json").read_text())["findings"]
    return [finding for finding in stored if finding["kind"] == kind]


def test_each_run_holds_what_it_was_stored_for(release):
    models = {name: ModelFolder(str(release / name / "model")) for name in RUNS}
    assert [name for name, model in models.items() if not model.embeds_with_encoder] == ["student"]
    assert [name for name, model in models.items() if Estimates.of(model)] == ["language-model"]


@pytest.mark.parametrize("name", RUNS)
def test_the_model_finds_the_problems_that_it_found_then(release, name):
    then = problems_by_review(pq.read_table(release / f"{name}-sentences.parquet"))
    now = Predictor.load(release / name / "model").sentences(pq.read_table(release / "asked.parquet"))
    assert len(set().union(*then.values())) >= 2
    assert problems_by_review(now) == then


@pytest.mark.parametrize("name", RUNS)
def test_a_new_report_has_the_counts_of_the_stored_one(release, name):
    def counts(folder):
        return {finding["problem"]: finding["found"] for finding in findings(folder, "problem")}

    run, page = release / name, release / "again/report.html"
    assert call("report", "--data", run / "dataset", "--model", run / "model", "--output", page) == 0
    assert counts(run)
    assert counts(page.parent) == counts(run)


@pytest.mark.parametrize("name", ["encoder", "student"])
def test_later_reviews_are_compared_with_the_stored_baseline(release, name):
    flags = ["--input", release / "asked.parquet", "--output", release / "later"]
    assert call("run", "--trained", release / name / "model", *flags) == 0
    (then,), (now,) = (findings(release / folder, "new_problem") for folder in (f"{name}-later", "later"))
    planted = pq.read_table(release / "asked.parquet")["stated"].to_pylist().count("price")
    assert then["found"] <= now["found"] <= planted


@pytest.mark.parametrize("name", RUNS)
def test_users_can_be_forgotten(release, name):
    model = release / name / "model"
    user = pq.read_table(model / "history/ratings.parquet")["user_id"][0].as_py()
    (release / "gone.txt").write_text(user)
    assert naming(model, user)
    assert call("history", "--model", model, "--forget", release / "gone.txt") == 0
    assert not naming(model, user)
