"""pipelines.run: one command from reviews to a report."""

import os

import pytest
from pyarrow import csv

from pipelines import command
from schemas import storage
from schemas.cli import exit_status
from tests.synthetic import synthetic_reviews

QUICK = ["--expansion", "none", "--model", "majority"]


@pytest.fixture
def reviews(tmp_path):
    csv.write_csv(synthetic_reviews(200), tmp_path / "reviews.csv")
    return tmp_path / "reviews.csv"


@pytest.fixture
def palate(capsys):
    def run(*flags, status=0):
        assert exit_status(command.main, list(map(str, flags))) == status
        return capsys.readouterr()

    return run


def skipped(said):
    return [stage for stage in ("dataset", "model", "report") if f"The {stage} is up to date" in said.err]


@pytest.mark.slow
def test_a_second_run_redoes_only_what_changed(palate, reviews, tmp_path):
    flags = ["run", "--input", reviews, "--output", tmp_path / "out", *QUICK]
    first = palate(*flags)
    assert skipped(first) == []
    assert 3 <= first.out.count("\n- ") <= 4
    assert f"Report: {tmp_path / 'out' / 'report.html'}" in first.out

    again = palate(*flags)
    assert (skipped(again), again.out) == (["dataset", "model", "report"], first.out)

    said = palate(*flags, "--title", "Spring", status=2).err
    assert ": --title was What the reviews say, now Spring.\nAdd --overwrite" in said
    assert skipped(palate(*flags, "--title", "Spring", "--overwrite")) == ["dataset", "model"]
    assert "Spring" in (tmp_path / "out" / "report.html").read_text()

    said = palate(*flags, "--model", "cnn", "--epochs", 2, status=2).err
    assert ": --model was majority, now cnn; --epochs was not set, now 2.\nAdd --overwrite" in said
    assert skipped(palate(*flags, "--model", "trigram", "--overwrite")) == ["dataset"]

    said = palate(*flags, "--min_count", 1, "--columns", "date=", "--split_shares", "7:2:1", status=2).err
    for change in ("min_count was 3, now 1", "columns was not set, now date=", "split_shares was 8:1:1, now 7:2:1"):
        assert f"--{change}" in said
    assert said.count(" was ") == 3

    csv.write_csv(synthetic_reviews(210), reviews)
    assert ": the input changed.\nAdd --overwrite" in palate(*flags, status=2).err
    assert skipped(palate(*flags, "--overwrite")) == []

    stamp = reviews.stat()
    reviews.write_bytes(reviews.read_bytes().replace(b"good", b"poor"))
    os.utime(reviews, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert skipped(palate(*flags, "--overwrite")) == []


@pytest.mark.slow
def test_an_edited_csv_stays_until_its_report_is_replaced_and_is_then_kept_beside_it(palate, reviews, tmp_path):
    flags, table = ["run", "--input", reviews, "--output", tmp_path / "out", *QUICK], tmp_path / "out/report-items.csv"
    palate(*flags)
    table.write_bytes(edited := (written := table.read_bytes()) + b"my notes")
    assert skipped(palate(*flags)) == ["dataset", "model", "report"]
    assert table.read_bytes() == edited
    assert "report-items-kept-1.csv" in palate(*flags, "--overwrite").err
    assert (table.read_bytes(), table.with_name("report-items-kept-1.csv").read_bytes()) == (written, edited)


def test_on_cloud_storage(palate, reviews, gcs):
    storage.write_bytes(f"{gcs}/reviews.csv", reviews.read_bytes())
    flags = ["run", "--input", f"{gcs}/reviews.csv", "--output", f"{gcs}/out", *QUICK]
    palate(*flags)
    assert storage.read_bytes(f"{gcs}/out/report.html").lower().startswith(b"<!doctype html>")
    assert skipped(palate(*flags)) == ["dataset", "model", "report"]


def test_a_page_of_the_users_is_noticed_before_any_work(palate, reviews, tmp_path):
    storage.write_bytes(str(tmp_path / "out" / "report.html"), b"mine")
    palate("run", "--input", reviews, "--output", tmp_path / "out", "--overwrite", status=2)
    assert storage.list_files(str(tmp_path / "out")) == {"report.html": 4}


def test_check_writes_nothing(palate, reviews, tmp_path):
    assert "user_id" in palate("run", "--input", reviews, "--output", tmp_path / "out", "--check").out
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("verb", command.VERBS)
def test_every_verb_has_help(verb, palate, capsys):
    assert verb in palate("--help").out
    with pytest.raises(SystemExit, match="0"):
        command.main([verb, "--help"])
    assert ("--model" if verb == "history" else "--output") in capsys.readouterr().out


def test_an_unknown_verb_or_flag_is_an_error(palate, reviews, tmp_path):
    assert "not one of the verbs" in palate("fit", status=2).err
    assert "--epoch" in palate("run", "--input", reviews, "--output", tmp_path / "out", "--epoch", 1, status=2).err
